from vla_core.conformance import SuiteConformance
from vla_policy_node.conformance import PolicyConformance


class TestToybox(SuiteConformance, PolicyConformance):
    suite, policy = "toybox", "lifter"

"""How a graph starts this skill."""

from dataclasses import replace
from functools import partial
from itertools import combinations

from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.language.grammar import PRONOUNS, parse
from vla_core.lexicon import closeness, words_of
from vla_core.mission import RULES
from vla_core.status import Refused


def voxposer(request: PolicyRequest) -> Policy:
    if request.name != "voxposer":
        raise Refused("voxposer takes no address.")
    node = NodeSpec("vla_voxposer", "voxposer", "vla_voxposer.node")
    policy = Policy(node, "state", RULES, ends_by_itself=True, unloads=True, learned=False)
    if request.model:
        settings = {"program_model": request.model}
        return replace(policy, node=node.configured(writer="model"), author=request.model, settings=settings)
    return replace(policy, serves=partial(_serves, request.labels))


def _serves(labels: tuple[str, ...], instruction: str) -> bool:
    """The grammar reads it, and where all of a robot's objects are known, each phrase names one."""

    def known(phrase: str) -> bool:
        words = words_of(phrase)
        parts = (words[start:stop] for start, stop in combinations(range(len(words) + 1), 2))
        return not labels or phrase in PRONOUNS or any(closeness(part, label) for part in parts for label in labels)

    clauses = parse(instruction) or []
    asked = [vars(each) for clause in clauses for each in clause.readings[0]]
    return bool(clauses) and all(known(each[role]) for each in asked for role in ("thing", "target") if role in each)

"""The `voxposer` policy plug-in: the node that a graph starts for this skill, and which instructions it serves."""

from dataclasses import replace
from functools import partial
from itertools import combinations

from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.language.grammar import PRONOUNS, parse
from vla_core.lexicon import canonical_words, match_label
from vla_core.mission import BUILT_IN_AUTHOR
from vla_core.status import Refused


def voxposer(request: PolicyRequest) -> Policy:
    if request.name != "voxposer":
        raise Refused("voxposer takes no address.")
    node = NodeSpec("vla_voxposer", "voxposer", "vla_voxposer.node")
    policy = Policy(
        node, "state", BUILT_IN_AUTHOR, ends_by_itself=True, unloads=True, takes_objects=True, learned=False
    )
    if request.model:
        settings = {"program_model": request.model}
        return replace(policy, node=node.configured(writer="model"), author=request.model, settings=settings)
    return replace(policy, serves=partial(_serves, request.labels))


def _serves(labels: tuple[str, ...], instruction: str) -> bool:
    """Whether the grammar reads the instruction and, if the robot's objects are all known, each phrase names one."""
    clauses = parse(instruction)
    if not clauses:
        return False
    goals = [vars(goal) for clause in clauses for goal in clause.readings[0]]
    phrases = [goal[role] for goal in goals for role in ("thing", "target") if role in goal]
    return not labels or all(_names_an_object(phrase, labels) for phrase in phrases)


def _names_an_object(phrase: str, labels: tuple[str, ...]) -> bool:
    if phrase in PRONOUNS:
        return True
    words = canonical_words(phrase)
    spans = (words[start:stop] for start, stop in combinations(range(len(words) + 1), 2))
    return any(match_label(span, label) for span in spans for label in labels)

"""The `voxposer` policy plug-in: the node that a graph starts for this skill, and which instructions it serves."""

from dataclasses import replace
from functools import partial
from itertools import combinations

from vla_core.graph import NodeSpec, Policy, PolicyRequest
from vla_core.language.grammar import GENERIC_NOUNS, singular
from vla_core.language.parser import plainest_commands
from vla_core.language.syntax import NounPhrase, phrases_of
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
    commands = plainest_commands(instruction)
    phrases = [phrase for command in commands for phrase in phrases_of(command)]
    return bool(commands) and (not labels or all(_names_an_object(phrase, labels) for phrase in phrases))


def _names_an_object(phrase: NounPhrase, labels: tuple[str, ...]) -> bool:
    if phrase.is_pronoun or singular(phrase.name) in GENERIC_NOUNS:
        return True
    words = canonical_words(phrase.text)
    spans = (words[start:stop] for start, stop in combinations(range(len(words) + 1), 2))
    return any(match_label(span, label) for span in spans for label in labels)

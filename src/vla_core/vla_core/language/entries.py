"""A vocabulary's entries in one scene: which objects each is for, and so where those objects belong."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from vla_core.language.destinations import ground_place
from vla_core.language.parser import sole_command
from vla_core.language.spatial_relations import Destination
from vla_core.language.syntax import Handover, NounPhrase, Placement
from vla_core.lexicon import canonical_words, split_colours
from vla_core.phrases import PhraseResolver, matching
from vla_core.scene import Scene, SceneObject
from vla_core.status import Refused

WASTE_CONTAINER = re.compile(r"(?:.* )?(?:(?:trash|recycling) (?:bin|basket)|wastebasket)|bin|trash")  # no "parts bin"


@dataclass(frozen=True)
class Entry:
    """An entry that places objects or hands them over."""

    text: str
    command: Placement | Handover
    things: tuple[str, ...]  # the names of all loose objects that its words fit
    destination: Destination | None  # None for a hand-over


def ground_entries(vocabulary: Sequence[str], scene: Scene) -> list[Entry]:
    """An entry whose place is not in the scene is left out."""
    resolver = PhraseResolver(scene)
    entries = []
    for text in vocabulary:
        command = sole_command(text)
        if isinstance(command, Placement | Handover):
            things = tuple(item.name for item in scene.objects if item.movable and _is_for(command, item, scene))
            with suppress(Refused):
                destination = ground_place(command.place, resolver) if isinstance(command, Placement) else None
                entries.append(Entry(text, command, things, destination))
    return entries


def missing_place(vocabulary: Sequence[str], item: SceneObject, scene: Scene) -> str:
    """Why the place that an entry has for the object cannot be found; empty if there is no such entry."""
    for command in map(sole_command, vocabulary):
        if isinstance(command, Placement) and _is_for(command, item, scene):
            try:
                ground_place(command.place, PhraseResolver(scene))
            except Refused as refusal:
                return str(refusal)
    return ""


def is_waste_container(label: str) -> bool:
    _, words = split_colours(canonical_words(label))
    return bool(WASTE_CONTAINER.fullmatch(" ".join(words)))


def _is_for(command: Placement | Handover, item: SceneObject, scene: Scene) -> bool:
    return any(_fits(phrase, item, scene) for phrase in command.things)


def _fits(phrase: NounPhrase, item: SceneObject, scene: Scene) -> bool:
    """A bare name is for every object that it fits, and not only for those that it fits best."""
    return item in matching(Scene((item,)) if phrase.is_bare_name else scene, phrase)

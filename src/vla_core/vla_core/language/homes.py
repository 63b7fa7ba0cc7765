"""Homes: where objects go when they are put away or thrown away, by a vocabulary's entries."""

from collections.abc import Sequence
from functools import cached_property

from vla_core.language.entries import Entry, ground_entries, is_waste_container, missing_place
from vla_core.language.parser import sole_command
from vla_core.language.spatial_relations import Destination
from vla_core.language.syntax import NounPhrase, Placement
from vla_core.lexicon import canonical_words, match_label
from vla_core.scene import Scene, SceneObject


class Homes:
    """The places that the vocabulary's placements give to the objects of one scene."""

    def __init__(self, vocabulary: Sequence[str], scene: Scene) -> None:
        self._vocabulary = vocabulary
        self._scene = scene

    @cached_property
    def _entries(self) -> list[Entry]:
        return ground_entries(self._vocabulary, self._scene)

    def of(self, item: SceneObject, discard: bool = False) -> list[Destination]:
        """In the order of the entries. What no entry throws away may go in any bin."""
        places = [entry.destination for entry in self._entries if entry.destination and item.name in entry.things]
        if discard:
            bins = [Destination("in", other.name) for other in self._scene.objects if is_waste_container(other.label)]
            # A thing that is labelled "trash" may be the rubbish itself, unless an entry puts things in it.
            certain = [place for place in bins if canonical_words(self._scene[place.target].label)[-1] != "trash"]
            places = [place for place in places if place in bins] or certain
        return [place for place in dict.fromkeys(places) if place.target != item.name]

    def why_none(self, item: SceneObject, discard: bool) -> str:
        if discard:
            return f"There is no bin to throw the {item.label} in."
        no_entry = f"No entry of the mission's vocabulary says where the {item.label} belongs."
        return missing_place(self._vocabulary, item, self._scene) or no_entry

    def is_clutter(self, item: SceneObject) -> bool:
        """Whether it lies about: it is not put away, and it is no place for other things."""
        scene = self._scene
        is_home = any(entry.destination and entry.destination.target == item.name for entry in self._entries)
        holds_others = any(other.movable and other.is_at("in", item) for other in scene.without(item.name).objects)
        return not (is_home or holds_others or scene.is_put_away(item))

    def knows(self, phrase: NounPhrase) -> bool:
        """Whether an entry has a place for things of that name, be there any in the scene or not."""
        placements = [command for command in map(sole_command, self._vocabulary) if isinstance(command, Placement)]
        names = [thing.name for placement in placements for thing in placement.things]
        is_only_a_name = phrase.is_bare_name and not phrase.colours
        return is_only_a_name and any(match_label(canonical_words(phrase.name), name) for name in names)

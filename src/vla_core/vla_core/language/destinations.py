"""Destinations: a place in words, such as "in the left compartment of the box", tied to a scene's objects."""

from collections.abc import Sequence
from dataclasses import replace

from vla_core.language.refusals import Ambiguous
from vla_core.language.spatial_relations import DIRECTIONS, Destination, is_container
from vla_core.language.syntax import NounPhrase, Place
from vla_core.phrases import PhraseResolver
from vla_core.scene import Scene, SceneObject

SHELF = NounPhrase("shelf", text="shelf")


def ground_place(
    place: Place, resolver: PhraseResolver, mentioned: Sequence[SceneObject] = (), moved: Sequence[str] = ()
) -> Destination:
    """`mentioned` holds what "it" may mean, the latest first, and `moved` the names of what is to go there."""
    scene = resolver.scene
    if place.relation == "between":
        one, other = resolver.pair(place.targets)
        return Destination("between", one.name, other=other.name)
    target = _whole_target(place, resolver, mentioned, moved)
    relation, section = _relation_and_section(place)
    drawers = [part for part in scene.parts(target.name) if part.label == "drawer"]
    if relation in DIRECTIONS and target.is_furniture:  # "to the left of the table" is on it
        return Destination("on", target.name, section=relation)
    if relation == "to":
        relation = "in" if is_container(target) and not drawers else "on"
    elif relation == "in" and drawers:
        is_open = [drawer for drawer in drawers if drawer.ajar and not section]
        target = only_part(drawers, is_open)
    if section == "top" and target.movable:
        section = ""
    return Destination(relation, target.name, section)


def ground_target(
    phrase: NounPhrase, resolver: PhraseResolver, mentioned: Sequence[SceneObject], moved: Sequence[str] = ()
) -> SceneObject:
    """The one object that the phrase names, preferably none of those that are to be `moved`."""
    if phrase.is_pronoun and not phrase.qualifiers:
        for item in mentioned:
            if item.name not in moved:
                return resolver.scene[item.parent] if item.label in ("knob", "door") else item
        raise Ambiguous(f"Nothing says what '{phrase.text}' is.")
    phrase = replace(phrase, adjectives=tuple(word for word in phrase.adjectives if word != "other"))
    others = [item for item in resolver.candidates(phrase).items if item.name not in moved]
    return others[0] if len(others) == 1 else resolver.one(phrase)


def only_part(parts: Sequence[SceneObject], likely: Sequence[SceneObject]) -> SceneObject:
    """The only part, or else the only likely one."""
    if len(parts) == 1:
        return parts[0]
    if len(likely) != 1:
        kind = parts[0].label
        raise Ambiguous(f"That could mean any of {len(parts)} {kind}s. Say which, as in 'the top {kind}'.")
    return likely[0]


def _whole_target(
    place: Place, resolver: PhraseResolver, mentioned: Sequence[SceneObject], moved: Sequence[str]
) -> SceneObject:
    """Of a fixture's moving parts only a drawer is a place, and what goes on top of that goes on the fixture."""
    scene = resolver.scene
    if not place.targets:
        assert place.section
        return (
            resolver.one(SHELF) if place.section.noun == "shelf" else _only_fixed_container(scene, place.section.noun)
        )
    (phrase,) = place.targets
    if place.relation == "in":
        phrase = resolver.as_drawer(phrase)
    if place.topmost and not phrase.is_pronoun:
        owner, *other_owners = {item.parent for item in resolver.candidates(replace(phrase, adjectives=())).items}
        if owner and not other_owners:
            return scene[owner]
    target = ground_target(phrase, resolver, mentioned, moved)
    return scene[target.parent] if target.parent and (place.topmost or target.label != "drawer") else target


def _relation_and_section(place: Place) -> tuple[str, str]:
    section = place.section
    if section and section.noun == "shelf":
        return "on", "shelf" if section.position in ("", "middle") else section.position
    if section:
        return place.relation, section.position
    if place.topmost:
        return "on", "top"
    if place.relation in ("in", "on", "to") and place.targets[0].name.endswith("shelf"):
        return "on", "shelf"
    return place.relation, ""


def _only_fixed_container(scene: Scene, section_noun: str) -> SceneObject:
    """What is meant where a sentence says just "the left compartment"."""
    containers = [item for item in scene.objects if not (item.movable or item.joint) and is_container(item)]
    if len(containers) != 1 or section_noun == "side":  # "on the left side" is more likely of the table
        raise Ambiguous(f"Say whose {section_noun} is meant.")
    return containers[0]

"""The names among which a model chooses: those that the words use, and one for each other object in the scene."""

from collections import defaultdict
from collections.abc import Iterator

from vla_core.language.reading.identification import has_unknown_phrases, nameable
from vla_core.language.reading.mentions import Mention, plural
from vla_core.language.reading.proposal import Name, Request
from vla_core.language.reading.wording import Wording
from vla_core.language.wording import phrase_for
from vla_core.scene import Scene


def request_for(wording: Wording, scene: Scene) -> Request:
    by_text: dict[str, list[Mention]] = defaultdict(list)
    for mention in wording.mentions:
        if mention.ids:
            by_text[mention.text].append(mention)
    mentioned = tuple(Name(text, same[0].ids, same[0].count, tuple(same)) for text, same in by_text.items())
    taken = {name for each in mentioned for name in each.ids} | wording.prohibitions.protected
    others = tuple(name for name in _scene_names(scene) if taken.isdisjoint(name.ids) and name.text not in by_text)
    return Request(wording.typed, wording.simplified, mentioned, others, has_unknown_phrases(wording), scene)


def _scene_names(scene: Scene) -> Iterator[Name]:
    kinds: dict[str, list[str]] = defaultdict(list)
    for item in nameable(scene):
        kinds[item.label].append(item.name)
        if (phrase := phrase_for(item.name, scene)) != item.name:
            yield Name(phrase, (item.name,))
    for label, ids in kinds.items():
        if len(ids) > 1 and scene[ids[0]].movable:
            yield Name(f"the {plural(label)}", tuple(ids), count=None)
            yield Name(f"one {label}", tuple(ids), count=1)

"""Mentions: the objects that a goal's noun phrases name, by their labels or by what a model takes a phrase for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vla_core.language.grammar import singular
from vla_core.language.reading import english
from vla_core.language.reading.phrase_chunks import Chunk, noun_phrases
from vla_core.language.reading.tokens import contains, is_a
from vla_core.lexicon import PACKAGES, split_colours
from vla_core.phrases import matching
from vla_core.scene import Scene, SceneObject

TRASH = "trash"  # the label of a mention of all that belongs in the bin
NO_MEANING = r"other|same|ones?|open|opened|closed"  # in a core, these say nothing of the kind of object


@dataclass(frozen=True)
class Mention:
    """A noun phrase, with the objects that it may mean. It has none if nothing is known to fit it."""

    chunk: Chunk
    text: str  # as it is shown to a model
    label: str = ""
    ids: tuple[str, ...] = ()
    doubt: str = ""

    @property
    def count(self) -> int | None:
        """How many of the objects are meant: None for all, and 0 for a particular one."""
        words = self.chunk.determiner.split()
        if numbers := [english.NUMBERS[word] for word in words if word in english.NUMBERS]:
            return numbers[0]
        noun = next(
            (word for word in reversed(self.chunk.core) if not is_a(word, english.POSITION, english.REGION)), ""
        )
        *material, label_noun = self.label.split() or [""]
        is_mass_noun = self.label == TRASH or (noun in material and label_noun not in PACKAGES)  # as "the paper" is
        if contains(self.chunk.determiner, "both|all|each|every|any") or singular(noun) != noun or noun == "pair":
            return None
        if contains(self.chunk.determiner, "an?") or self.chunk.core[0] == "something":
            return 1
        return None if is_mass_noun else 0


def find_mentions(tokens: Sequence[str], scene: Scene, trash: Sequence[str]) -> list[Mention]:
    """With objects where the words are those of a label. `trash` holds the ids of what belongs in the bin."""
    has_drawers = any(item.label == "drawer" for item in scene.objects)

    def is_region(core: Sequence[str]) -> bool:
        if _is_section(core[-1]) and not has_drawers:
            return not _named(core, scene)
        return all(is_a(word, english.POSITION, english.REGION) for word in core)

    chunks = noun_phrases(
        tokens,
        is_name=lambda core: bool(_named(core, scene)) or _is_only_adjectives(core),
        is_region=is_region,
    )
    mentions: list[Mention] = []
    for chunk in chunks:
        mention = Mention(chunk, f"{chunk.determiner or 'the'} {chunk.text.removeprefix(chunk.determiner).strip()}")
        items = _named(chunk.core, scene)
        if _is_only_adjectives(chunk.core):
            items = _kind_of_pronoun(chunk, mentions, scene)
        is_waste = is_a(" ".join(chunk.core), english.WASTE)
        if is_waste and contains(chunk.lead, "is|are"):  # "the pen is trash" speaks of no other object
            continue
        if is_waste and not chunk.relation:
            mention = replace(mention, label=TRASH, ids=tuple(trash))
        elif is_waste:
            mention = _with_objects(mention, matching(scene, "trash bin"), scene)
        elif has_drawers and _is_section(chunk.core[-1]):
            mention = identified(mention, "drawer", scene)
        elif f"{chunk.core[-1]} of " not in chunk.description and len({item.label for item in items}) == 1:
            mention = _with_objects(mention, items, scene)
        if "other" in chunk.core:
            earlier = {name for each in mentions if len(each.ids) == 1 for name in each.ids}
            mention = replace(mention, ids=tuple(name for name in mention.ids if name not in earlier))
        mentions.append(mention if mention.ids else Mention(chunk, chunk.text))
    return mentions


def identified(mention: Mention, label: str, scene: Scene, doubt: str = "") -> Mention:
    """The mention as one of objects with this label, which replaces its words."""
    items = [item for item in scene.objects if item.label == label]
    mention = _with_objects(replace(mention, doubt=doubt), items, scene, checks_colours=len(items) > 1)
    if not mention.ids:
        return mention
    adjectives = _adjectives(mention.chunk, label) if len(items) > 1 else []
    noun = plural(label) if mention.count not in (0, 1) and len(items) > 1 else label
    determiner = mention.chunk.determiner or ("one" if mention.count == 1 else "the")
    return replace(mention, text=" ".join([determiner, *adjectives, noun]))


def loosely_named(mention: Mention, scene: Scene) -> tuple[str, ...]:
    """All that it might mean, for what must be left alone: any object with one of its words in its label."""
    nouns = {singular(word) for word in _nouns(mention.chunk.core)}
    sharing = (item.name for item in scene.objects if item.movable and nouns & set(item.label.split()))
    return mention.ids or (() if "other" in mention.chunk.core else tuple(sharing))


def plural(label: str) -> str:
    return label + ("es" if label.endswith(("s", "x", "ch", "sh")) else "s")


def _is_section(word: str) -> bool:
    return is_a(word, english.SECTION)


def _nouns(core: Sequence[str]) -> list[str]:
    _, words = split_colours([word for word in core if word != "and"])
    return [word for word in words if not is_a(word, english.POSITION, english.REGION, english.SECTION, NO_MEANING)]


def _is_only_adjectives(core: Sequence[str]) -> bool:
    """As in "the green one"."""
    return bool(core) and core[-1] in ("one", "ones", "other") and not _nouns(core)


def _named(core: Sequence[str], scene: Scene) -> list[SceneObject]:
    """Colours choose between kinds, as between a white mug and a red mug."""
    nouns = _nouns(core)
    if not nouns or is_a(singular(nouns[-1]), "object|thing|item"):
        return []
    made_of_it = [item for item in scene.objects if item.movable and item.label.split()[-2:-1] == nouns]  # "paper"
    items = matching(scene, " ".join(nouns)) or made_of_it
    if len({item.label for item in items}) > 1:
        return matching(scene, " ".join([*split_colours(core)[0], *nouns])) or items
    return items


def _kind_of_pronoun(chunk: Chunk, earlier: Sequence[Mention], scene: Scene) -> list[SceneObject]:
    """For "the green one": the latest kind of which there are several, or else all that has the colour."""
    for mention in reversed(earlier):
        if len(items := [item for item in scene.objects if item.label == mention.label]) > 1:
            return items
    colours, _ = split_colours(chunk.core)
    return matching(scene, f"{' '.join(colours)} object") if colours else []


def _adjectives(chunk: Chunk, label: str) -> list[str]:
    """Its positions and colours, in the parser's words."""
    words = " ".join([*chunk.core, chunk.side])
    positions = [name for name, cue in english.POSITION_CUES.items() if contains(words, cue)]
    colours, _ = split_colours(chunk.core)
    return [word for word in (*positions, *colours) if word not in label.split()]


def _with_objects(mention: Mention, items: list[SceneObject], scene: Scene, checks_colours: bool = True) -> Mention:
    """Those of the objects, all of one kind, that its adjectives fit."""
    if not items:
        return mention
    label = items[0].label
    adjectives = _adjectives(mention.chunk, label)
    if len(items) == 1:
        adjectives = [word for word in adjectives if checks_colours and is_a(word, english.COLOUR)]
    fitting = [item for item in matching(scene, " ".join([*adjectives, label])) if item in items]
    if not fitting and len(items) > 1 and any(is_a(word, english.COLOUR) for word in adjectives):
        return mention
    doubt = mention.doubt if fitting else f"No {label} is clearly the {' '.join(adjectives)} one."
    return replace(mention, label=label, ids=tuple(item.name for item in fitting or items), doubt=doubt)

"""A goal's wording, analysed by rule in one scene."""

from collections.abc import Sequence
from dataclasses import dataclass

from vla_core.language.entries import ground_entries, is_waste_container
from vla_core.language.reading.mentions import Mention, find_mentions
from vla_core.language.reading.prohibitions import Prohibitions, find_prohibitions
from vla_core.language.reading.screening import without_courtesies
from vla_core.language.reading.tokens import tokenize
from vla_core.scene import Scene


@dataclass(frozen=True)
class Wording:
    """The words, what they mention, and what they rule out."""

    typed: str
    tokens: tuple[str, ...]
    mentions: tuple[Mention, ...]  # outside the prohibitions
    prohibitions: Prohibitions

    @property
    def text(self) -> str:
        return " ".join(self.tokens)

    @property
    def affirmed(self) -> str:
        """The text without its prohibitions."""
        return self._joined({})

    @property
    def simplified(self) -> str:
        """The same, with each mention of an object in the form that a model is to copy."""
        return self._joined({mention.chunk.start: mention for mention in self.mentions if mention.ids})

    def _joined(self, replaced: dict[int, Mention]) -> str:
        words: list[str] = []
        index = 0
        while index < len(self.tokens):
            mention = replaced.get(index)
            word = "," if index in self.prohibitions.scopes else self.tokens[index]
            if mention:
                words.append(mention.text)
            elif word != "," or (words and words[-1] not in ".,?"):
                words.append(word)
            index = mention.chunk.end if mention else index + 1
        return " ".join(words).strip(" ,.")


def analyse(words: str, scene: Scene, vocabulary: Sequence[str]) -> Wording:
    label_words = {word for item in scene.objects for word in item.label.split()}
    tokens = without_courtesies(" ".join(tokenize(words, label_words))).split()
    trash = [
        name
        for entry in ground_entries(vocabulary, scene)
        if entry.destination and is_waste_container(scene[entry.destination.target].label)
        for name in entry.things
    ]
    mentions = find_mentions(tokens, scene, trash)
    prohibitions = find_prohibitions(tokens, mentions, scene, trash)
    affirmed = (mention for mention in mentions if mention.chunk.start not in prohibitions.scopes)
    return Wording(words, tuple(tokens), tuple(affirmed), prohibitions)

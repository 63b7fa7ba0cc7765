"""Question parsing: the objects that a question mentions, and the kind of question that it is."""

import re
from itertools import takewhile

WORD_OR_PUNCTUATION = re.compile(r"[^\W_]+(?:-[^\W_]+)*|[^\w\s]")
QUESTION_DETERMINER = r"(?:the|an?|any|my|our|your|his|her|their|some|many|this|that|these|those)"
NOUN_PHRASE_END = re.compile(
    "is|are|was|were|be|been|has|have|had|do|does|did|can|could|should|would|will|in|on|at|of|to|by|for|from|with"
    "|near|next|under|over|above|below|beneath|behind|between|inside|outside|beside|against|around|and|or|that|"
    "which|where|when|there|here|it|i|we|you|up|off|open|opened|closed|shut|turned|switched|left|placed|located|"
    "standing|sitting|lying|hanging|made|used|kept|stored|end|ended|go|gone|get|anywhere|somewhere|now|still|"
    "currently|painted|colored|coloured|look|looks|like"
)
ABSTRACT_NOUN = re.compile(
    "color|colour|shape|size|material|kind|type|name|number|house|home|apartment|room|place|side"
)
EXISTENCE_QUESTION = re.compile(
    r"\s*((is|are) there|(do|does) .{1,30} (have|own|contain)|(can|do|did) you (see|find|spot))\b", re.I
)
SPATIAL_WORD = re.compile(
    r"\b(where|room|next to|near|beside|between|behind|many|left|right|above|below|under)\b", re.I
)


def mentioned_objects(question: str) -> list[str]:
    """The concrete noun phrases, of which the first is the subject. If there is none, the whole question."""
    objects = []
    for phrase in re.split(rf"\b{QUESTION_DETERMINER}\s", question.casefold())[1:]:
        words = list(takewhile(_continues_noun_phrase, WORD_OR_PUNCTUATION.findall(phrase)))
        if words and not ABSTRACT_NOUN.fullmatch(words[-1]):
            objects.append(" ".join(words))
    return list(dict.fromkeys(objects)) or [question.strip(" ?.")]


def asks_existence(question: str) -> bool:
    return bool(EXISTENCE_QUESTION.match(question))


def asks_surroundings(question: str) -> bool:
    """Whether the answer depends on what is round the subject, which a crop would cut off."""
    return bool(SPATIAL_WORD.search(question))


def _continues_noun_phrase(word: str) -> bool:
    return word[0].isalnum() and not NOUN_PHRASE_END.fullmatch(word)

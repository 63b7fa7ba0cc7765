"""What a question is about, from its words alone."""

import re

DETERMINER = r"(?:the|an?|any|my|our|your|his|her|their|some|many|this|that|these|those)"
ENDS = re.compile(
    "is|are|was|were|be|been|has|have|had|do|does|did|can|could|should|would|will|in|on|at|of|to|by|for|from|with"
    "|near|next|under|over|above|below|beneath|behind|between|inside|outside|beside|against|around|and|or|that|"
    "which|where|when|there|here|it|i|we|you|up|off|open|opened|closed|shut|turned|switched|left|placed|located|"
    "standing|sitting|lying|hanging|made|used|kept|stored|end|ended|go|gone|get|anywhere|somewhere|now|still|"
    "currently|painted|colored|coloured|look|looks|like"
)
ABSTRACT = re.compile("color|colour|shape|size|material|kind|type|name|number|house|home|apartment|room|place|side")
EXISTENCE = re.compile(
    r"\s*((is|are) there|(do|does) .{1,30} (have|own|contain)|(can|do|did) you (see|find|spot))\b", re.I
)
SURROUNDINGS = re.compile(
    r"\b(where|room|next to|near|beside|between|behind|many|left|right|above|below|under)\b", re.I
)


def things_in(question: str) -> list[str]:
    """The first is its subject. If it names nothing, that is the whole question."""
    things = []
    for phrase in re.split(rf"\b{DETERMINER}\s", question.casefold())[1:]:
        words = re.findall(r"[^\W_]+(?:-[^\W_]+)*|[^\w\s]", phrase)
        end = next((at for at, word in enumerate(words) if not word[0].isalnum() or ENDS.fullmatch(word)), len(words))
        if end and not ABSTRACT.fullmatch(words[end - 1]):
            things.append(" ".join(words[:end]))
    return list(dict.fromkeys(things)) or [question.strip(" ?.")]


def asks_existence(question: str) -> bool:
    return bool(EXISTENCE.match(question))


def asks_surroundings(question: str) -> bool:
    return bool(SURROUNDINGS.search(question))

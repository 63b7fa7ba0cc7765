"""Question parsing: the objects that a question mentions, and the kind of question that it is."""

import re
from collections.abc import Iterator, Sequence

from vla_core.language.grammar import singular
from vla_core.language.reading import english
from vla_core.language.reading.tokens import tokenize

WORD_OR_PUNCTUATION = re.compile(r"[^\W_]+(?:[-_][^\W_]+)*|[^\w\s]")
PHRASE_START = re.compile(r"the|an?|any|my|our|your|his|her|their|some|many|this|that|these|those|all|both|which")
PHRASE_END = re.compile(
    rf"{english.FINITE_VERB}|{english.PREPOSITION}|{english.CONJUNCTION}|{english.OTHER_FUNCTION_WORDS}"
    rf"|{english.LINKING}|{english.SUBJECT_PRONOUN}|{english.DETERMINER}"
    "|it|them|an|against|around|got|get|gone|went|left|right|open|closed|shut|upright|hanging|made|kept|anywhere"
    r"|somewhere|like|remains?|remaining|altogether|already|yet|ever|last|being|held|given|taken|thrown|lie|lies|lay|\w{3,}ed|\w+ly"
)
# A phrase may begin with these, as in "the left drawer" and "the striped towel".
LEADING_ADJECTIVE = re.compile(r"left|right|open|closed|front|back|first|last|hanging|standing|\w{3,}ed|\w+ly")
AFTER_A_VERB = re.compile(rf"{english.DETERMINER}|{english.OBJECT_PRONOUN}|up|away|down|out|into")
AFTER_MODAL_CAN = re.compile("i|you|we|be|one")
AGENT_NOUNS = ("robot", "arm", "mission")
ABSTRACT_NOUN = re.compile(
    "color|colour|shape|size|material|kind|type|name|number|house|home|apartment|flat|building|room|place|side|part"
    "|state|total|count|idea|chance|way|time|end|start|beginning|moment|one|video|recording|scene|picture|question"
    "|robot|arm|mission|run|step|goal|plan|attempt|try|trie|retry|retrie|top|look|tour|walk|area|location|following|corner|middle|center|centre"
)
EXISTENCE_QUESTION = re.compile(
    r"\b(?:(?<!how many )(?:is|are|was|were) there|there (?:is|are)|(?:do|does|did) .{1,30} (?:have|own|contain|keep)"
    r"|(?:have|has) .{1,30} got|(?:can|could|do|did|have) (?:you|i|we) (?:see|seen|find|found|spot|spotted|notice))\b"
)
QUESTION_WORD = re.compile(r"\b(?:what|which|where|how|who|why)\b")
COUNT_QUESTION = re.compile(r"\b(?:how many|number of|count (?:the|all|my|our))\b")
PLACE_QUESTION = re.compile(r"\b(?:where|whereabouts|(?:which|what) (?:room|part of))\b")
SPATIAL_WORD = re.compile(
    r"\b(?:where|next to|near|beside|between|behind|left of|right of|above|below|under|on top|on what|what .* on\W*$)"
)
ENDING_QUESTION = re.compile(r"\b(?:end|ends|ended|now|finally|eventually|afterwards|still|remains?|at last)\b")


def plain_words(question: str) -> str:
    """In lower case, with contractions spelt out, and punctuation set apart."""
    return " ".join(tokenize(re.sub(r"(?<=\w)['\u2019]s\b", " is", question), ()))


def mentioned_objects(question: str) -> list[str]:
    """The concrete noun phrases, of which the first is the subject. If there is none, the whole question."""
    return list(dict.fromkeys(phrase for _, phrase in noun_mentions(question))) or [question.strip(" ?.")]


def subject_of(question: str) -> str:
    """The first of `mentioned_objects`, in the singular."""
    *words, noun = mentioned_objects(question)[0].split() or [""]
    return " ".join([*words, singular(noun)])


def noun_mentions(question: str) -> Iterator[tuple[str, str]]:
    """Each concrete noun phrase, after the word that stands before its determiner, such as "in"."""
    words = WORD_OR_PUNCTUATION.findall(re.sub(r"['\u2019]s\b", " is", question.casefold()))
    for index, word in enumerate(words):
        if PHRASE_START.fullmatch(word) or words[max(index - 1, 0) : index + 1] == ["number", "of"]:
            phrase = _leading_phrase(words[index + 1 :])
            if phrase and _is_concrete(phrase):
                yield words[index - 1] if index else "", " ".join(phrase)


def asks_existence(question: str) -> bool:
    text = question.casefold()
    return bool(EXISTENCE_QUESTION.search(text)) and not (QUESTION_WORD.search(text) or asks_count(text))


def asks_count(question: str) -> bool:
    return bool(COUNT_QUESTION.search(question.casefold()))


def asks_place(question: str) -> bool:
    return bool(PLACE_QUESTION.search(question.casefold()))


def asks_surroundings(question: str) -> bool:
    """Whether the answer depends on what is round the subject, which a close crop would cut off."""
    return bool(SPATIAL_WORD.search(question.casefold()))


def asks_ending(question: str) -> bool:
    """Whether it is about how things stand at the end of a recording."""
    return bool(ENDING_QUESTION.search(question.casefold()))


def _leading_phrase(words: Sequence[str]) -> list[str]:
    phrase: list[str] = []
    for word, following in zip(words, [*words[1:], "?"], strict=False):
        is_adjective = not phrase and LEADING_ADJECTIVE.fullmatch(word) and not _ends_phrase(following, "")
        is_verb = phrase and re.fullmatch(english.VERB, word) and AFTER_A_VERB.fullmatch(following)
        joins_nouns = word == "of" and phrase and _is_concrete(phrase) and not _ends_phrase(following, "")
        if is_verb or (_ends_phrase(word, following) and not (is_adjective or joins_nouns)):
            break
        phrase.append(word)
        if word in AGENT_NOUNS:  # a verb follows
            break
    return phrase


def _is_concrete(phrase: Sequence[str]) -> bool:
    """A room is so if it has a name, as the living room has."""
    is_named_room = phrase[-1] == "room" and phrase[0].endswith("ing")
    return is_named_room or not ABSTRACT_NOUN.fullmatch(singular(phrase[-1]))


def _ends_phrase(word: str, following: str) -> bool:
    if word == "can":
        return bool(AFTER_MODAL_CAN.fullmatch(following))
    return not word[0].isalnum() or bool(PHRASE_END.fullmatch(word))

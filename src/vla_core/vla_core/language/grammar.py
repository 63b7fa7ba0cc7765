"""The grammar's words: verbs, relations, positions, numbers, and the words that can be no part of a name.

The upper-case strings are regular expressions. The lists are short on purpose: other wordings go to a model.
"""

import re
import unicodedata

from vla_core.status import Refused

MAX_CHARACTERS = 1000

PUT = r"(?:put|place|move|drop|throw|toss|set|lay|stack|insert|transfer|position|carry|store|return)"
TAKE = r"(?:pick up|pick|grab|take|lift up|lift|get|grasp|remove|raise)"
PUSH = r"(?:push|slide|nudge|drag)"
GIVE = r"(?:hand|give|pass|bring|fetch|offer)"
SWITCH = r"(?:turn|switch)"
TIDY = r"(?:clean|clear|tidy)"
OTHER_VERBS = r"(?:open|close|shut|pull|wave|say|go|reach|hover|release|let)"
VERB = rf"(?:{PUT}|{TAKE}|{PUSH}|{GIVE}|{SWITCH}|{TIDY}|{OTHER_VERBS})"

PERSON = r"(?:me|us|the (?:human|person|user|operator))"
DESK = r"(?:the |my )?(?:desk|table)"
PRONOUNS = ("it", "them")
GENERIC_NOUNS = ("thing", "object", "item")  # any loose object is one
PART_NOUNS = ("drawer", "door", "knob", "shelf")
SECTION_NOUNS = ("compartment", "section", "shelf", "side", "half", "part")

SIDE_PREFIX = r"(?:(?:to|towards?|on|at) )?(?:the )?"
RELATIONS = {  # the longest forms first
    "top": r"(?:on|onto|on to|to|at) (?:the )?top (?:surface )?of|atop",
    "front": rf"(?:in (?:the )?|{SIDE_PREFIX})front of",
    "back": rf"behind|{SIDE_PREFIX}(?:back|rear) of",
    "left": rf"{SIDE_PREFIX}left(?:[- ]hand)?(?: side)? of",
    "right": rf"{SIDE_PREFIX}right(?:[- ]hand)?(?: side)? of",
    "beside": r"next to|beside|alongside|near to|near|close to|adjacent to|by",
    "between": r"(?:in )?between",
    "under": r"underneath|under|beneath|below",
    "in": r"into|inside of|inside|in to|within|in",
    "on": r"onto|on to|upon|on",
    "to": r"over to|to",
}
ANY_RELATION = "(?:" + "|".join(RELATIONS.values()) + ")"
RELATION = re.compile(r"\b(?:" + "|".join(f"(?P<{name}>{forms})" for name, forms in RELATIONS.items()) + r")(?= )")
LIST_SEPARATOR = re.compile(r",? and |, ")

POSITIONS = {
    "left": r"left(?:-?most|-hand)?",
    "right": r"right(?:-?most|-hand)?",
    "front": r"front(?:-?most)?",
    "back": r"(?:back|rear)(?:-?most)?",
    "top": r"(?:top|upper)(?:-?most)?|highest",
    "bottom": r"(?:bottom|lower)(?:-?most)?|lowest",
    "middle": r"middle|cent(?:er|re|ral)",
}
POSITION = "(?:" + "|".join(POSITIONS.values()) + ")"
LARGE = r"(?:bigg?|large?|tall)(?:e?r|e?st)?"
SMALL = r"(?:small|short)(?:er|est)?|little"
ORDINALS = ("first", "second", "third", "fourth")  # drawers, from the top
# These choose among the objects of one kind, whatever they look like.
SELECTOR = re.compile("|".join([POSITION, LARGE, SMALL, *ORDINALS, "other"]))
JOINT_ADJECTIVES = ("open", "closed")

COUNT_WORDS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7, "eight": 8, "nine": 9}
COUNT = "(?:" + "|".join(COUNT_WORDS) + "|[1-9])"

# A phrase with one of these says more than a name. Were it taken for a name, a negation or a condition would be lost.
FUNCTION_WORD = re.compile(
    r"not?|never|nothing|none|neither|nor|without|cannot|dont"
    r"|and|or|but|except|if|unless|when|whenever|while|until|till|after|before|once|then|than|because|since|so|as"
    r"|whether|although|provided|during|where|what|which|who|why|how|let"
    r"|is|are|was|were|be|been|am|has|have|had|do|does|did|will|would|should|could|shall|must|might"
    r"|i|you|me|we|us|he|she|they|it|them|my|your|its|this|that|these|those|there|here"
    r"|the|an?|some|any|all|both|each|every|another|others|else|everything|anything|something"
    r"|in|into|inside|on|onto|to|at|by|for|from|of|off|with|near|next|beside|behind|under|over|above|between"
    r"|out|up|down|away|only|just|maybe|perhaps|instead|yet|again|twice|please|leave|keep"
    r"|says?|said|tells?|told|asks?|asked|wants?|needs?|mm|cm"
)
TIME_NOUN = re.compile(
    r"now|later|soon|today|tomorrow|tonight|yesterday|morning|afternoon|evening|night|noon|midnight|moment|first|last"
    r"|(?:sec|second|min|minute|hour|day|week|month|year|time)s?|(?:mon|tues|wednes|thurs|fri|satur|sun)days?"
    r"|breakfast|lunch|dinner|weekend|sometime|\d*(?:am|pm)|\d+(?:s|h|min)"
)


def normalise(text: str) -> str:
    """Lower case and single spaces, without "please" or a closing mark."""
    if len(text) > MAX_CHARACTERS:
        raise Refused(f"The sentence has {len(text)} characters; the limit is {MAX_CHARACTERS}.")
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".! ")
    words = re.sub(r"^(?:(?:can|could|would|will) you|i (?:want|need|would like) you to) (.*?)\??$", r"\1", words)
    return re.sub(r"^please,? |,? please$|[,.]? thanks?(?: you)?$", "", words)


def singular(word: str) -> str:
    word = re.sub(r"(?<=l)ves$", "f", word)
    return re.sub(r"(?<=x)es$|(?<=ss)es$|(?<=[cs]h)es$|(?<!s)s$", "", word)


def position_named(word: str) -> str:
    """The key of POSITIONS that the word is a form of; empty if there is none."""
    return next((name for name, forms in POSITIONS.items() if re.fullmatch(forms, word)), "")

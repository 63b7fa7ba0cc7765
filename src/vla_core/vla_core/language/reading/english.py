"""English word classes, as regular expressions. They check a model's reading; they never make one."""

from vla_core.colours import COLOUR_NAMES


def _any_of(words: str) -> str:
    """A pattern for any of the words, in which "_" stands for a space."""
    return "(?:" + "|".join(word.replace("_", " ") for word in words.split()) + ")"


PLACING_VERBS = (
    "put place move set drop lay position transfer stick pop store stow stash deposit insert return rest stand stack "
    "load add carry bring relocate shift arrange situate settle tuck pack plop throw toss chuck shove push slide"
)
TAKING_VERBS = "pick take get grab grasp lift raise retrieve fetch remove gather collect seize hold elevate"
PUSHING_VERBS = "push slide nudge shove drag scoot"
GIVING_VERBS = "hand give pass bring fetch offer"
DISCARDING_VERBS = "throw toss chuck discard dispose ditch dump recycle bin trash"
TIDYING_VERBS = "tidy clean clear declutter organize organise straighten sort"
OPERATING_VERBS = "open close shut turn switch pull activate deactivate start ignite power access secure seal"
OTHER_VERBS = "wave touch leave keep find locate ensure make"
VERBS = " ".join(
    [
        PLACING_VERBS,
        TAKING_VERBS,
        PUSHING_VERBS,
        GIVING_VERBS,
        DISCARDING_VERBS,
        TIDYING_VERBS,
        OPERATING_VERBS,
        OTHER_VERBS,
    ]
)


def _with_gerunds(verbs: str) -> str:
    return _any_of(" ".join(f"{verb} {verb.removesuffix('e')}{verb[-1]}?ing" for verb in verbs.split()))


VERB = _any_of(VERBS)
VERB_OR_GERUND = _with_gerunds(VERBS)
PLACING = _with_gerunds(PLACING_VERBS)
TAKING = _with_gerunds(TAKING_VERBS)
PUSHING = _with_gerunds(PUSHING_VERBS)
GIVING = _with_gerunds(GIVING_VERBS)
OPERATING = (
    r"(?:open\w*|access|clos(?:e|ing)|shut|(?:de)?activat\w+|(?:turn|switch|power)\w* o(?:n|ff)|(?:pull|slid)\w* out)"
)
TIDYING = _with_gerunds(TIDYING_VERBS)
DISCARDING = rf"(?:{_with_gerunds(DISCARDING_VERBS)}|rid|thrown|tossed|discarded)"
ALL_THINGS = rf"{TIDYING}|everything|all|mess|clutter"
OUT_OF = r"out of|off|remove"  # with no other place, a thing then goes on the table
CLOSING = r"(?<!the )clos(?:e|ed|ing)(?! to| by| prox)|shut(?! off| down)|(?:seal|secure|securing) (?:it|its|the)"
SETS_IT_DOWN = rf"{PLACING} (?:it|them)"
SAME_IN_THE_PAST = _any_of("put set shut")
WASTE = _any_of("trash garbage rubbish waste junk litter")

DETERMINER = _any_of("the a an my your our his her their its this that these those both all each every any some")
NUMBERS = {"one": 1, "two": 2, "three": 3, "four": 4, "1": 1, "2": 2, "3": 3, "4": 4}
OBJECT_PRONOUN = _any_of("it them me us everything anything something")
SUBJECT_PRONOUN = _any_of("i we he she they somebody someone people")
FINITE_VERB = _any_of(
    "is are am was were be been has have had do does did will would shall should could may might must need needs "
    "go goes belong belongs end ends seem seems look looks stay stays want wants sits rests gets"
)
PREPOSITION = _any_of(
    "in into inside within on onto upon atop above over to toward towards at from off out under underneath beneath "
    "below behind beside besides alongside near nearest next adjacent close closest farthest furthest by between"
)
# Between a noun and the preposition that says where it is, as in "the pen | lying just | next to the box".
LINKING = _any_of(
    "that which is are sitting lying standing resting located positioned situated placed found just currently"
)
CONJUNCTION = _any_of("and or nor then but so because since as while before after once when if unless until except")
OTHER_FUNCTION_WORDS = _any_of(
    "of for with without not no never please thanks thank you up down away back there here now first too also "
    "again rid using later soon today tonight afterwards together "
    "alone itself where what who how why only still okay ok hey hi robot let sure though instead"
)
COLOUR = _any_of(" ".join(COLOUR_NAMES))

DISTANCE = r"(\d+(?:\.\d+)?) (mm|cm|m|millimet|centimet|met(?=[er]))(?:(?:er|re)s?)?"

# The words for each way to tell an object from others of its kind.
POSITION_CUES = {
    "left": r"left\w*",
    "right": r"right\w*",
    "front": r"front\w*|forefront|foremost|forward",
    "back": r"back|backmost|rear\w*",
    "top": r"top|topmost|upper\w*|highest",
    "bottom": r"bottom\w*|lower\w*|lowest",
    "middle": r"middle|cent(?:er|re|ral)\w*",
    "larger": r"(?:bigg?|large?)(?:er|est)?",
    "smaller": r"small(?:er|est)?|little",
}
POSITION = "(?:" + "|".join(POSITION_CUES.values()) + ")"
REGION = _any_of("side hand edge surface part area point of the very far")  # as in "the left hand side of"
SECTION = _any_of("compartment section slot partition pocket")

# The words for each relation. The first that fits counts.
RELATION_CUES = {
    "between": r"between",
    "to the left of": r"left\w*",
    "to the right of": r"right(?:hand)?(?: \w+){0,2} of",
    "in front of": POSITION_CUES["front"],
    "behind": r"behind|(?:back|rear)(?: \w+)? of",
    "under": r"under|underneath|beneath|below",
    "farthest from": r"f[au]rthest",
    "next to": r"next|besides?|alongside|near\w*|adjacent|close|closest|by",
    "from": r"from|off(?! in| on| at)|out of",
    "in": r"in|into|inside|within",
    "on": r"on|onto|upon|atop|above|top",
}

CONTRACTIONS = {
    r"(?:can'?t|cannot)": "can not",
    r"won'?t": "will not",
    r"(do|does|did|is|are|was|were|has|have|should|would|could|must|need)n'?t": r"\1 not",
    r"i'?m": "i am",
    r"(i)'?d|(we|you)'d": r"\1\2 would",
    r"(i|we|you)'?ve": r"\1 have",
    r"(i|we|you)'ll": r"\1 will",
    r"(we|you|they)'re|(you|they)re": r"\1\2 are",
    r"(it)'s|(that|there|what|where)'?s": r"\1\2 is",
    r"let'?s": "let us",
    r"(\w+)'s": r"\1",
    r"gimme": "give me",
    r"pl[sz]": "please",
    r"thx": "thanks",
    r"u": "you",
}

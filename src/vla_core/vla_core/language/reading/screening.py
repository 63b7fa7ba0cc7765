"""Screening by rule, apart from any model: questions, conditions and delays, and whether anything is asked at all."""

import re

from vla_core.language.reading import english
from vla_core.language.reading.english import DETERMINER, OBJECT_PRONOUN, SUBJECT_PRONOUN, VERB
from vla_core.language.reading.tokens import contains, tokenize

# Set phrases that sound like a condition, a question or a negation, and what each comes to.
COURTESIES = {
    r"(?:if|when|whenever) you (?:get|have) (?:a|the|some) (?:chance|moment|minute|second|sec|time)": "please",
    r"if (?:you (?:do|would) not mind|you please|possible|it(?: i)?s not too much trouble)": "please",
    r"(?:if|when) you (?:can|could|would|will)(?! not| see| find)": "please",
    r"(?:do|would) you (?:mind|think you (?:can|could))|(?:is it|would it be) possible(?: for you)? to": "please",
    r"(?:do not forget|remember|be sure|make sure) to|why do not you": "please",
    r"as soon as (?:possible|you can)|right (?:now|away)|at once": "now",
    # This condition holds for whichever such objects are in the scene.
    r"if (?:there (?:is|are)|you (?:see|find)) (?:an?|any)(?= (?:\w+ ){1,6}(?:, )?\w+ (?:it|them)\b)": "take every",
}
OPENER = r"(?:^|[.,?] )(?:(?:hey|hi|ok|okay|so|and|but|um|robot|well) (?:, )?)*"
QUESTION = re.compile(
    rf"{OPENER}(?:(?:what|where|which|who|whose|why|how|is|are|was|were|did|does|has|had|am)\b"
    rf"|(?:do|have) (?:you|{SUBJECT_PRONOUN})\b|when {english.FINITE_VERB}\b"
    r"|(?:should|shall|must) (?!be|go)"
    rf"|(?:can|could|may|will|would) (?:{DETERMINER}|it|i(?! (?:please|have|get|ask)))\b)"
    r"[^.?]*"
    r"|\b(?:tell me|let me know|i wonder|you (?:see|know|count|check))\b[^.?]*"
)
NUMBER = r"(?:\d+|an?|a few|a couple of|one|two|three|four|five|ten|fifteen|twenty|thirty|half an)"
CONDITION = re.compile(
    r"\b(?:if|unless|whether|in case|provided|assuming|as long as|otherwise|until|till|whenever|wait"
    rf"|(?:in|after) {NUMBER} (?:sec\w*|min\w*|hours?|hrs?|days?|while|bit|moment)|at \d+(?! [cm]?m\b)"
    r"|at (?:noon|night)|tomorrow|not yet|next (?:week|time)|every (?:day|hour|morning|evening|night|time)"
    rf"|(?:when|once|after|as soon as) (?:{SUBJECT_PRONOUN})(?! (?:have )?{VERB}))\b"
)
# It may be a delay, or only the order of the steps.
SEQUENCE = re.compile(r"\b(?:when|once|after|as soon as)\b(?P<event>(?: \w+){0,6})")
STEP_DONE = (
    rf"{english.VERB_OR_GERUND}|that|done|finished|\w+ (?:is|are) (?:on|off|in|inside|open)|placed|turned|opened"
)
LATER = r"later|tonight|this (?:evening|afternoon)|on \w+day|eventually"
PURPOSE = re.compile(rf"\bfor (?:(?!{VERB} )\w+ ){{0,2}}(?:{LATER})")  # "for dinner tonight" is no delay
SECOND_THOUGHTS = (
    r"actually|never mind|scratch that|sorry|i mean|cancel|kidding|pretend|imagine|suppose|remind|myself"
    r"|yesterday|mistake|wrong|bad idea|forbidden|either|or(?= (?:the|an?|in|on|into) )"
)
IMPERATIVE = re.compile(
    rf"(?:^|[.,?] |\b(?:and|then|just|now|first|so|but|also|next|go|sure|\w+ly) )(?:{VERB}|go|have|try|help)\b"
    rf"|^(?:for|to|before|after|once) (?:(?!{SUBJECT_PRONOUN} put)\w+ )+put\b"
    # After any other word, as where punctuation is left out, only a verb that cannot be a past tense.
    rf"|\b(?!(?:{SUBJECT_PRONOUN}|you|to|not|always|often|{english.FINITE_VERB}|can|{DETERMINER}) )\w+ "
    rf"(?!{english.SAME_IN_THE_PAST} ){VERB} (?:{DETERMINER}|{OBJECT_PRONOUN}|up|on|off)\b"
)
REQUEST = (
    r"please|kindly|(?:can|could|would|will) (?:you|we)|(?:can|could|may) i|make sure|ensure|let us|time to"
    r"|(?:you|us) (?:to|should|must|can|could|need to|have to)|we (?:should|must|need|have to)"
    r"|(?:i|we) (?:would |will |really |just |could )?(?:need|want|like|love|use)(?! to)"
    r"|(?<!i )(?:needs?|has|have|ought) to (?:be|go)|(?:should|must|can) (?:\w+ )?(?:be|go|end)|goes|belongs?"
    r"|go (?:in|into|on|back)|(?:start|begin) by|(?:task|job|step|goal) is to"
)
ENGLISH_ONLY = (
    r"the|and|to|of|it|is|my|this|that|you|up|away|please|into|onto|with|for|need|everything|i am"
    rf"|{VERB}"
)


def without_courtesies(text: str) -> str:
    for courtesy, meaning in COURTESIES.items():
        text = re.sub(rf"\b(?:{courtesy})\b", meaning, text)
    return text


def condition_in(text: str) -> str:
    """The words that make the goal depend on a condition or a later time; empty if there are none."""
    found = CONDITION.search(text)
    return found[0] if found else ""


def is_question(words: str) -> bool:
    """As `is_only_a_question`, for words as they were typed."""
    return is_only_a_question(without_courtesies(" ".join(tokenize(words, ()))))


def is_only_a_question(text: str) -> bool:
    return bool(QUESTION.search(text)) and not is_request(text)


def is_request(text: str) -> bool:
    """Whether, questions aside, there is an imperative or one of the usual ways to ask."""
    rest = QUESTION.sub(" .", text).strip()
    told_of_self = re.sub(
        rf"\b(?:i|he|she|they) (?!need|want|would)[^.,?]*? and(?= {english.SAME_IN_THE_PAST})", "i", rest
    )
    return bool(IMPERATIVE.search(re.sub(r"\bi (?:just|now|also|\w+ly)\b", "i", told_of_self))) or contains(
        rest, REQUEST
    )


def is_note(text: str) -> bool:
    """Whether it has no subject or finite verb, as in "pens in holder"."""
    return not contains(text, rf"{english.FINITE_VERB}|{SUBJECT_PRONOUN}|you|\w{{3,}}ed|{english.VERB_OR_GERUND} the")


def doubt_about_wording(text: str, step_count: int, is_all_names: bool) -> str:
    """Why the words may not ask for any motion now. `is_all_names` if every noun phrase names an object."""
    if not (is_all_names or contains(text, ENGLISH_ONLY)):
        return "Negations and conditions are checked only in English."
    if not (is_request(text) or (is_all_names and is_note(text) and "?" not in text)):
        return "The words may be no request."
    for sequence in SEQUENCE.finditer(text):
        if step_count < 2 or not re.match(
            rf" (?:(?:you|the|it|is|are|have) )*(?:\w+ )?(?:{STEP_DONE})\b", sequence["event"]
        ):
            return f"The robot would not wait for '{sequence[0]}'."
    if found := re.search(rf"\b(?:{LATER}|{SECOND_THOUGHTS})\b", PURPOSE.sub("", text)):
        return f"'{found[0]}' may change what is asked."
    return ""

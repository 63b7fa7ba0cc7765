"""The parser of goals and instructions: a sentence becomes clauses, in the order in which they are to be done.

Every word is accounted for, or the sentence is not read. So a negation, a condition, a question, a statement or a time
is never taken for a command. It needs no scene: `grounding` ties the noun phrases to objects.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice, product

from vla_core.language.commands import commands
from vla_core.language.grammar import ANY_RELATION, PART_NOUNS, PUT, SECTION_NOUNS, VERB, normalise
from vla_core.language.noun_phrases import MAX_PARSES, noun_lists, noun_phrases
from vla_core.language.refusals import NotRead
from vla_core.language.syntax import Clause, Command, Lift, Parse, Placement, PutDown, TakeOut, Things, Transport

MAX_CLAUSE_WORDS = 40
CACHED_SENTENCES = 1024  # a vocabulary's entries are read for every plan
EXAMPLES = "'put the can in the bin', 'open the top drawer' or 'tidy up'"

THEN = r"(?:and )?(?:then|next|finally|afterwards|after that),?"
ADVERB = r"(?:slowly|carefully|gently)"
CLAUSE_BOUNDARY = re.compile(rf"(?:[,;.]? (?:{THEN}|and(?: also)?)|[,;.]) (?=(?:please |{ADVERB} )?{VERB}\b)")
FILLERS = re.compile(
    r"^(?:now|please|only|just),? |,? (?:again|for me|fully|completely|all the way|only|and nothing else)$"
)
FIRST = re.compile(r"^first,? |,? first$")  # in a later clause it would change the order
POSSESSIVE = re.compile(rf"\bthe ((?:\w+ ){{0,2}}\w+)'s ((?:\w+ )?(?:{'|'.join(PART_NOUNS + SECTION_NOUNS)})|top)\b")
CONDITION = re.compile(r"\bin (?:case|the event) of\b")  # the one kind that is worded like a place
AVOIDING = re.compile(
    r",? (?:(?:while|but|and) )?(?:avoid(?:ing)?|without (?:touching|hitting)|watch(?:ing)? out for"
    r"|(?:stay|keep)(?:ing)? (?:away from|clear of)) "
)
LEAVE = r"(?:leave|keep|skip|(?:do not|don't) (?:touch|move))"
EXCEPT = re.compile(rf"[,;.]? (?:except(?: for)?|apart from|other than|(?:but |and )?{LEAVE}|but(?: not)?) ")
WHERE_IT_IS = re.compile(r" (?:alone|out|where (?:it is|they are))$")
COMMAND_RESUMES = re.compile(rf",? (?=away$|up$|{ANY_RELATION} )")  # "put everything but the pen | away"
RELEASE_FORM = re.compile(rf"{PUT} (?:it|them) down(?: there)?|release (?:it|them)|let (?:it |them )?go(?: of it)?")
PUT_IT_DOWN_FORM = re.compile(r"(?:put|set|lay) (?:it|that) down|(?:let go(?: of)?|release|drop)(?: it| that)?")
OMITTED_OBJECT = re.compile(rf"^{PUT}(?=(?: down)? {ANY_RELATION} )")  # "lift the can and put | in the bin"
PUT_DOWN_FORM = re.compile(r"(?:put|set|lay) (?:down (.+)|(.+) down)")


@lru_cache(CACHED_SENTENCES)
def parse(text: str) -> tuple[Clause, ...]:
    """Raises `NotRead` unless all of the text is plain commands, and `Refused` if it is too long."""
    sentence = POSSESSIVE.sub(r"the \2 of the \1", normalise(text).replace("\u2019", "'"))
    if put_down := _put_down(sentence):
        return (Clause((Parse((put_down,)),)),)
    first, *later = CLAUSE_BOUNDARY.split(_main_clause_first(sentence))
    clauses: list[Clause] = []
    for words in (step for part in (FIRST.sub("", first), *later) for step in _in_time_order(part)):
        previous = clauses[-1].parses[0].commands[-1] if clauses else None
        if isinstance(previous, Placement) and RELEASE_FORM.fullmatch(words):  # a placement ends with a release anyway
            continue
        clause = _clause(words)
        if clause is None and isinstance(previous, Lift | TakeOut):
            clause = _clause(OMITTED_OBJECT.sub(r"\g<0> it", words))
        if clause is None:
            raise NotRead(f"'{text}' is not an instruction such as {EXAMPLES}.")
        if merged := clauses and _merge_lift_and_move(clauses[-1], clause):
            clauses[-1] = merged
        else:
            clauses.append(clause)
    return tuple(clauses)


def plainest_commands(text: str) -> list[Command]:
    """Those of each clause's first parse; none if the text is not read."""
    return [command for clause in _clauses_if_read(text) for command in clause.parses[0].commands]


def is_readable(text: str) -> bool:
    return bool(_clauses_if_read(text))


def sole_command(text: str) -> Command | None:
    """The plainest parse of a sentence that asks for one thing, with no exception and nothing about how."""
    match _clauses_if_read(text):
        case [Clause(parses=[Parse(commands=[command], exceptions=(), avoiding=()), *_], slowly=False)]:
            return command
    return None


def is_put_down(text: str) -> bool:
    return isinstance(sole_command(text), PutDown)


def same_meaning(text: str, other: str) -> bool:
    """Whether two sentences differ only in wording, as "tidy up" and "Clean the desk" do."""

    def meaning(sentence: str) -> list[tuple[Parse, bool]] | str:
        return [(clause.parses[0], clause.slowly) for clause in _clauses_if_read(sentence)] or normalise(sentence)

    return meaning(text) == meaning(other)


def _clauses_if_read(text: str) -> tuple[Clause, ...]:
    try:
        return parse(text)
    except NotRead:
        return ()


def _put_down(sentence: str) -> PutDown | None:
    if PUT_IT_DOWN_FORM.fullmatch(sentence):
        return PutDown(None)
    request = PUT_DOWN_FORM.fullmatch(sentence)
    if not request or len(sentence.split()) > MAX_CLAUSE_WORDS:
        return None
    return next((PutDown(load) for load in noun_phrases(request[1] or request[2]) if load.is_bare_name), None)


def _main_clause_first(sentence: str) -> str:
    """Turns "after X, Y" into "Y after X"."""
    parts = re.fullmatch(r"(after|before) ([^,]+), (.+)", sentence)
    if not parts or CLAUSE_BOUNDARY.search(sentence, parts.start(3)) or CLAUSE_BOUNDARY.search(parts[2]):
        return sentence
    conjunction, subordinate, main = parts.groups()
    return f"{main} {conjunction} {subordinate}"


def _in_time_order(words: str) -> list[str]:
    """Turns "close it after putting the bowl in" into "put the bowl in" and "close it"."""
    parts = re.fullmatch(r"(.+?),? (after|before) (?:you (\w+)|(\w+)ing\b)(.*)", words)
    if not parts:
        return [words]
    main, conjunction, verb, stem, rest = parts.groups()
    forms = (stem, stem + "e", stem[:-1]) if stem else (verb,)  # opening, closing, putting
    imperative = next((form for form in forms if re.fullmatch(VERB, form)), None)
    if imperative is None:
        return [words]
    return [main, imperative + rest] if conjunction == "before" else [imperative + rest, main]


def _clause(words: str) -> Clause | None:
    if len(words.split()) > MAX_CLAUSE_WORDS or CONDITION.search(words):
        return None
    plain = re.sub(rf"^{ADVERB} | {ADVERB}\b", "", words)
    request, *avoided = AVOIDING.split(FILLERS.sub("", plain))
    avoidings = noun_lists(" and ".join(avoided)) if avoided else ((),)
    parses = (replace(each, avoiding=avoiding) for each in _parses(request) for avoiding in avoidings)
    found = tuple(islice(parses, MAX_PARSES)) if avoidings else ()
    return Clause(found, slowly=plain != words) if found else None


def _parses(words: str) -> Iterator[Parse]:
    yield from map(Parse, commands(words))
    if marker := EXCEPT.search(words):
        for exceptions, rest in _exceptions(words[marker.end() :]):
            yield from (Parse(each, exceptions) for each in commands(words[: marker.start()] + rest))


def _exceptions(words: str) -> Iterator[tuple[Things, str]]:
    """What is to stay, and the words after it that belong to the command."""
    yield from ((things, "") for things in noun_lists(WHERE_IT_IS.sub("", words)))
    for resumption in COMMAND_RESUMES.finditer(words):
        rest = f" {words[resumption.end() :]}"
        yield from ((things, rest) for things in noun_lists(words[: resumption.start()]))


def _merge_lift_and_move(first: Clause, second: Clause) -> Clause | None:
    """One clause for a pair such as "pick up the can" and "put it in the bin"; None for any other pair."""
    merged = (_merged_parse(lift, move) for lift, move in product(first.parses, second.parses))
    parses = tuple(islice(filter(None, merged), MAX_PARSES))
    return Clause(parses, first.slowly or second.slowly) if parses else None


def _merged_parse(first: Parse, second: Parse) -> Parse | None:
    lift = first.commands[0]
    move, *rest = second.commands
    if not (isinstance(lift, Lift | TakeOut) and isinstance(move, Transport)):
        return None
    if len(move.things) > 1 or not move.things[0].is_pronoun or move.things[0].qualifiers:
        return None
    moves = (replace(move, things=lift.things), *rest)
    return Parse(moves, first.exceptions + second.exceptions, first.avoiding + second.avoiding)

"""The syntax tree of a goal or an instruction: clauses of commands, whose objects are still noun phrases."""

from dataclasses import dataclass, field
from typing import Literal

from vla_core.language.grammar import GENERIC_NOUNS, PRONOUNS
from vla_core.language.subgoals import GoHome, Wave


@dataclass(frozen=True)
class Qualifier:
    """What follows a noun to say which one is meant, as in "the bowl | next to the plate"."""

    relation: str  # a key of RELATIONS but `top` and `to`; or from, of, centre, nearest, farthest or position
    landmarks: tuple["NounPhrase", ...] = ()
    position: str = ""  # for the relation `position`, a key of POSITIONS
    negated: bool = False


@dataclass(frozen=True)
class NounPhrase:
    """Words for objects, such as "both small red cans on the tray"."""

    name: str  # as it was typed: a kind of object, an object's own name, or a pronoun
    count: int | None = 1  # None for all that fit
    colours: tuple[str, ...] = ()
    adjectives: tuple[str, ...] = ()  # positions, sizes, ordinals, "other", "open" and "closed"
    qualifiers: tuple[Qualifier, ...] = ()
    is_exact: bool = False  # "both" and "the two": no more than `count` may fit
    determiner: Literal["definite", "indefinite", ""] = field(default="", compare=False)
    text: str = field(default="", compare=False)  # for messages; without its determiner

    @property
    def is_pronoun(self) -> bool:
        return self.name in PRONOUNS

    @property
    def is_everything(self) -> bool:
        return self == EVERYTHING

    @property
    def is_bare_name(self) -> bool:
        """Whether nothing but a kind and its colours says which objects are meant."""
        return not (self.adjectives or self.qualifiers or self.is_pronoun or self.is_everything)


EVERYTHING = NounPhrase(GENERIC_NOUNS[0], count=None, text="everything")
Things = tuple[NounPhrase, ...]  # a list, such as "the can and both pens"


@dataclass(frozen=True)
class Section:
    """A part of an object, such as its left compartment."""

    noun: str  # one of SECTION_NOUNS
    position: str = ""  # a key of POSITIONS


@dataclass(frozen=True)
class Place:
    """Where something is to go, as in "in the left compartment of the box"."""

    relation: str  # a key of RELATIONS, but never `top`
    targets: Things  # several only for `between`; none for a section whose owner is left unsaid
    section: Section | None = None
    topmost: bool = field(default=False, compare=False)  # "on top of", where "on" could mean a shelf


@dataclass(frozen=True)
class Placement:
    """A command to move things to a place, as in "put the can in the bin"."""

    things: Things
    place: Place
    pushed: bool = False


@dataclass(frozen=True)
class Shift:
    """A command to move things by an offset, as in "move the can 10 cm to the left"."""

    things: Things
    direction: str  # left, right, front or back
    distance: float  # m
    pushed: bool = False


@dataclass(frozen=True)
class PutAway:
    """A command to put things where they belong. "Tidy up" is this, for everything."""

    things: Things
    discard: bool = False  # they go in the rubbish


@dataclass(frozen=True)
class TakeOut:
    """A command to take things out of a container, and to set them on the table."""

    things: Things  # each with the container as its last qualifier


@dataclass(frozen=True)
class Handover:
    """A command to give things to a person, as in "hand me the pen"."""

    things: Things


@dataclass(frozen=True)
class Lift:
    """A command to pick something up."""

    things: Things


@dataclass(frozen=True)
class PutDown:
    """A command to put down what the hand holds, wherever there is room."""

    load: NounPhrase | None  # None for "it"


@dataclass(frozen=True)
class Operation:
    """A command to open, close, turn on or turn off things."""

    things: Things
    state: str  # open, closed, on or off


@dataclass(frozen=True)
class Reach:
    """A command to move the hand above something."""

    target: NounPhrase
    height: float  # m above it


Transport = Placement | Shift | PutAway | TakeOut | Handover | Lift  # the commands that move loose objects
Command = Transport | PutDown | Operation | Reach | Wave | GoHome


def phrases_of(command: Command) -> Things:
    """The phrases for what a command moves or operates, and for where to."""
    if isinstance(command, Placement):
        return (*command.things, *command.place.targets)
    if isinstance(command, Reach):
        return (command.target,)
    return command.things if isinstance(command, Transport | Operation) else ()


@dataclass(frozen=True)
class Parse:
    """One way to read a clause. It has several commands if one verb serves them all."""

    commands: tuple[Command, ...]
    exceptions: Things = ()  # what must stay where it is
    avoiding: Things = ()  # what the hand must keep away from


@dataclass(frozen=True)
class Clause:
    """One clause with all of its parses, the plainest first.

    "Put the bowl on the box on the plate" has two, and only a scene tells which is meant.
    """

    parses: tuple[Parse, ...]
    slowly: bool = False

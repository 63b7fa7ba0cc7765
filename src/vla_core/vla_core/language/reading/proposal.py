"""A model's proposal for what a goal means: steps, whose objects are referred to by name and not yet grounded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from vla_core.cancellation import Cancellation
from vla_core.language.reading.mentions import Mention
from vla_core.scene import Scene

PLACING_ACTIONS = ("put", "push")  # with a relation and a place
MOVING_ACTIONS = (*PLACING_ACTIONS, "put away", "throw away", "hand me", "pick up", "shift")
OPERATING_ACTIONS = ("open", "close", "turn on", "turn off")
BARE_ACTIONS = ("wave", "go home")
ACTIONS = (*MOVING_ACTIONS, *OPERATING_ACTIONS, *BARE_ACTIONS)
PLACE_RELATIONS = (
    "in",
    "on",
    "on top of",
    "next to",
    "in front of",
    "behind",
    "to the left of",
    "to the right of",
    "under",
    "between",
)
QUALIFIER_RELATIONS = (*PLACE_RELATIONS, "closest to", "farthest from")
DIRECTIONS = ("left", "right", "front", "back")
MAX_STEPS = 6
MAX_THINGS = 6  # in one step


@dataclass(frozen=True)
class Name:
    """A name that a model may use, and the objects that it may mean."""

    text: str
    ids: tuple[str, ...] = ()
    count: int | None = 0  # of those that are meant: None for all, and 0 for a particular one
    mentions: tuple[Mention, ...] = ()  # where the words use it


MISSING = Name("the missing object")  # what the words ask for is not in the scene
EVERYTHING = Name("everything", count=None)


@dataclass(frozen=True)
class Request:
    """What a model is given to read."""

    typed: str
    simplified: str  # with descriptions replaced by names, and without prohibitions
    mentioned: tuple[Name, ...]
    others: tuple[Name, ...]  # for the objects that the words do not mention
    has_unknown_phrases: bool  # where an object of the request would stand
    scene: Scene


@dataclass(frozen=True)
class Reference:
    """A noun phrase, such as "the pen that is next to the box"."""

    name: Name
    relation: str = ""  # one of QUALIFIER_RELATIONS, which tells it from others of its kind
    landmarks: tuple[Name, ...] = ()  # two for "between"


@dataclass(frozen=True)
class Step:
    """One action. Tidying is "put away" with everything as its thing."""

    action: str  # one of ACTIONS
    things: tuple[Reference, ...] = ()
    relation: str = ""  # one of PLACE_RELATIONS; for "shift", one of DIRECTIONS
    places: tuple[Reference, ...] = ()  # two for "between"


@dataclass(frozen=True)
class Proposal:
    """With no steps, the goal is unclear or there is nothing to do."""

    steps: tuple[Step, ...] = ()
    nothing_to_do: bool = False
    sure: bool = True


Role = Literal["moved", "source", "other"]  # the source is what the moved thing is in or on now


def are_exclusive(role: Role, other: Role) -> bool:
    """Whether two different phrases in these roles are unlikely to mean one kind of object."""
    return role != other or role == "moved"


class UnknownPhrase(NamedTuple):
    """A noun phrase that fits no label, with the labels of what it could be."""

    text: str
    labels: tuple[str, ...]
    role: Role
    unlikely_labels: frozenset[str]  # such as those of what the request names in a role that excludes this one


class Identity(NamedTuple):
    """What a model takes a phrase for. The label is empty for something that is not in the scene."""

    label: str
    sure: bool


class Proposer(Protocol):
    """A model, as the reader uses it."""

    def identify(
        self, words: str, phrases: Sequence[UnknownPhrase], scene: Scene, canceled: Cancellation
    ) -> list[Identity]: ...

    def propose(self, request: Request, canceled: Cancellation) -> Proposal: ...

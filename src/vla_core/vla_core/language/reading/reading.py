"""The result of reading a goal."""

from dataclasses import dataclass

from vla_core.mission import BUILT_IN_AUTHOR


@dataclass(frozen=True)
class Reading:
    """What a goal asks for. Without a `command` nothing may move, and `reason` says why."""

    command: str = ""  # one that the parser reads; it may give objects by id
    reader: str = BUILT_IN_AUTHOR  # or the model that read the words
    sure: bool = True  # otherwise a person must confirm `question` first, and `reason` says what is in doubt
    meaning: str = ""  # the command in words for a person
    reason: str = ""
    nothing_to_do: bool = False  # the words are understood and ask for no motion; otherwise they are unclear
    protected: tuple[str, ...] = ()  # ids of the objects that the words say to leave alone

    @property
    def question(self) -> str:
        return f"Did you mean '{self.meaning or self.command}'?"

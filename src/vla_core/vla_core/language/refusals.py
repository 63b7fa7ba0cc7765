"""Why words were refused. A model may still make sense of what was not read, or of a name that no label matches."""

from vla_core.status import Refused


class NotRead(Refused):
    """The words are not a plain command, whatever the scene."""


class Absent(Refused):
    """The command was read, and one of its phrases fits nothing in the scene."""


class Ambiguous(Refused):
    """The command was read, and one of its phrases could mean different things."""

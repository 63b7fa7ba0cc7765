"""Resuming a run: whether a stored run may be continued, what its manifest then notes, and which episodes rerun."""

from typing import TYPE_CHECKING
from uuid import uuid4

if TYPE_CHECKING:
    from vla_runs.run_folder import EpisodeRecord, Manifest

RESUMED_UNCHECKED = (
    "it was begun by a release that noted no file contents and no server's identity, so resuming could not check them."
)
RESUMED_WITH_OTHER_SOURCE = "it was resumed after the stack's own source code had changed."


def changes_that_prevent_resuming(stored: "Manifest", requested: "Manifest") -> list[str]:
    """A phrase for each difference that could change a result. The run may be resumed if there is none."""
    if "reader" not in stored.settings:  # a run of an earlier release, in which no model read a goal
        requested = requested.model_copy(deep=True)
        requested.settings.pop("reader", None)
        requested.contents.pop("goal_reader's model", None)
    if stored.run_id:
        return stored.differences(requested)
    # A run of the first release has no content digests, but its authors name the models' endpoints.
    changes = stored.differences(requested.model_copy(update={"contents": {}}))
    return changes or stored.author_differences(requested)


def resumed_manifest(stored: "Manifest", requested: "Manifest", bag_ids: list[str]) -> "Manifest":
    """The manifest of a run after it is resumed. `bag_ids` are the bags that the run holds already."""
    resumed = stored.model_copy(deep=True)
    if not stored.run_id:
        resumed.run_id = uuid4().hex
        resumed.contents = requested.contents
        resumed.source = requested.source
        resumed.unmarked_bags = bag_ids
        resumed.departures.append(RESUMED_UNCHECKED)
    elif stored.source != requested.source and RESUMED_WITH_OTHER_SOURCE not in stored.departures:
        resumed.departures.append(RESUMED_WITH_OTHER_SOURCE)
    return resumed


def needs_attempt(record: "EpisodeRecord | None") -> bool:
    """An episode runs if it has no record, or ended in error. A success or a failure is final."""
    return record is None or record.outcome == "error"

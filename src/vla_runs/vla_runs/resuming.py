"""Resuming a run: whether a stored run may be continued, what its manifest then notes, and which episodes rerun."""

from typing import TYPE_CHECKING
from uuid import uuid4

from vla_runs.growth import Extent, can_grow, changes_besides_growth
from vla_runs.manifest import FORMAT_VERSION, Manifest, changed_values

if TYPE_CHECKING:
    from vla_runs.run_folder import EpisodeRecord

RESUMED_UNCHECKED = (
    "it was begun by a release that noted no file contents and no server's identity, so resuming could not check them."
)
RESUMED_WITH_OTHER_SOURCE = "it was resumed after the stack's own source code had changed."
KEPT_IN_GROWTH = ("run_id", "label", "source", "unmarked_bags", "merged_from")


def changes_that_prevent_resuming(stored: Manifest, requested: Manifest) -> list[str]:
    """A phrase for each difference that could change a result. The run may be resumed if there is none."""
    if changes := changed_values({"shard": str(stored.shard)}, {"shard": str(requested.shard)}):
        return changes
    requested = _without_new_reader(requested, stored)
    if not stored.run_id:  # a run of the first release has no digests, but its authors name the models' endpoints
        for part in requested.by_suite.values():
            part.contents = {}
    changes = changes_besides_growth(stored, requested)
    if not (changes or stored.run_id):
        changes = stored.author_differences(requested.of_suite(stored.settings.get("suite", "")))
    if changes or not _covers_other_tasks(stored, requested):
        return changes
    if stored.shard:
        return ["a shard cannot grow, so merge the shards and grow that run"]
    return [
        f"some tasks of {suite} that could run then cannot run here"
        for suite, part in stored.by_suite.items()
        if (requested.of_suite(suite).planned_episodes or 0) < (part.planned_episodes or 0)
    ]


def _without_new_reader(requested: Manifest, stored: Manifest) -> Manifest:
    """A copy of `requested`. In a run of an earlier release no model read a goal, so it names no reader."""
    copy = requested.model_copy(deep=True)
    for suite, part in copy.by_suite.items():
        if suite in stored.by_suite and "reader" not in stored.of_suite(suite).settings:
            part.settings.pop("reader", None)
            part.contents.pop("goal_reader's model", None)
    return copy


def _covers_other_tasks(stored: Manifest, requested: Manifest) -> bool:
    """For manifests that differ at most by growth. A machine may also have gained or lost a task's assets."""

    def coverage(manifest: Manifest) -> object:
        return {suite: (part.planned_episodes, part.not_run) for suite, part in manifest.by_suite.items()}

    return can_grow(requested) and coverage(stored) != coverage(requested)


def resumed_manifest(stored: Manifest, requested: Manifest, bag_ids: list[str]) -> Manifest:
    """The manifest of a run after it is resumed. `bag_ids` are the bags that the run holds already."""
    resumed = _grown(stored, requested) if _covers_other_tasks(stored, requested) else stored.model_copy(deep=True)
    resumed.label = requested.label or stored.label
    if not stored.run_id:
        resumed.run_id = uuid4().hex
        resumed.contents = requested.contents
        resumed.source = requested.source
        resumed.unmarked_bags = bag_ids
        resumed.departures.append(RESUMED_UNCHECKED)
    elif stored.source != requested.source and RESUMED_WITH_OTHER_SOURCE not in stored.departures:
        resumed.departures.append(RESUMED_WITH_OTHER_SOURCE)
    return resumed


def _grown(stored: Manifest, requested: Manifest) -> Manifest:
    """The requested manifest, with the stored run's id and the departures that it has gathered on its way."""
    grown = _without_new_reader(requested, stored).model_copy(
        update={name: getattr(stored, name) for name in KEPT_IN_GROWTH}
    )
    grown.format_version = FORMAT_VERSION
    restated = [extent.prefix for extent in Extent]
    restated += [departure.removesuffix(".") for part in grown.by_suite.values() for departure in part.departures]
    grown.departures += [departure for departure in stored.departures if not departure.startswith(tuple(restated))]
    return grown


def needs_attempt(record: "EpisodeRecord | None") -> bool:
    """An episode runs if it has no record, or ended in error. A success or a failure is final."""
    return record is None or record.outcome == "error"

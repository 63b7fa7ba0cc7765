"""Run membership: checks that a bag belongs to its run folder, by the manifest that each bag embeds."""

from pydantic import ValidationError

from vla_core.status import Fault, Refused
from vla_runs.bag_reader import Bag
from vla_runs.growth import changes_besides_growth
from vla_runs.run_folder import Manifest, RunFolder

MANIFEST_TOPIC = "/run"


def embedded_manifest(bag: Bag) -> Manifest | None:
    message = bag.first(MANIFEST_TOPIC)
    try:
        return Manifest.model_validate_json(message.data) if message else None
    except ValidationError:
        raise Fault(f"The bag's {MANIFEST_TOPIC} is damaged.") from None


def require_member(run: RunFolder, bag_id: str, bag: Bag) -> None:
    if problem := _mismatch(run.manifest(), bag_id, bag):
        raise Refused(f"{run.bag(bag_id)} is not this run's: {problem}. Move it out of {run.path}.")


def _mismatch(manifest: Manifest | None, bag_id: str, bag: Bag) -> str:
    """Why the bag is not this run's, or "" if it is."""
    start = bag.first("/episode_start")
    if manifest is None or start is None:
        return ""
    embedded = embedded_manifest(bag)
    if embedded is None:
        predates_run_id = not manifest.run_id or bag_id in manifest.unmarked_bags
        return "" if predates_run_id else "it names no run, as an earlier release's bags do"
    if differences := changes_besides_growth(embedded, manifest):
        return f"it was recorded with other settings ({'; '.join(differences)})"
    if embedded.run_id not in (manifest.run_id, *manifest.merged_from):
        return "it was recorded in another run, whose policy may have been another"
    if start.id != bag_id:
        return f"it is a copy of the episode {start.id}"
    return ""

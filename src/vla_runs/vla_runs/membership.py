"""Which run a bag belongs to. Each bag carries its run's manifest."""

from pydantic import ValidationError

from vla_core.status import Fault, Refused
from vla_runs.bag_reader import Bag
from vla_runs.run_folder import Manifest, RunFolder

MANIFEST_TOPIC = "/run"


def carried_manifest(bag: Bag) -> Manifest | None:
    message = bag.first(MANIFEST_TOPIC)
    try:
        return Manifest.model_validate_json(message.data) if message else None
    except ValidationError:
        raise Fault(f"The bag's {MANIFEST_TOPIC} is damaged.") from None


def require_member(run: RunFolder, bag_id: str, bag: Bag) -> None:
    if problem := _why_foreign(run.manifest(), bag_id, bag):
        raise Refused(f"{run.bag(bag_id)} is not this run's: {problem}. Move it out of {run.path}.")


def _why_foreign(manifest: Manifest | None, bag_id: str, bag: Bag) -> str:
    start = bag.first("/episode_start")
    if manifest is None or start is None:
        return ""
    carried = carried_manifest(bag)
    if carried is None:
        predates_id = not manifest.run_id or bag_id in manifest.unmarked_bags
        return "" if predates_id else "it names no run, as an earlier release's bags do"
    if differences := carried.differences(manifest):
        return f"it was recorded with other settings ({'; '.join(differences)})"
    if carried.run_id != manifest.run_id:
        return "it was recorded in another run, whose policy may have been another"
    if start.id != bag_id:
        return f"it is a copy of the episode {start.id}"
    return ""

"""Blinding: which policy ran in which trial is in no result until the last verdict, or until someone asks."""

from vla_core.status import Refused
from vla_runs.manifest import Manifest
from vla_runs.run_folder import RunFolder

PERSON = "person"  # as a manifest's `judge`
BLIND_THROUGHOUT = "The order within each round was random, and hidden from the judge until the last verdict."
UNBLINDED_EARLY = "the policies of the trials were shown before the last verdict."


def is_judged_by_person(manifest: Manifest | None) -> bool:
    return manifest is not None and manifest.settings.get("judge") == PERSON


def compared_policies(manifest: Manifest | None) -> list[str]:
    """The names of A and B, in a run that interleaves two policies. Otherwise none."""
    return [each["policy"] for each in manifest.settings.get("policies", [])] if manifest else []


def is_blinded(manifest: Manifest | None) -> bool:
    if not (manifest and compared_policies(manifest)):
        return False
    return BLIND_THROUGHOUT not in manifest.notes and UNBLINDED_EARLY not in manifest.departures


def unblind(run: RunFolder, verdicts: int, early: bool = False) -> None:
    """Raises `Refused` if some of the trials lack a verdict, unless `early`, which the run then notes."""
    manifest = run.manifest()
    if not (manifest and is_blinded(manifest)):
        return
    if verdicts >= manifest.expected_episodes:
        manifest.notes.append(BLIND_THROUGHOUT)
    elif early:
        manifest.departures.append(UNBLINDED_EARLY)
    else:
        raise Refused(
            f"{run.path} is blinded, with {verdicts} of {manifest.expected_episodes} trials judged. Repeat its "
            f"`vla eval` command to go on. `vla score {run.path} --unblind` shows the results, and notes that."
        )
    run.write_manifest(manifest)


def require_one_policy(run: RunFolder) -> None:
    if compared_policies(run.manifest()):
        raise Refused(f"{run.path} holds trials of two policies. `vla compare {run.path}` compares those.")

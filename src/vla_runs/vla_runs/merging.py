"""Merging the shards of a sweep into one run."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from vla_core.status import Refused
from vla_runs.manifest import Manifest, changed_values
from vla_runs.run_folder import NOT_RUN_FILE, SERVER_FILE, RunFolder

MERGED_WITH_OTHER_SOURCE = "its shards ran on different source code of the stack."
EPISODE_FOLDERS = ("bags", "attempts", "videos", "cache")  # whose entries have names of their own in every shard


def shard_manifests(shards: Sequence[RunFolder]) -> list[Manifest]:
    """Raises `Refused` unless these are all the shards of one sweep, each once."""
    manifests = [shard.require_manifest() for shard in shards]
    paths_by_index: dict[int, Path] = {}
    for folder, manifest in zip(shards, manifests, strict=True):
        if manifest.shard is None:
            raise Refused(f"{folder.path} is no shard. Only runs of `vla eval --shard I/N` are merged.")
        if changes := _sweep_differences(manifests[0], manifest):
            raise Refused(f"{folder.path} has other settings than {shards[0].path} ({'; '.join(changes)}).")
        if earlier := paths_by_index.get(manifest.shard.index):
            raise Refused(f"{earlier} and {folder.path} are both shard {manifest.shard}. Give each shard once.")
        paths_by_index[manifest.shard.index] = folder.path
    assert manifests[0].shard
    count = manifests[0].shard.count
    if len(shards) < count:
        missing = next(index for index in range(count) if index not in paths_by_index)
        raise Refused(f"These are {len(shards)} of {count} shards: shard {missing}/{count} is missing. Give them all.")
    return manifests


def _sweep_differences(a: Manifest, b: Manifest) -> list[str]:
    def division(manifest: Manifest) -> dict[str, object]:
        return {
            "the number of shards": manifest.shard and manifest.shard.count,
            "the number of episodes": manifest.planned_episodes,
            "the tasks that cannot run": {suite: part.not_run for suite, part in manifest.by_suite.items()},
            "label": manifest.label or a.label or b.label,
        }

    if a.by_suite.keys() != b.by_suite.keys():
        return changed_values({"suite": a.settings.get("suite")}, {"suite": b.settings.get("suite")})
    changes = [change for suite, part in a.by_suite.items() for change in part.differences(b.of_suite(suite))]
    return list(dict.fromkeys(changes)) or changed_values(division(a), division(b))


def merged_manifest(shards: Sequence[Manifest]) -> Manifest:
    merged = shards[0].model_copy(deep=True)
    merged.shard = None
    merged.merged_from = sorted(shard.run_id for shard in shards)
    merged.run_id = merged.merged_from[0]
    merged.label = next((shard.label for shard in shards if shard.label), "")
    merged.departures = list(dict.fromkeys(departure for shard in shards for departure in shard.departures))
    if len({shard.source for shard in shards}) > 1:
        merged.departures.append(MERGED_WITH_OTHER_SOURCE)
    return merged


def copy_shard(shard: RunFolder, merged: RunFolder, number: int) -> None:
    """Copy all but the manifest and the results, which are made anew."""
    destinations = {name: merged.path / name for name in EPISODE_FOLDERS}
    destinations["logs"] = merged.path / "logs" / f"shard{number}"
    for name, destination in destinations.items():
        if (shard.path / name).is_dir():
            shutil.copytree(shard.path / name, destination, dirs_exist_ok=True)
    for name in (SERVER_FILE, NOT_RUN_FILE):
        if (shard.path / name).exists() and not (merged.path / name).exists():
            shutil.copy(shard.path / name, merged.path)

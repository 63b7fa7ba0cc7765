"""`vla merge`: the shards of a sweep, copied into one run."""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from vla_bringup.cli.run_summary import publish_and_print
from vla_core.status import Refused
from vla_eval.scoring import read_run_so_far
from vla_policy_node.server_identity import WEIGHTS_ENTRY, FirstCall, changed_entries
from vla_runs.manifest import Manifest
from vla_runs.merging import copy_shard, merged_manifest, shard_manifests
from vla_runs.output_folder import require_empty
from vla_runs.run_folder import EpisodeRecord, RunFolder

SERVERS_UNVERIFIED = "The shards' policy servers named no weights, so only their address and handshake were compared."


def merge(arguments: Namespace) -> int:
    shards = [RunFolder(path.resolve()) for path in arguments.shards]
    out = RunFolder(arguments.merged.resolve())
    manifests = shard_manifests(shards)
    if any(out.path.is_relative_to(shard.path) for shard in shards):
        raise Refused(f"{out.path} is a shard, or lies in one. Choose another --out.")
    require_empty(out.path)
    manifest = merged_manifest(manifests)
    manifest.label = arguments.label or manifest.label
    _compare_servers(shards, manifest)
    with ExitStack() as locks:
        records = []
        for shard, shard_manifest in zip(shards, manifests, strict=True):
            locks.enter_context(shard.locked())
            records += _finished_records(shard, shard_manifest)
        _copy(shards, manifest, out)
    with out.locked():
        return publish_and_print(out, records, videos=None)


def _finished_records(shard: RunFolder, manifest: Manifest) -> list[EpisodeRecord]:
    records = read_run_so_far(shard)
    if len(records) != manifest.expected_episodes:
        raise Refused(
            f"{shard.path} holds {len(records)} of its {manifest.expected_episodes} episodes. "
            "Run its `vla eval` command again to finish it."
        )
    return records


def _compare_servers(shards: list[RunFolder], manifest: Manifest) -> None:
    """An entry of a handshake may be new for each connection, so only other weights prove another model."""
    handshakes = {shard.path: call.handshake for shard in shards if (call := FirstCall.read(shard.path))}
    if not handshakes:
        return
    (first_path, first), *others = handshakes.items()
    changed: set[str] = set()
    for path, handshake in others:
        changed |= changed_entries(first, handshake)
        if WEIGHTS_ENTRY in changed:
            raise Refused(f"The policy server of {path} held other weights than that of {first_path}.")
    if changed:
        manifest.departures.append(f"its shards' policy servers differed in {', '.join(sorted(changed))}.")
    if others and WEIGHTS_ENTRY not in first:
        manifest.notes.append(SERVERS_UNVERIFIED)


def _copy(shards: list[RunFolder], manifest: Manifest, out: RunFolder) -> None:
    """The run appears whole or not at all."""
    out.path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".merging-", dir=out.path.parent) as folder:
        draft = RunFolder(Path(folder) / "run")
        draft.write_manifest(manifest)
        for number, shard in enumerate(shards):
            copy_shard(shard, draft, number)
        draft.path.replace(out.path)

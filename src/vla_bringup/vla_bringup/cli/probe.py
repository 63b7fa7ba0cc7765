"""`vla probe`."""

from argparse import Namespace
from contextlib import closing
from functools import partial

from vla_bringup import workspace
from vla_bringup.cli.common import catch_interrupts
from vla_core.status import Refused
from vla_core.suite import load_suite
from vla_eval.metrics import headline, tally
from vla_eval.scoring import read_run
from vla_policy_node.backends.factory import open_model
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.probe.diagnosis import Diagnosis
from vla_policy_node.profiles.profile import Profile
from vla_runs.run_folder import EpisodeRecord, RunFolder

PATIENCE = 600.0  # s for one inference
LEAST = 4  # episodes, below which no remedy can beat chance


def probe(arguments: Namespace) -> int:
    run = RunFolder(arguments.run.resolve())
    run.bag_ids()
    if not ((manifest := run.manifest()) and manifest.profile):
        raise Refused(f"{run.path} is not a run of a learned policy, so there is no model to probe.")
    if arguments.episodes < LEAST:
        raise Refused(f"With fewer than {LEAST} episodes, no remedy can be told from chance.")
    profile, records = Profile.parse(manifest.profile, str(run.path / "run.json")), read_run(run)
    print(f"The run: {headline(tally(records))}.")
    python = "" if "://" in profile.checkpoint else workspace.python_of(profile.backend)
    interrupted, tell = catch_interrupts(), partial(print, flush=True)
    with closing(open_model(profile, python, PATIENCE)) as model:
        pipeline = Pipeline.load(profile, model, interrupted)
        findings = Diagnosis(
            run, manifest, _chosen(records, arguments.episodes), pipeline, interrupted, tell
        ).findings()
    print(*findings or ["None of the usual mistakes was found. Two at once would hide each other."], sep="\n")
    return 0


def _chosen(records: list[EpisodeRecord], count: int) -> list[EpisodeRecord]:
    """Across the tasks. A run that is too short is made up with its next episodes."""
    chosen = sorted((record for record in records if record.suite), key=lambda record: record.episode)[:count]
    while (
        0 < len(chosen) < count
        and (last := chosen[-1]).episode + 1 < (suite := load_suite(last.suite).for_task(last.task)).max_episodes
    ):
        chosen.append(last.model_copy(update={"episode": last.episode + 1, "seed": last.seed + suite.seed_per_episode}))
    return chosen

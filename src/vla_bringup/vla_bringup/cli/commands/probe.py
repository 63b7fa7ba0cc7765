"""`vla probe`: diagnoses a learned policy's low score, by testing for the usual mistakes in its profile."""

from argparse import Namespace
from collections import defaultdict
from contextlib import closing
from functools import partial
from statistics import fmean

from vla_bringup import workspace
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_core.status import Refused
from vla_core.suite import load_suite
from vla_eval.metrics import headline, tally
from vla_eval.scoring import read_run
from vla_policy_node.backends.factory import open_model
from vla_policy_node.pipeline import Pipeline
from vla_policy_node.probe.diagnosis import Diagnosis
from vla_policy_node.profiles.profile import Profile
from vla_runs.run_folder import EpisodeRecord, RunFolder

PROBE_INFERENCE_TIMEOUT_S = 600.0
MIN_PROBE_EPISODES = 4  # with fewer, no remedy can beat chance


def probe(arguments: Namespace) -> int:
    run = RunFolder(arguments.run.resolve())
    run.bag_ids()  # refuses a folder that holds no bags
    manifest = run.manifest()
    records = read_run(run)
    subject = "The run"
    if manifest and manifest.suites:  # each may have a model of its own
        suite = _weakest_suite(records)
        manifest = manifest.of_suite(suite)
        records = [record for record in records if record.suite == suite]
        subject = f"Its weakest suite, {suite}"
    if not (manifest and manifest.profile):
        raise Refused(f"{run.path} is not a run of a learned policy, so there is no model to probe.")
    if arguments.episodes < MIN_PROBE_EPISODES:
        raise Refused(f"With fewer than {MIN_PROBE_EPISODES} episodes, no remedy can be told from chance.")
    profile = Profile.parse(manifest.profile, str(run.path / "run.json"))
    print(f"{subject}: {headline(tally(records))}.")
    python = "" if "://" in profile.checkpoint else workspace.python_of(profile.backend)
    interrupted = catch_interrupts()
    with closing(open_model(profile, python, PROBE_INFERENCE_TIMEOUT_S)) as model:
        pipeline = Pipeline.load(profile, model, interrupted)
        episodes = _select_episodes(records, arguments.episodes)
        findings = Diagnosis(run, manifest, episodes, pipeline, interrupted, partial(print, flush=True)).findings()
    print(*findings or ["None of the usual mistakes was found. Two at once would hide each other."], sep="\n")
    return 0


def _weakest_suite(records: list[EpisodeRecord]) -> str:
    successes = defaultdict(list)
    for record in records:
        if record.suite:
            successes[record.suite].append(record.outcome == "success")
    return min(successes, key=lambda suite: fmean(successes[suite]), default="")


def _select_episodes(records: list[EpisodeRecord], count: int) -> list[EpisodeRecord]:
    """Spread across the tasks. A run with too few is extended with the episodes that would have followed."""
    selected = sorted((record for record in records if record.suite), key=lambda record: record.episode)[:count]
    while 0 < len(selected) < count:
        last = selected[-1]
        suite = load_suite(last.suite).for_task(last.task)
        if last.episode + 1 >= suite.max_episodes:
            break
        seed = last.seed + 1 if suite.seed_per_episode else last.seed
        selected.append(last.model_copy(update={"episode": last.episode + 1, "seed": seed}))
    return selected

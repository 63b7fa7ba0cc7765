"""Paired comparison of two runs, episode by episode."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vla_core.status import Refused
from vla_eval.paired_counts import PairedCounts
from vla_eval.scoring import read_run, unblinded
from vla_eval.trials.blinding import compared_policies, require_one_policy
from vla_eval.trials.results import paired_trials
from vla_runs.bag_reader import open_bag
from vla_runs.episode_ids import suite_in_id, without_seed
from vla_runs.manifest import Manifest
from vla_runs.run_folder import EpisodeRecord, RunFolder

SAME_POSE_TOLERANCE = 1e-4  # m, and in a quaternion's components; LIBERO's seed moves fixtures by millimetres
SIGNIFICANCE = 0.05

TaskKey = tuple[str, int, str]  # the suite, the index, and the instruction or the category


@dataclass(frozen=True)
class Comparison:
    """The paired counts of two runs, overall and by task."""

    overall: PairedCounts
    tasks: dict[TaskKey, PairedCounts]
    left_out: Counter[str]  # episodes that could not be paired, by reason
    errors: Counter[TaskKey]  # pairs in which either episode ended in error, by task
    best_for_a: PairedCounts  # with A's errors as successes, and B's as failures
    best_for_b: PairedCounts

    @property
    def better(self) -> str | None:
        """The run that is better however the errors would have ended."""
        if self.best_for_b.difference < 0 and self.best_for_b.p_value < SIGNIFICANCE:
            return "A"
        if self.best_for_a.difference > 0 and self.best_for_a.p_value < SIGNIFICANCE:
            return "B"
        return None


def compare(a: RunFolder, b: RunFolder) -> Comparison:
    require_one_policy(a)
    require_one_policy(b)
    records_a = read_run(a)
    records_b = read_run(b)
    # Runs of one seed each are paired whatever it is: their scenes show whether the seed mattered.
    by_seed = any(len(part.seeds) > 1 for run in (a, b) for part in _suite_manifests(run))
    episodes_a = {_pairing_key(record, by_seed): record for record in records_a}
    episodes_b = {_pairing_key(record, by_seed): record for record in records_b}
    left_out = Counter({"ran in only one": len(episodes_a.keys() ^ episodes_b.keys())})
    pairs = []
    for key in sorted(episodes_a.keys() & episodes_b.keys()):
        first = episodes_a[key]
        second = episodes_b[key]
        if reason := _why_unpaired(a, first, b, second):
            left_out[reason] += 1
        else:
            pairs.append((first, second))
    return compare_pairs(pairs, left_out)


def compare_trials(run: RunFolder) -> Comparison:
    """Of the two policies of one run of trials."""
    if not compared_policies(run.manifest()):
        raise Refused(f"{run.path} does not hold trials of two policies. Name a second run to compare it with.")
    records = unblinded(run, read_run(run))
    pairs = paired_trials(run, records)
    return compare_pairs(pairs, Counter({"ran with only one policy": len(records) - 2 * len(pairs)}))


def compare_pairs(
    pairs: Iterable[tuple[EpisodeRecord, EpisodeRecord]], left_out: Counter[str] | None = None
) -> Comparison:
    """Each pair is an episode of A and one of B, from the same start. `left_out` counts those that had no pair."""
    left_out = Counter(left_out)
    outcomes_by_task = defaultdict(list)
    errors = Counter[TaskKey]()
    best_for_a = []
    best_for_b = []
    for first, second in pairs:
        if "error" in (first.outcome, second.outcome):
            left_out["ended in error"] += 1
            errors[_task_key(second if first.outcome == "error" else first)] += 1
            best_for_a.append((first.outcome != "failure", second.outcome == "success"))
            best_for_b.append((first.outcome == "success", second.outcome != "failure"))
        else:
            outcomes_by_task[_task_key(first)].append((first.outcome == "success", second.outcome == "success"))
    left_out = +left_out  # without the reasons whose count is 0
    if not outcomes_by_task:
        reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
        raise Refused(f"No episodes can be paired: {reasons}. Run both with the same suite and --seed.")
    outcomes = [pair for each in outcomes_by_task.values() for pair in each]
    return Comparison(
        overall=PairedCounts.of(outcomes),
        tasks={task: PairedCounts.of(outcomes_by_task[task]) for task in sorted({*outcomes_by_task, *errors})},
        left_out=left_out,
        errors=errors,
        best_for_a=PairedCounts.of(outcomes + best_for_a),
        best_for_b=PairedCounts.of(outcomes + best_for_b),
    )


def _suite_manifests(run: RunFolder) -> Iterable[Manifest]:
    manifest = run.manifest()
    return manifest.by_suite.values() if manifest else ()


def _pairing_key(record: EpisodeRecord, by_seed: bool) -> tuple[str, int]:
    return without_seed(record.id), record.seed if by_seed else 0


def _why_unpaired(a: RunFolder, first: EpisodeRecord, b: RunFolder, second: EpisodeRecord) -> str:
    if "error" in (first.outcome, second.outcome):  # the pair widens the range of the difference
        return ""
    if first.judge != second.judge or (first.judge != "simulator" and first.instruction != second.instruction):
        return "had different goals"
    if first.suite.endswith(":live"):
        return "began in unknown scenes"
    is_laid_out_by_hand = first.judge == "person" or all(map(_is_on_real_arm, (a, b)))
    return "" if is_laid_out_by_hand or _same_scene(a, first, b, second) else "began in different scenes"


def _is_on_real_arm(run: RunFolder) -> bool:
    return any(part.settings.get("robot") == "piper" for part in _suite_manifests(run))


def _task_key(record: EpisodeRecord) -> TaskKey:
    """A suite with categories is compared by those."""
    suite = suite_in_id(record.suite)
    if record.question or record.category:
        return suite, 0, record.question.category if record.question else record.category
    return suite, record.task, record.instruction


def _same_scene(a: RunFolder, first: EpisodeRecord, b: RunFolder, second: EpisodeRecord) -> bool:
    if first.question and second.question:
        return first.question.scene == second.question.scene
    state_a = _initial_state(a, first)
    state_b = _initial_state(b, second)
    return state_a.keys() == state_b.keys() and all(
        np.allclose(state_a[name], state_b[name], rtol=0, atol=SAME_POSE_TOLERANCE) for name in state_a
    )


def _initial_state(run: RunFolder, record: EpisodeRecord) -> dict[str, list[float]]:
    """The initial pose of each object by its name, and of the tool under the empty name."""
    with open_bag(run.bag(record.id)) as bag:
        scene = bag.first("/scene")
        objects = scene.objects if scene else ()
        state = {item.name: _pose_values(item.pose) for item in objects}
        state[""] = _pose_values(bag.first("/observation").tool_pose)
    if not any(item.movable for item in objects):  # the benchmark reports no poses, so the seed identifies the scene
        state.setdefault("seed", [record.seed])
    return state


def _pose_values(pose: Any) -> list[float]:
    position, orientation = pose.position, pose.orientation
    return [position.x, position.y, position.z, orientation.x, orientation.y, orientation.z, orientation.w]

"""Paired comparison of two runs, episode by episode."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
from scipy.stats import binomtest, norm

from vla_core.status import Refused
from vla_eval.scoring import read_run
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import EpisodeRecord, RunFolder

SAME_POSE_TOLERANCE = 1e-4  # m, and in a quaternion's components; LIBERO's seed moves fixtures by millimetres
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class PairedCounts:
    """The 2x2 table of episode pairs, by which of the runs A and B succeeded."""

    both: int
    only_a: int
    only_b: int
    neither: int

    @classmethod
    def of(cls, pairs: list[tuple[bool, bool]]) -> "PairedCounts":
        counts = Counter(pairs)
        return cls(counts[True, True], counts[True, False], counts[False, True], counts[False, False])

    @property
    def pairs(self) -> int:
        return self.both + self.only_a + self.only_b + self.neither

    @property
    def difference(self) -> float:
        """B's success rate less A's."""
        return (self.only_b - self.only_a) / self.pairs

    @property
    def ci95(self) -> tuple[float, float]:
        """Agresti and Min's interval for paired proportions, which adds half a pair to each cell."""
        a = self.only_a + 0.5
        b = self.only_b + 0.5
        n = self.pairs + 2
        centre = (b - a) / n
        half_width = float(norm.ppf(0.975)) * sqrt(a + b - (b - a) ** 2 / n) / n
        return max(-1.0, centre - half_width), min(1.0, centre + half_width)

    @property
    def p_value(self) -> float:
        """McNemar's exact test, two-sided."""
        discordant = self.only_a + self.only_b
        return float(binomtest(self.only_b, discordant).pvalue) if discordant else 1.0


@dataclass(frozen=True)
class Comparison:
    """The paired counts of two runs, overall and by task."""

    overall: PairedCounts
    tasks: dict[tuple[int, str], PairedCounts]
    left_out: Counter[str]  # episodes that could not be paired, by reason
    errors: Counter[tuple[int, str]]  # pairs in which either episode ended in error, by task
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
    records_a = {record.id: record for record in read_run(a)}
    records_b = {record.id: record for record in read_run(b)}
    left_out = Counter({"ran in only one": len(records_a.keys() ^ records_b.keys())})
    pairs_by_task = defaultdict(list)
    errors = Counter[tuple[int, str]]()
    best_for_a = []
    best_for_b = []
    for episode_id in sorted(records_a.keys() & records_b.keys()):
        first, second = records_a[episode_id], records_b[episode_id]
        if "error" in (first.outcome, second.outcome):
            left_out["ended in error"] += 1
            errors[_task_key(second if first.outcome == "error" else first)] += 1
            best_for_a.append((first.outcome != "failure", second.outcome == "success"))
            best_for_b.append((first.outcome == "success", second.outcome != "failure"))
        elif first.judge != second.judge or (first.judge != "simulator" and first.instruction != second.instruction):
            left_out["had different goals"] += 1
        elif first.suite.endswith(":live"):
            left_out["began in unknown scenes"] += 1
        elif not _same_scene(a, first, b, second):
            left_out["began in different scenes"] += 1
        else:
            pairs_by_task[_task_key(first)].append((first.outcome == "success", second.outcome == "success"))
    left_out = Counter({reason: count for reason, count in left_out.items() if count})
    if not pairs_by_task:
        reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
        raise Refused(f"No episodes can be paired: {reasons}. Run both with the same suite and --seed.")
    all_pairs = [pair for pairs in pairs_by_task.values() for pair in pairs]
    return Comparison(
        overall=PairedCounts.of(all_pairs),
        tasks={task: PairedCounts.of(pairs_by_task[task]) for task in dict.fromkeys([*pairs_by_task, *errors])},
        left_out=left_out,
        errors=errors,
        best_for_a=PairedCounts.of(all_pairs + best_for_a),
        best_for_b=PairedCounts.of(all_pairs + best_for_b),
    )


def _task_key(record: EpisodeRecord) -> tuple[int, str]:
    return (0, record.question.category) if record.question else (record.task, record.instruction)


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

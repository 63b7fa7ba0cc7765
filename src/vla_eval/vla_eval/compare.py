"""Two runs, episode against episode."""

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

SAME_PLACE = 1e-4  # m; LIBERO's seed moves fixtures by millimetres
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Paired:
    both: int
    only_a: int
    only_b: int
    neither: int

    @classmethod
    def of(cls, pairs: list[tuple[bool, bool]]) -> "Paired":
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
        """Agresti and Min's interval for paired proportions."""
        a, b, n = self.only_a + 0.5, self.only_b + 0.5, self.pairs + 2
        middle, half = (b - a) / n, float(norm.ppf(0.975)) * sqrt(a + b - (b - a) ** 2 / n) / n
        return max(-1.0, middle - half), min(1.0, middle + half)

    @property
    def p_value(self) -> float:
        """McNemar's exact test, two-sided."""
        discordant = self.only_a + self.only_b
        return float(binomtest(self.only_b, discordant).pvalue) if discordant else 1.0


@dataclass(frozen=True)
class Comparison:
    overall: Paired
    tasks: dict[tuple[int, str], Paired]
    left_out: Counter[str]
    errors: Counter[tuple[int, str]]  # pairs with one, by task
    best_for_a: Paired  # with A's errors as successes, and B's as failures
    best_for_b: Paired

    @property
    def better(self) -> str | None:
        """The run that is better however the errors would have ended."""
        if self.best_for_b.difference < 0 and self.best_for_b.p_value < SIGNIFICANCE:
            return "A"
        if self.best_for_a.difference > 0 and self.best_for_a.p_value < SIGNIFICANCE:
            return "B"
        return None


def compare(a: RunFolder, b: RunFolder) -> Comparison:
    ours, theirs = ({record.id: record for record in read_run(run)} for run in (a, b))
    left_out = Counter({"ran in only one": len(ours.keys() ^ theirs.keys())})
    tasks = defaultdict(list)
    errors = Counter[tuple[int, str]]()
    best_for_a, best_for_b = [], []
    for name in sorted(ours.keys() & theirs.keys()):
        first, second = ours[name], theirs[name]
        if "error" in (first.outcome, second.outcome):
            left_out["ended in error"] += 1
            errors[_group(second if first.outcome == "error" else first)] += 1
            best_for_a.append((first.outcome != "failure", second.outcome == "success"))
            best_for_b.append((first.outcome == "success", second.outcome != "failure"))
        elif first.judge != second.judge or (first.judge != "simulator" and first.instruction != second.instruction):
            left_out["had different goals"] += 1
        elif first.suite.endswith(":live"):
            left_out["began in unknown scenes"] += 1
        elif not _same_scene(a, first, b, second):
            left_out["began in different scenes"] += 1
        else:
            tasks[_group(first)].append((first.outcome == "success", second.outcome == "success"))
    if not tasks:
        why = ", ".join(f"{count} {reason}" for reason, count in (+left_out).items())
        raise Refused(f"No episodes can be paired: {why}. Run both with the same suite and --seed.")
    everything = [pair for pairs in tasks.values() for pair in pairs]
    return Comparison(
        overall=Paired.of(everything),
        tasks={task: Paired.of(tasks[task]) for task in dict.fromkeys([*tasks, *errors])},
        left_out=+left_out,
        errors=errors,
        best_for_a=Paired.of(everything + best_for_a),
        best_for_b=Paired.of(everything + best_for_b),
    )


def _group(record: EpisodeRecord) -> tuple[int, str]:
    return (0, record.question.category) if record.question else (record.task, record.instruction)


def _same_scene(a: RunFolder, first: EpisodeRecord, b: RunFolder, second: EpisodeRecord) -> bool:
    if first.question and second.question:
        return first.question.scene == second.question.scene
    return _same_start(_start(a, first), _start(b, second))


def _start(run: RunFolder, record: EpisodeRecord) -> dict[str, Any]:
    with open_bag(run.bag(record.id)) as bag:
        scene = bag.first("/scene")
        objects = scene.objects if scene else ()
        poses = {item.name: item.pose for item in objects}
        poses[""] = bag.first("/observation").tool_pose
    # Where the benchmark tells no poses, only the seed says whether two scenes are the same.
    return ({} if any(item.movable for item in objects) else {"seed": [record.seed] * 7}) | {
        name: [*(getattr(pose.position, axis) for axis in "xyz"), *(getattr(pose.orientation, axis) for axis in "xyzw")]
        for name, pose in poses.items()
    }


def _same_start(a: dict[str, Any], b: dict[str, Any]) -> bool:
    return a.keys() == b.keys() and np.allclose(
        [a[name] for name in a], [b[name] for name in a], rtol=0, atol=SAME_PLACE
    )

"""A table's cell: the score of some episodes, with its interval and its spread over seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from vla_eval.metrics import mean_of_rates, range_with_errors, wilson_interval
from vla_eval.questions.metrics import student_interval

PERCENT = 100.0
SUCCESS_RATE = "success_rate"
MARKED_METRICS = ("llm_match", "eac")  # of answers in free text, from 0 to 100


@dataclass(frozen=True)
class Score:
    """In percent. `mean` and `ci95` are None if no episode was judged."""

    mean: float | None
    ci95: Sequence[float] | None
    by_seed: Mapping[int, float]
    judged: int
    errors: int
    error_range: Sequence[float] | None  # the mean if every error had scored nothing, and if each had scored all
    not_run: int

    @property
    def seed_sd(self) -> float | None:
        return stdev(self.by_seed.values()) if len(self.by_seed) > 1 else None

    @classmethod
    def of(cls, values_by_seed: Mapping[int, Sequence[float]], metric: str, errors: int, not_run: int) -> "Score":
        values = [value for each in values_by_seed.values() for value in each]
        return cls(
            mean=fmean(values) if values else None,
            ci95=_interval(values, metric) if values else None,
            by_seed={seed: fmean(each) for seed, each in values_by_seed.items() if each},
            judged=len(values),
            errors=errors,
            error_range=range_with_errors(sum(values), len(values), errors, PERCENT) if errors else None,
            not_run=not_run,
        )


def _interval(values: list[float], metric: str) -> list[float]:
    if metric != SUCCESS_RATE:
        return student_interval(values)
    return [PERCENT * bound for bound in wilson_interval(values.count(PERCENT), len(values)) or ()]


def mean_of_scores(scores: Sequence[Score]) -> Score | None:
    """Each counts the same, as papers average suites. None if one of them has no score."""
    means = [score.mean for score in scores if score.mean is not None]
    if len(means) < len(scores):
        return None
    mean, ci95 = mean_of_rates(means, [score.ci95 for score in scores if score.ci95])
    have_same_seeds = all(score.by_seed.keys() == scores[0].by_seed.keys() for score in scores)
    seeds = scores[0].by_seed if have_same_seeds else {}
    errors = sum(score.errors for score in scores)
    ranges = [score.error_range or (each, each) for score, each in zip(scores, means, strict=True)]
    return Score(
        mean=mean,
        ci95=ci95,
        by_seed={seed: fmean(score.by_seed[seed] for score in scores) for seed in seeds},
        judged=sum(score.judged for score in scores),
        errors=errors,
        error_range=[fmean(bounds) for bounds in zip(*ranges, strict=True)] if errors else None,
        not_run=sum(score.not_run for score in scores),
    )

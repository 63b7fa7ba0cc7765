"""The statistics of paired outcomes."""

from collections import Counter
from dataclasses import dataclass
from math import sqrt

from scipy.special import bdtr

from vla_eval.metrics import Z95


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
        half_width = Z95 * sqrt(a + b - (b - a) ** 2 / n) / n
        return max(-1.0, centre - half_width), min(1.0, centre + half_width)

    @property
    def p_value(self) -> float:
        """McNemar's exact test, two-sided."""
        discordant = self.only_a + self.only_b
        return min(1.0, 2 * float(bdtr(min(self.only_a, self.only_b), discordant, 0.5)))

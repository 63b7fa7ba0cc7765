"""Where the cubes start."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

Spots = tuple[tuple[float, float], ...]  # x and z of each cube

KINDS = ("public", "held_out", "random")
HELD_OUT: tuple[Spots, ...] = (
    ((0.18, -0.22), (0.34, 0.02), (0.12, 0.18)),
    ((0.22, 0.26), (0.08, -0.10), (0.36, -0.22)),
    ((0.10, -0.26), (0.28, 0.14), (0.38, -0.06)),
    ((0.16, 0.08), (0.06, 0.24), (0.32, -0.18)),
    ((0.40, 0.10), (0.14, -0.14), (0.24, 0.22)),
    ((0.08, 0.02), (0.30, -0.24), (0.20, 0.16)),
    ((0.36, 0.20), (0.18, -0.04), (0.12, -0.20)),
    ((0.26, -0.28), (0.06, -0.16), (0.34, 0.12)),
)
JITTER = 0.008
REGION = ((0.06, -0.28), (0.40, 0.26))
APART = 0.06  # along one axis at least, so that random cubes do not touch


@dataclass(frozen=True)
class CubeLayout:
    spots: Spots
    kind: str = "custom"
    name: str = "custom"
    seed: int = 0

    def described(self) -> dict[str, str | int]:
        return {"set": self.kind, "id": self.name, "seed": self.seed}


PUBLIC = CubeLayout(((0.26, -0.16), (0.36, 0.0), (0.28, 0.16)), "public", "public.canonical")


def layout_of(kind: str, seed: int) -> CubeLayout:
    if kind not in KINDS:
        raise ValueError(f"A layout is {', '.join(KINDS)}, not {kind!r}.")
    return PUBLIC if kind == "public" else held_out(seed) if kind == "held_out" else _random(seed)


def held_out(seed: int) -> CubeLayout:
    """As the contest draws them: the seed's lowest bits choose one of eight, and others move each cube."""
    number = seed % len(HELD_OUT)
    spots = tuple(
        (x + JITTER * ((seed >> 3 * cube & 7) - 3), z + JITTER * ((seed >> 5 * cube + 2 & 7) - 3))
        for cube, (x, z) in enumerate(HELD_OUT[number])
    )
    return CubeLayout(spots, "held_out", f"held_out.layout-{number}", seed)


def _random(seed: int) -> CubeLayout:
    random = np.random.default_rng(seed)
    while True:
        spots = random.uniform(*REGION, (3, 2))
        if all(np.abs(one - other).max() >= APART for one, other in combinations(spots, 2)):
            return CubeLayout(tuple((x, z) for x, z in spots.tolist()), "random", "random", seed)

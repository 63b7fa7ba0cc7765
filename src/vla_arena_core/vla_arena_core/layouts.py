"""Cube layouts: where the cubes start."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

CubePositions = tuple[tuple[float, float], ...]  # x and z of each cube

LAYOUT_KINDS = ("public", "held_out", "random")
HELD_OUT_POSITIONS: tuple[CubePositions, ...] = (
    ((0.18, -0.22), (0.34, 0.02), (0.12, 0.18)),
    ((0.22, 0.26), (0.08, -0.10), (0.36, -0.22)),
    ((0.10, -0.26), (0.28, 0.14), (0.38, -0.06)),
    ((0.16, 0.08), (0.06, 0.24), (0.32, -0.18)),
    ((0.40, 0.10), (0.14, -0.14), (0.24, 0.22)),
    ((0.08, 0.02), (0.30, -0.24), (0.20, 0.16)),
    ((0.36, 0.20), (0.18, -0.04), (0.12, -0.20)),
    ((0.26, -0.28), (0.06, -0.16), (0.34, 0.12)),
)
JITTER_STEP_M = 0.008
RANDOM_REGION_M = ((0.06, -0.28), (0.40, 0.26))  # the lower and upper x and z
MIN_CUBE_SPACING_M = 0.06  # along one axis at least, so that random cubes do not touch


@dataclass(frozen=True)
class CubeLayout:
    """The cubes' start positions, with the set, name and seed that they came from."""

    positions: CubePositions
    kind: str = "custom"
    name: str = "custom"
    seed: int = 0

    def to_message(self) -> dict[str, str | int]:
        return {"set": self.kind, "id": self.name, "seed": self.seed}


PUBLIC_LAYOUT = CubeLayout(((0.26, -0.16), (0.36, 0.0), (0.28, 0.16)), "public", "public.canonical")


def layout_of(kind: str, seed: int) -> CubeLayout:
    if kind not in LAYOUT_KINDS:
        raise ValueError(f"A layout is {', '.join(LAYOUT_KINDS)}, not {kind!r}.")
    if kind == "public":
        return PUBLIC_LAYOUT
    return held_out(seed) if kind == "held_out" else _random_layout(seed)


def held_out(seed: int) -> CubeLayout:
    """A layout as the contest draws it: the seed's lowest bits choose one of eight, and others jitter each cube."""
    number = seed % len(HELD_OUT_POSITIONS)
    positions = tuple(
        (x + _jitter(seed, first_bit=3 * cube), z + _jitter(seed, first_bit=5 * cube + 2))
        for cube, (x, z) in enumerate(HELD_OUT_POSITIONS[number])
    )
    return CubeLayout(positions, "held_out", f"held_out.layout-{number}", seed)


def _jitter(seed: int, first_bit: int) -> float:
    """From -3 to 4 steps, by three bits of the seed."""
    bits = (seed >> first_bit) & 0b111
    return JITTER_STEP_M * (bits - 3)


def _random_layout(seed: int) -> CubeLayout:
    rng = np.random.default_rng(seed)
    while True:
        positions = rng.uniform(*RANDOM_REGION_M, (3, 2))
        if all(np.abs(one - other).max() >= MIN_CUBE_SPACING_M for one, other in combinations(positions, 2)):
            return CubeLayout(tuple((x, z) for x, z in positions.tolist()), "random", "random", seed)

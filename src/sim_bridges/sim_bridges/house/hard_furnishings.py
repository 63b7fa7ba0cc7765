"""The further models of the harder houses. No kind was kept or dropped for how well a model recognises it."""

from itertools import product

import numpy as np

from sim_bridges.house.furnishings import FURNITURE, MOVABLE
from sim_bridges.house.primitives import (
    BLACK,
    COLOURS,
    SIDES,
    STEEL,
    WHITE,
    WOOD,
    GeomAttributes,
    arc,
    ball,
    box,
    disc,
    rod,
    taper,
)

FLOOR_OBJECTS: dict[str, list[GeomAttributes]] = {
    "fire extinguisher": [
        rod((0, 0, 0.12), (0, 0, 0.55), 0.11),
        disc((0, 0, 0), (0, 0, 0.12), 0.11),
        disc((0, 0, 0.3), (0, 0, 0.42), 0.112, WHITE),
        disc((0, 0, 0.64), (0, 0, 0.74), 0.028, STEEL),
        rod((0, 0, 0.74), (0.15, 0, 0.8), 0.013, BLACK),
        rod((0, 0, 0.71), (0.15, 0, 0.7), 0.013, BLACK),
        rod((0, 0, 0.7), (-0.15, 0, 0.66), 0.016, BLACK),
        rod((-0.15, 0, 0.66), (-0.16, 0, 0.28), 0.02, BLACK),
    ],
    "watering can": [
        taper((0, 0.17), (0.38, 0.15)),
        disc((0, 0, 0.37), (0, 0, 0.384), 0.09, BLACK),
        rod((0.14, 0, 0.08), (0.42, 0, 0.44), 0.025),
        disc((0.42, 0, 0.44), (0.45, 0, 0.475), 0.065, STEEL),
        *arc(-0.17, 0.25, 0.15, 0.016, None),
    ],
    "broom": [
        rod((0, 0.05, 0.3), (0, -0.1, 1.45), 0.018),
        box((0, 0.05, 0.27), (0.17, 0.035, 0.04)),
        *(rod((0.8 * x, 0.05, 0.24), (1.2 * x, 0.06, 0.02), 0.017) for x in np.linspace(-0.18, 0.18, 13)),
    ],
    "skateboard": [
        box((0, 0, 0.11), (0.33, 0.11, 0.008)),
        *(ball((0.34 * side, 0, 0.115), (0.13, 0.11, 0.012)) for side in SIDES),
        *(rod((0.26 * side, -0.1, 0.045), (0.26 * side, 0.1, 0.045), 0.012, STEEL) for side in SIDES),
        *(box((0.26 * side, 0, 0.08), (0.02, 0.025, 0.03), STEEL) for side in SIDES),
        *(
            disc((0.26 * x, 0.09 * y, 0.042), (0.26 * x, 0.135 * y, 0.042), 0.042, WHITE)
            for x, y in product(SIDES, SIDES)
        ),
    ],
    "drum": [
        disc((0, 0, 0), (0, 0, 0.42), 0.27),
        *(disc((0, 0, z), (0, 0, z + 0.03), 0.285, STEEL) for z in (0, 0.4)),
        disc((0, 0, 0.42), (0, 0, 0.434), 0.262, WHITE),
        *(
            rod((0.28 * np.cos(a), 0.28 * np.sin(a), 0.03), (0.28 * np.cos(a), 0.28 * np.sin(a), 0.4), 0.01, STEEL)
            for a in np.linspace(0, 2 * np.pi, 10, endpoint=False)
        ),
        *(rod((0.25 * side, 0.12, 0.45), (-0.1 * side, -0.1, 0.46), 0.011, WOOD) for side in SIDES),
    ],
    "fan": [
        taper((0, 0.2), (0.05, 0.16)),
        rod((0, -0.04, 0), (0, -0.04, 0.95), 0.022),
        rod((0, -0.1, 0.95), (0, 0.02, 0.95), 0.055),
        *arc(0, 0.95, 0.29, 0.011, None),
        *(ball((0.14 * side, 0.02, 0.95), (0.12, 0.008, 0.065)) for side in SIDES),
        *(ball((0, 0.02, 0.95 + 0.14 * side), (0.065, 0.008, 0.12)) for side in SIDES),
        *(
            rod((0, 0.07, 0.95), (0.29 * np.cos(a), 0, 0.95 + 0.29 * np.sin(a)), 0.003, STEEL)
            for a in np.linspace(0, 2 * np.pi, 16, endpoint=False)
        ),
    ],
    "barrel": [
        taper((0, 0.23), (0.2, 0.28), (0.4, 0.3), (0.6, 0.28), (0.8, 0.23)),
        *(
            disc((0, 0, z), (0, 0, z + 0.035), radius, BLACK)
            for z, radius in ((0.06, 0.256), (0.24, 0.293), (0.53, 0.293), (0.71, 0.256))
        ),
    ],
    "scooter": [
        box((-0.03, 0, 0.09), (0.27, 0.06, 0.015)),
        *(disc((0.36 * side, -0.02, 0.09), (0.36 * side, 0.02, 0.09), 0.09, BLACK) for side in SIDES),
        rod((0.22, 0, 0.1), (0.33, 0, 0.26), 0.022),
        rod((0.36, 0, 0.1), (0.27, 0, 0.92), 0.02),
        rod((0.27, -0.2, 0.92), (0.27, 0.2, 0.92), 0.018, BLACK),
    ],
    "wheelbarrow": [
        box((0, 0, 0.36), (0.3, 0.22, 0.015)),
        *(box((0, 0.23 * side, 0.47), (0.32, 0.012, 0.12)) for side in SIDES),
        *(box((0.31 * side, 0, 0.47), (0.012, 0.23, 0.12)) for side in SIDES),
        disc((0.45, -0.04, 0.17), (0.45, 0.04, 0.17), 0.17, BLACK),
        *(rod((0.45, 0.06 * side, 0.17), (-0.68, 0.24 * side, 0.5), 0.018, STEEL) for side in SIDES),
        *(rod((-0.22, 0.17 * side, 0.36), (-0.27, 0.19 * side, 0.02), 0.016, STEEL) for side in SIDES),
    ],
    "bowling pin": [
        taper((0, 0.05), (0.1, 0.09), (0.22, 0.105), (0.34, 0.075), (0.44, 0.04)),
        disc((0, 0, 0.42), (0, 0, 0.52), 0.04),
        *(disc((0, 0, z), (0, 0, z + 0.02), 0.044, WHITE) for z in (0.43, 0.47)),
        ball((0, 0, 0.57), (0.058, 0.058, 0.08)),
    ],
    **{name: MOVABLE[name] for name in ("suitcase", "bucket", "traffic cone")},
}
# These may also stand on furniture.
SMALL_OBJECTS: dict[str, list[GeomAttributes]] = {
    "teapot": [
        ball((0, 0, 0.12), (0.15, 0.15, 0.12)),
        disc((0, 0, 0), (0, 0, 0.03), 0.09),
        ball((0, 0, 0.235), (0.07, 0.07, 0.025)),
        ball((0, 0, 0.27), 0.02),
        rod((0.12, 0, 0.09), (0.24, 0, 0.22), 0.02),
        *arc(-0.17, 0.13, 0.07, 0.012, None),
    ],
    "backpack": [
        box((0, 0, 0.15), (0.15, 0.08, 0.15)),
        ball((0, 0, 0.29), (0.152, 0.085, 0.16)),
        box((0, 0.1, 0.12), (0.11, 0.03, 0.085)),
        rod((-0.1, 0.132, 0.17), (0.1, 0.132, 0.17), 0.005, BLACK),
        *arc(0, 0.44, 0.045, 0.008, BLACK, 0.5),
        *(rod((0.08 * side, -0.08, 0.38), (0.17 * side, -0.12, 0.05), 0.014, BLACK) for side in SIDES),
    ],
    "hat": [
        disc((0, 0, 0), (0, 0, 0.014), 0.21),
        taper((0, 0.115), (0.2, 0.125)),
        disc((0, 0, 0.014), (0, 0, 0.06), 0.122, BLACK),
    ],
    "toolbox": [
        box((0, 0, 0.1), (0.23, 0.1, 0.1)),
        box((0, 0, 0.15), (0.232, 0.102, 0.004), BLACK),
        *(box((0.13 * side, 0.102, 0.145), (0.018, 0.005, 0.028), STEEL) for side in SIDES),
        *arc(0, 0.19, 0.075, 0.011, BLACK, 0.5),
    ],
    "dumbbell": [
        rod((-0.18, 0, 0.09), (0.18, 0, 0.09), 0.018, STEEL),
        *(disc((0.09 * side, 0, 0.09), (0.14 * side, 0, 0.09), 0.09) for side in SIDES),
        *(disc((0.14 * side, 0, 0.09), (0.18 * side, 0, 0.09), 0.07) for side in SIDES),
    ],
    "rubber duck": [
        ball((0, 0, 0.1), (0.17, 0.12, 0.1)),
        ball((0.08, 0, 0.24), 0.08),
        ball((0.17, 0, 0.225), (0.05, 0.04, 0.016), COLOURS["orange"]),
        ball((-0.16, 0, 0.16), (0.045, 0.04, 0.05)),
        *(ball((0.125, 0.056 * side, 0.265), 0.013, BLACK) for side in SIDES),
    ],
}
FOOD_COLOURS = (COLOURS["red"], COLOURS["green"], COLOURS["yellow"])
# For each kind, its two states with their models.
STATES: dict[str, dict[str, list[GeomAttributes]]] = {
    "television": {
        "off": FURNITURE["television"],
        "on": [
            *FURNITURE["television"],
            box((0, 0.024, 0.98), (0.57, 0.003, 0.21), (0.45, 0.75, 1.0)),
            box((0, 0.024, 0.66), (0.57, 0.003, 0.11), (0.25, 0.8, 0.25)),
            disc((0.3, 0.02, 1.05), (0.3, 0.03, 1.05), 0.08, COLOURS["yellow"]),
        ],
    },
    "refrigerator": {
        "closed": FURNITURE["refrigerator"],
        "open": [
            box((0, -0.3, 0.9), (0.36, 0.03, 0.9), WHITE),
            *(box((0.34 * side, 0, 0.9), (0.02, 0.33, 0.9), WHITE) for side in SIDES),
            *(box((0, 0, z), (0.34, 0.31, 0.015), WHITE) for z in np.linspace(0.02, 1.78, 5)),
            *(
                disc((x, 0.15, z), (x, 0.15, z + 0.22), 0.055, FOOD_COLOURS[(row + column) % 3])
                for (row, z), (column, x) in product(enumerate((0.47, 0.91, 1.35)), enumerate((-0.2, 0, 0.2)))
            ),
            box((-0.36, 0.64, 0.9), (0.025, 0.31, 0.9), WHITE),
        ],
    },
    "wardrobe": {
        "closed": FURNITURE["wardrobe"],
        "open": [
            box((0, -0.26, 0.95), (0.55, 0.02, 0.95), WOOD),
            *(box((0, 0, z), (0.55, 0.28, 0.03), WOOD) for z in (0.03, 1.87)),
            *(box((0.54 * side, 0.25, 0.95), (0.015, 0.53, 0.95), WOOD) for side in SIDES),
            rod((-0.53, 0, 1.7), (0.53, 0, 1.7), 0.012, STEEL),
            *(box((0.16 * index - 0.4, 0, 1.2), (0.035, 0.2, 0.46), rgb) for index, rgb in enumerate(COLOURS.values())),
        ],
    },
    "chair": {
        "upright": MOVABLE["chair"],
        "knocked over": [
            box((0, 0, 0.23), (0.025, 0.23, 0.23)),
            *(box((0.23, 0.2 * y, 0.23 + 0.2 * z), (0.225, 0.022, 0.022)) for y, z in product(SIDES, SIDES)),
            *(box((-0.26, 0.2 * side, 0.03), (0.26, 0.022, 0.022)) for side in SIDES),
            *(box((x, 0, 0.03), (0.05, 0.2, 0.012)) for x in (-0.26, -0.45)),
        ],
    },
}
# The middle of the free top of each: how far forward of its origin, and how high, in metres.
SUPPORT_SPOTS = {"table": (0.1, 0.765), "bed": (0.45, 0.555), "sofa": (0.15, 0.47)}

"""Furnishings: the models of what stands in a house.

Each has its back to -y and stands on z = 0. A part without a colour takes that of its item.
"""

from itertools import pairwise, product

import numpy as np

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
    legs,
    rod,
    taper,
)

FURNITURE: dict[str, list[GeomAttributes]] = {
    "bed": [
        box((0, 0, 0.2), (0.75, 1.0, 0.12), WOOD),
        box((0, -0.98, 0.55), (0.78, 0.04, 0.55), WOOD),
        box((0, 0, 0.42), (0.72, 0.95, 0.11), WHITE),
        box((0, 0.3, 0.42), (0.76, 0.68, 0.135)),
        *(ball((0.36 * side, -0.68, 0.58), (0.32, 0.2, 0.1), WHITE) for side in SIDES),
    ],
    "wardrobe": [
        box((0, 0, 0.95), (0.55, 0.28, 0.95), WOOD),
        box((0, 0.28, 0.95), (0.006, 0.004, 0.9), BLACK),
        *(rod((0.06 * side, 0.31, 0.9), (0.06 * side, 0.31, 1.15), 0.012, STEEL) for side in SIDES),
    ],
    "toilet": [
        taper((0, 0.17), (0.2, 0.14), rgb=WHITE),
        ball((0, 0.08, 0.34), (0.21, 0.29, 0.16), WHITE),
        ball((0, 0.09, 0.45), (0.23, 0.3, 0.035), WHITE),
        ball((0, 0.11, 0.47), (0.14, 0.19, 0.034), STEEL),
        box((0, -0.26, 0.62), (0.22, 0.09, 0.22), WHITE),
        box((0, -0.26, 0.85), (0.235, 0.1, 0.015), WHITE),
    ],
    "bathtub": [
        *(box((0, 0.33 * side, 0.28), (0.82, 0.05, 0.28), WHITE) for side in SIDES),
        *(box((0.77 * side, 0, 0.28), (0.05, 0.38, 0.28), WHITE) for side in SIDES),
        box((0, 0, 0.2), (0.75, 0.3, 0.2), (0.6, 0.82, 0.92)),
        rod((0, -0.33, 0.55), (0, -0.33, 0.78), 0.02, STEEL),
        rod((0, -0.33, 0.78), (0, -0.15, 0.76), 0.02, STEEL),
    ],
    "refrigerator": [
        box((0, 0, 0.9), (0.36, 0.33, 0.9), WHITE),
        box((0, 0.33, 1.2), (0.36, 0.003, 0.008), BLACK),
        *(rod((0.28, 0.37, low), (0.28, 0.37, low + 0.35), 0.015, STEEL) for low in (0.75, 1.28)),
    ],
    "stove": [
        box((0, 0, 0.44), (0.95, 0.3, 0.44), WOOD),
        box((0, 0.01, 0.455), (0.33, 0.31, 0.455), STEEL),
        box((0, 0.32, 0.42), (0.25, 0.004, 0.2), BLACK),
        rod((-0.25, 0.35, 0.68), (0.25, 0.35, 0.68), 0.012, WHITE),
        *(disc((x, 0.32, 0.81), (x, 0.35, 0.81), 0.025, BLACK) for x in (-0.21, -0.07, 0.07, 0.21)),
        *(disc((x, y, 0.9), (x, y, 0.925), 0.1, BLACK) for x, y in product((-0.16, 0.16), (-0.14, 0.14))),
    ],
    "sofa": [
        box((0, 0, 0.2), (0.95, 0.4, 0.13)),
        box((0, -0.32, 0.55), (0.95, 0.1, 0.3)),
        *(rod((0.92 * side, -0.28, 0.52), (0.92 * side, 0.3, 0.52), 0.12) for side in SIDES),
        *(box((0.92 * side, 0, 0.3), (0.1, 0.4, 0.22)) for side in SIDES),
        *(ball((x, 0.08, 0.37), (0.3, 0.38, 0.11)) for x in (-0.54, 0, 0.54)),
        *(ball((x, -0.2, 0.66), (0.29, 0.12, 0.25)) for x in (-0.54, 0, 0.54)),
        *legs(0.9, 0.33, 0.08, 0.03, BLACK),
    ],
    "television": [
        box((0, 0, 0.22), (0.7, 0.2, 0.22), WOOD),
        box((0, 0, 0.47), (0.18, 0.09, 0.04), BLACK),
        box((0, 0, 0.87), (0.6, 0.02, 0.35), BLACK),
        box((0, 0.02, 0.87), (0.57, 0.003, 0.32), (0.12, 0.15, 0.2)),
    ],
    "table": [box((0, 0, 0.74), (0.7, 0.42, 0.025), WOOD), *legs(0.63, 0.35, 0.72, 0.03, WOOD)],
    "bookshelf": [
        box((0, -0.14, 0.85), (0.45, 0.01, 0.85), WOOD),
        *(box((0.45 * side, 0, 0.85), (0.015, 0.15, 0.85), WOOD) for side in SIDES),
        *(box((0, 0, z), (0.45, 0.15, 0.015), WOOD) for z in np.linspace(0.05, 1.7, 5)),
        *(
            box(
                (0.09 * book - 0.36, 0.02, 0.19 + 0.41 * shelf),
                (0.035, 0.1, 0.13),
                [*COLOURS.values()][(book * 5 + shelf) % 6],
            )
            for shelf, book in product(range(4), range(7))
        ),
    ],
}
MOVABLE: dict[str, list[GeomAttributes]] = {
    "chair": [
        box((0, 0, 0.46), (0.23, 0.23, 0.025)),
        *legs(0.2, 0.2, 0.45, 0.022),
        *(box((0.2 * side, -0.2, 0.72), (0.022, 0.022, 0.26)) for side in SIDES),
        *(box((0, -0.2, z), (0.2, 0.012, 0.05)) for z in (0.72, 0.91)),
    ],
    "umbrella": [
        taper((0.85, 0.52), (0.98, 0.44), (1.09, 0.27), (1.15, 0.02)),
        rod((0, 0, 0.1), (0, 0, 1.22), 0.012, BLACK),
        *arc(0.07, 0.1, 0.07, 0.016, BLACK, -0.5),
    ],
    "lamp": [
        taper((0, 0.18), (0.04, 0.16), rgb=BLACK),
        rod((0, 0, 0), (0, 0, 1.1), 0.016, BLACK),
        taper((1.02, 0.28), (1.38, 0.14)),
    ],
    "suitcase": [
        box((0, 0, 0.4), (0.24, 0.12, 0.33)),
        *(rod((x, 0.115, 0.12), (x, 0.115, 0.68), 0.018) for x in (-0.15, -0.05, 0.05, 0.15)),
        *(rod((0.1 * side, -0.06, 0.7), (0.1 * side, -0.06, 1.05), 0.012, STEEL) for side in SIDES),
        rod((-0.1, -0.06, 1.05), (0.1, -0.06, 1.05), 0.02, BLACK),
        *(ball((x, y, 0.035), 0.04, BLACK) for x, y in product((-0.19, 0.19), (-0.08, 0.08))),
    ],
    "bucket": [
        taper((0, 0.17), (0.44, 0.25)),
        disc((0, 0, 0.41), (0, 0, 0.445), 0.265),
        disc((0, 0, 0.44), (0, 0, 0.448), 0.235, (0.2, 0.2, 0.22)),
        *arc(0, 0.42, 0.26, 0.01, STEEL, 0.5),
    ],
    "ball": [ball((0, 0, 0.3), 0.3)],
    "traffic cone": [
        box((0, 0, 0.02), (0.24, 0.24, 0.02)),
        taper((0.03, 0.18), (0.8, 0.03)),
        taper((0.4, 0.112), (0.54, 0.085), rgb=WHITE),
    ],
    "teddy bear": [
        ball((0, 0, 0.26), (0.22, 0.19, 0.26)),
        ball((0, 0.02, 0.63), 0.18),
        ball((0, 0.17, 0.59), (0.08, 0.06, 0.06), (0.95, 0.85, 0.7)),
        ball((0, 0.225, 0.61), 0.022, BLACK),
        *(ball((0.14 * side, 0, 0.79), (0.07, 0.04, 0.07)) for side in SIDES),
        *(ball((0.065 * side, 0.17, 0.69), 0.02, BLACK) for side in SIDES),
        *(rod((0.18 * side, 0.02, 0.42), (0.32 * side, 0.14, 0.3), 0.065) for side in SIDES),
        *(rod((0.12 * side, 0.08, 0.08), (0.22 * side, 0.3, 0.08), 0.085) for side in SIDES),
    ],
    "guitar": [
        disc((0, -0.05, 0.25), (0, 0.05, 0.25), 0.24),
        disc((0, -0.05, 0.52), (0, 0.05, 0.52), 0.18),
        disc((0, 0, 0.46), (0, 0.054, 0.46), 0.06, BLACK),
        box((0, 0.05, 0.22), (0.08, 0.008, 0.018), BLACK),
        box((0, 0.045, 0.85), (0.03, 0.015, 0.31), (0.2, 0.1, 0.05)),
        box((0, 0.04, 1.22), (0.048, 0.014, 0.08), WOOD),
    ],
    "bicycle": [
        *(part for side in SIDES for part in arc(0.5 * side, 0.33, 0.31, 0.022, BLACK)),
        *(
            rod((a[0], 0, a[1]), (b[0], 0, b[1]), 0.03)
            for a, b in pairwise([(-0.2, 0.78), (-0.5, 0.33), (-0.06, 0.3), (-0.2, 0.78), (0.36, 0.8), (-0.06, 0.3)])
        ),
        rod((0.5, 0, 0.33), (0.32, 0, 0.98), 0.028),
        rod((0.32, -0.22, 0.98), (0.32, 0.22, 0.98), 0.016, BLACK),
        ball((-0.22, 0, 0.88), (0.14, 0.07, 0.04), BLACK),
    ],
    "vase": [
        ball((0, 0, 0.3), (0.22, 0.22, 0.3)),
        taper((0, 0.13), (0.1, 0.12)),
        taper((0.55, 0.065), (0.82, 0.115)),
        disc((0, 0, 0.81), (0, 0, 0.824), 0.095, BLACK),
    ],
    "ladder": [
        *(rod((0.22 * side, 0.2, 0.03), (0.22 * side, -0.2, 1.6), 0.032) for side in SIDES),
        *(
            rod((-0.22, 0.2 - t * 0.4, 1.6 * t), (0.22, 0.2 - t * 0.4, 1.6 * t), 0.026)
            for t in np.linspace(0.15, 0.9, 5)
        ),
    ],
    "stool": [
        disc((0, 0, 0.6), (0, 0, 0.67), 0.21),
        *(rod((0.13 * x, 0.13 * y, 0.6), (0.2 * x, 0.2 * y, 0.02), 0.024) for x, y in product(SIDES, repeat=2)),
        *(rod((-0.17, 0.17 * side, 0.25), (0.17, 0.17 * side, 0.25), 0.016) for side in SIDES),
    ],
    "balloon": [
        ball((0, 0, 1.15), (0.21, 0.21, 0.26)),
        taper((0.85, 0.03), (0.9, 0.01)),
        rod((0, 0, 0), (0, 0, 0.9), 0.005, WHITE),
    ],
}
MODELS = FURNITURE | MOVABLE
# Never asked about: OWL-ViT does not know them, even from near.
DISTRACTORS = ("suitcase", "bucket", "traffic cone")
QUESTION_OBJECTS = tuple(name for name in MOVABLE if name not in DISTRACTORS)

"""The map from above, with the path and the frontiers."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from eqa_nodes.mapping.floor_map import FloorMap, corner_of
from vla_core.sites import Pose2D

SHADES = np.array([(120, 124, 130), (245, 245, 240), (30, 30, 36)], np.uint8)  # unknown, free, occupied
FRONTIER, PATH, CITED = (40, 190, 90), (40, 110, 230), (225, 50, 50)
LONG_EDGE = 560


def draw_map(floor: FloorMap, path: Sequence[Pose2D], cited: Sequence[Pose2D]) -> np.ndarray:
    window = floor.window()
    corner, colours = corner_of(window), SHADES[floor.states[window]]
    colours[tuple((floor.cell(floor.frontiers()) - corner).T)] = FRONTIER
    known = np.vstack([np.argwhere(floor.states[window]), floor.cell([stand[:2] for stand in path]) - corner])
    low, high = known.min(axis=0) - 3, known.max(axis=0) + 4
    picture, scale = Image.fromarray(np.rot90(colours[low[0] : high[0], low[1] : high[1]])), LONG_EDGE / max(high - low)
    picture = picture.resize((round(picture.width * scale), round(picture.height * scale)), Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(picture)

    def pixel(stand: Pose2D, ahead: float = 0.0) -> tuple[float, float]:
        x, y = (floor.cell(stand[:2]) - corner - low + 0.5) * scale + ahead * np.array(
            [np.cos(stand.yaw), np.sin(stand.yaw)]
        )
        return x, picture.height - y

    pen.line([pixel(stand) for stand in path], PATH, 1)
    for number, stand in enumerate(path, start=1):
        colour = CITED if stand in cited else PATH
        pen.line([pixel(stand), pixel(stand, 18)], colour, 3)
        pen.circle(pixel(stand), 8, colour)
        pen.text(pixel(stand), str(number), "white", anchor="mm")
    return np.asarray(picture)

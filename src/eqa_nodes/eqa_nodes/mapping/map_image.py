"""A top-down image of the map, with the frontiers and the numbered poses of the path."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from eqa_nodes.mapping.floor_map import FloorMap, corner_of
from vla_core.sites import Pose2D

CELL_COLOURS = np.array([(120, 124, 130), (245, 245, 240), (30, 30, 36)], np.uint8)  # unknown, free, occupied
FRONTIER_COLOUR = (40, 190, 90)
PATH_COLOUR = (40, 110, 230)
CITED_COLOUR = (225, 50, 50)
MAP_IMAGE_EDGE_PX = 560  # the longer one
BORDER_CELLS = 3
POSE_RADIUS_PX = 8
HEADING_LENGTH_PX = 18


def draw_map(floor: FloorMap, path: Sequence[Pose2D], cited: Sequence[Pose2D]) -> np.ndarray:
    """`cited` are the poses of the frames that the answer rests on."""
    window = floor.window()
    corner = corner_of(window)
    colours = CELL_COLOURS[floor.states[window]]
    colours[tuple((floor.cell(floor.frontiers()) - corner).T)] = FRONTIER_COLOUR

    path_cells = floor.cell([pose[:2] for pose in path]) - corner
    shown_cells = np.vstack([np.argwhere(floor.states[window]), path_cells])
    low = shown_cells.min(axis=0) - BORDER_CELLS
    high = shown_cells.max(axis=0) + BORDER_CELLS + 1
    pixels_per_cell = MAP_IMAGE_EDGE_PX / max(high - low)
    image = Image.fromarray(np.rot90(colours[low[0] : high[0], low[1] : high[1]]))
    size = (round(image.width * pixels_per_cell), round(image.height * pixels_per_cell))
    image = image.resize(size, Image.Resampling.NEAREST)

    def pixel(pose: Pose2D, ahead_px: float = 0.0) -> tuple[float, float]:
        heading = np.array([np.cos(pose.yaw), np.sin(pose.yaw)])
        x, y = (floor.cell(pose[:2]) - corner - low + 0.5) * pixels_per_cell + ahead_px * heading
        return x, image.height - y

    draw = ImageDraw.Draw(image)
    draw.line([pixel(pose) for pose in path], PATH_COLOUR, width=1)
    for number, pose in enumerate(path, start=1):
        colour = CITED_COLOUR if pose in cited else PATH_COLOUR
        draw.line([pixel(pose), pixel(pose, HEADING_LENGTH_PX)], colour, width=3)
        draw.circle(pixel(pose), POSE_RADIUS_PX, colour)
        draw.text(pixel(pose), str(number), "white", anchor="mm")
    return np.asarray(image)

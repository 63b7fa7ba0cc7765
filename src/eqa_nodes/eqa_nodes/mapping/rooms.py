"""Room segmentation: a room is a connected region of known floor that is wider than a doorway."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from eqa_nodes.mapping.floor_map import CELL_SIZE_M, FloorMap, corner_of
from eqa_nodes.mapping.kernels import FREE
from eqa_nodes.scene_graph import ObjectNode

DOORWAY_HALF_WIDTH_M = 0.65  # floor with less clearance than this separates two rooms
SIGHT_LINE_STEP_BACK_M = 0.5


def room_numbers(floor: FloorMap, nodes: Iterable[ObjectNode]) -> dict[ObjectNode, int]:
    """An object by a wall is nearly as close to the next room, so it is placed a little towards its camera."""
    window = floor.window()
    is_indoors = (floor.states[window] == FREE) | floor.objects(window)
    clearance_cells = ndimage.distance_transform_edt(is_indoors)
    room_of_cell, room_count = ndimage.label(clearance_cells > DOORWAY_HALF_WIDTH_M / CELL_SIZE_M)
    if not room_count:
        return {}
    cells = np.argwhere(room_of_cell)
    points = floor.point(cells + corner_of(window))
    rooms = {}
    for node in nodes:
        if node.bounds:
            centre = node.bounds.centre[:2]
            to_camera = node.best.shot.camera_pose.position[:2] - centre
            step_back = to_camera * SIGHT_LINE_STEP_BACK_M / max(np.hypot(*to_camera), SIGHT_LINE_STEP_BACK_M)
            nearest = np.hypot(*(points - centre - step_back).T).argmin()
            rooms[node] = int(room_of_cell[tuple(cells[nearest])])
    return rooms

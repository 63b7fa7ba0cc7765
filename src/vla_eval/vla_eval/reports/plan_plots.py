"""Plots of a planned motion: its value maps, path and grasps, from above and from the side."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from vla_core.geometry import Array
from vla_core.scene import Scene
from vla_runs.motion_plans import MotionPlanArrays

TOP_VIEW = 0  # indices of a plan's slices
SIDE_VIEW = 1
VIEW_SIZE_PX = 240
VIEW_GAP_PX = 4
SUPERSAMPLING = 2
AFFORDANCE_DECAY_M = 0.08  # the distance from the goal over which the colour fades to 1/e
AVOIDANCE_OPACITY = 0.75
SLICE_HALF_THICKNESS_M = 0.05  # the side view outlines the objects that come this near to its plane

PLOT_BACKGROUND_RGB = np.array((250, 250, 247), float)
AFFORDANCE_RGB = np.array((60, 190, 110), float)
AVOIDANCE_RGB = np.array((240, 110, 80), float)
OUTLINE_RGB = (70, 70, 75)
PATH_RGB = (20, 80, 220)
CHOSEN_GRASP_RGB = (130, 30, 200)
OTHER_GRASP_RGB = (195, 160, 225)


def draw_motion(motion: MotionPlanArrays, scene: Scene) -> np.ndarray:
    gap = np.full((VIEW_SIZE_PX, VIEW_GAP_PX, 3), 255, np.uint8)
    return np.hstack([_draw_view(motion, scene, TOP_VIEW), gap, _draw_view(motion, scene, SIDE_VIEW)])


def _value_map_colours(motion: MotionPlanArrays, view: int) -> Array:
    affordance = np.exp(-motion.affordance[view] / AFFORDANCE_DECAY_M)[..., None]
    avoidance = np.minimum(motion.avoidance[view], 1)[..., None]
    colours: Array = PLOT_BACKGROUND_RGB + affordance * (AFFORDANCE_RGB - PLOT_BACKGROUND_RGB)
    colours += AVOIDANCE_OPACITY * avoidance * (AVOIDANCE_RGB - colours)
    return colours


def _draw_view(motion: MotionPlanArrays, scene: Scene, view: int) -> np.ndarray:
    size = VIEW_SIZE_PX * SUPERSAMPLING
    colours = _value_map_colours(motion, view)
    image = Image.fromarray(colours.astype(np.uint8)).resize((size, size), Image.Resampling.BILINEAR)
    draw = ImageDraw.Draw(image)
    origin, *cell_steps = motion.corners[view]
    world_to_cells = np.linalg.pinv(cell_steps)
    normal = np.cross(*cell_steps)

    def to_pixels(points: Array) -> list[tuple[float, float]]:
        cells = (points - origin) @ world_to_cells + 0.5
        return [(x, y) for x, y in (cells * size / len(colours)).tolist()]

    for item in scene.objects:
        if view == TOP_VIEW:
            is_shown = not item.is_furniture
        else:
            depths = (item.outline - origin) @ normal / np.linalg.norm(normal)
            is_shown = depths.min() < SLICE_HALF_THICKNESS_M and depths.max() > -SLICE_HALF_THICKNESS_M
        if is_shown:
            corners = to_pixels(item.outline)
            hull = ConvexHull(corners, qhull_options="QJ")
            draw.polygon([corners[index] for index in hull.vertices], outline=OUTLINE_RGB, width=2)
    for rank, gripper in reversed(list(enumerate(motion.hands()))):  # the chosen grasp is drawn last, on top
        for segment in gripper.reshape(-1, 2, 3):
            draw.line(to_pixels(segment), OTHER_GRASP_RGB if rank else CHOSEN_GRASP_RGB, width=4)
    path = to_pixels(motion.path)
    draw.line(path, PATH_RGB, width=4, joint="curve")
    draw.circle(path[0], radius=7, fill=PATH_RGB)
    return np.asarray(image.reduce(SUPERSAMPLING))

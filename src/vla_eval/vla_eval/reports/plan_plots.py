"""A planned motion as a picture: its value maps, path and grasps, from above and from the side."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import ConvexHull

from vla_core.geometry import Array
from vla_core.scene import Scene
from vla_runs.motion_plans import MotionPlanArrays

SIZE, SMOOTHING = 240, 2  # pixels for each view; it is drawn this many times larger
PAPER, AFFORDANCE, AVOIDANCE = np.array([(250, 250, 247), (60, 190, 110), (240, 110, 80)], float)
OUTLINE, PATH, CHOSEN, OTHER = (70, 70, 75), (20, 80, 220), (130, 30, 200), (195, 160, 225)


def draw_motion(motion: MotionPlanArrays, scene: Scene) -> np.ndarray:
    above, side = (_view(motion, scene, index) for index in range(2))
    return np.hstack([above, np.full((SIZE, 4, 3), 255, np.uint8), side])


def _view(motion: MotionPlanArrays, scene: Scene, index: int) -> np.ndarray:
    size, (first, *steps) = SIZE * SMOOTHING, motion.corners[index]
    near, wary = np.exp(-motion.affordance[index] / 0.08)[..., None], np.minimum(motion.avoidance[index], 1)[..., None]
    colours = PAPER + near * (AFFORDANCE - PAPER)
    colours += 0.75 * wary * (AVOIDANCE - colours)
    image = Image.fromarray(colours.astype(np.uint8)).resize((size, size), Image.Resampling.BILINEAR)
    draw, onto, across = ImageDraw.Draw(image), np.linalg.pinv(steps), np.cross(*steps)

    def pixels(points: Array) -> list[tuple[float, float]]:
        return [(x, y) for x, y in (((points - first) @ onto + 0.5) * size / len(colours)).tolist()]

    for item in scene.objects:
        depths = (item.outline - first) @ across / np.linalg.norm(across)
        if not item.is_furniture if index == 0 else depths.min() < 0.05 and depths.max() > -0.05:
            corners = pixels(item.outline)
            draw.polygon(
                [corners[n] for n in ConvexHull(corners, qhull_options="QJ").vertices], outline=OUTLINE, width=2
            )
    for number, hand in reversed(list(enumerate(motion.hands()))):
        for segment in hand.reshape(-1, 2, 3):
            draw.line(pixels(segment), OTHER if number else CHOSEN, 4)
    draw.line(pixels(motion.path), PATH, 4, joint="curve")
    draw.circle(pixels(motion.path)[0], 7, PATH)
    return np.asarray(image.reduce(SMOOTHING))

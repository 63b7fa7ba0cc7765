"""The picture by which a person checks a camera: its colour beside its depth, with the arm outlined on both."""

from collections.abc import Sequence

import cv2
import numpy as np

from vla_core.overlay import Outline, draw_outlines
from vla_core.robot import Frame

DEPTH_RANGE_QUANTILES = (0.02, 0.9)  # of the readings, that the colour scale spans


def camera_picture(frame: Frame, outlines: Sequence[Outline]) -> np.ndarray:
    panels = [draw_outlines(frame.rgb, outlines)]
    if frame.depth is not None:
        readings = frame.depth > 0
        near_m, far_m = np.quantile(frame.depth[readings], DEPTH_RANGE_QUANTILES) if readings.any() else (0.0, 0.0)
        levels = np.interp(frame.depth, (near_m, far_m), (255, 0)).astype(np.uint8)
        coloured = np.where(readings[..., None], cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1], 0)
        legend = f"yellow {near_m:.2f} m, purple {far_m:.2f} m, black no reading"
        panels.append(draw_outlines(coloured, outlines, [legend]))
    return np.hstack(panels)

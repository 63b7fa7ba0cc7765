"""The emulated calibration board: where it lies, and its print in a camera's picture."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from piper_driver.cameras.calibration import PRINT_DOTS_PER_M, PRINT_MARGIN_DOTS, board_image
from vla_core.geometry import Pose
from vla_core.robot import Frame
from vla_core.spec import CameraSpec
from vla_description import desk, piper
from vla_description.parts import at

BOARD_ON_TABLE = at((0.42, 0.12, 0.001), (np.pi, 0, -np.pi / 2))
BOARD_FROM_HAND = Pose((-0.12, -0.03, -0.08))  # along the axes of the camera that it faces
PRINT_SHRINKING = 4  # of the printed page, for the picture
SUPERSAMPLING = 2
OCCLUSION_MARGIN_M = 0.02  # by which something must be nearer than the board to hide it, since depth is noisy
PAPER_LEVELS = (30, 220)  # of ink and of paper
FIRST_PLACE_ASIDE_M = (-0.08, -0.58)  # behind the arm, on its right
PLACE_SPACING_M = 0.06


def layout_aside() -> dict[str, list[float]]:
    """The built-in desk's loose objects, cleared away from the board."""
    x, y = FIRST_PLACE_ASIDE_M
    return {item.name: [x, y + index * PLACE_SPACING_M, 0, 1, 0, 0, 0] for index, item in enumerate(desk.ITEMS)}


def held_board(fixed_camera: Pose) -> Pose:
    """From the tool: as a person would fix it to the hand at home, facing the camera."""
    home = Pose.from_matrix(piper.CHAIN.forward(np.array(piper.HOME)))
    return home.inverse() @ Pose(home.xyz, fixed_camera.xyzw) @ BOARD_FROM_HAND


def with_board(frame: Frame, lens: CameraSpec, board_in_camera: Pose) -> Frame:
    """The frame's depth decides what hides the board, and is left as it is."""
    assert frame.depth is not None
    page = _page()
    dot_m = PRINT_SHRINKING / PRINT_DOTS_PER_M
    first_dot_m = dot_m / 2 - PRINT_MARGIN_DOTS / PRINT_DOTS_PER_M
    page_to_board = np.array([[dot_m, 0, first_dot_m], [0, dot_m, first_dot_m], [0, 0, 1]])
    fine = lens.with_height(SUPERSAMPLING * lens.height)
    homography = fine.intrinsics @ board_in_camera.matrix[:3][:, [0, 1, 3]] @ page_to_board
    warped = cv2.warpPerspective(page, homography, (fine.width, fine.height))
    grey, opacity = cv2.split(cv2.resize(warped, (lens.width, lens.height), interpolation=cv2.INTER_AREA))
    normal = board_in_camera.rotation[:, 2]
    board_depth = (normal @ board_in_camera.position) / (lens.rays @ normal)
    is_hidden = (board_depth < 0) | ((frame.depth > 0) & (frame.depth < board_depth - OCCLUSION_MARGIN_M))
    painted = grey[..., None] + (1 - opacity[..., None]) * frame.rgb
    return replace(frame, rgb=np.where(is_hidden[..., None], frame.rgb, painted.astype(np.uint8)))


@cache
def _page() -> np.ndarray:
    """Its grey levels, and an opacity of 1."""
    printed = np.pad(board_image(), PRINT_MARGIN_DOTS, constant_values=255)
    shrunk = cv2.resize(printed, None, fx=1 / PRINT_SHRINKING, fy=1 / PRINT_SHRINKING, interpolation=cv2.INTER_AREA)
    return np.dstack([np.interp(shrunk, (0, 255), PAPER_LEVELS), np.ones(shrunk.shape)]).astype(np.float32)

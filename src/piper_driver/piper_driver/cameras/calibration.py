"""Hand-eye calibration: the cameras' poses, from a ChArUco board seen at several postures of the arm.

With a camera on the hand, the board lies on the table. Without one, the hand holds it. Its pose need not be known.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import Image
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Pose
from vla_core.spec import CameraSpec
from vla_core.status import Failed

BOARD_SQUARES = (6, 4)
BOARD_SQUARE_M = 0.04  # m
MARKER_SHARE = 0.75  # of a square's side
PRINT_DOTS_PER_M = 10_000
PRINT_MARGIN_DOTS = 150
INCH_M = 0.0254
MIN_BOARD_CORNERS = 8
MIN_BOARD_VIEWS = 5  # by a camera that moves relative to the board
MAX_REPROJECTION_ERROR_PX = 1.5  # root mean square
MIN_ROTATION_SPREAD_RAD = 0.05  # of the hand's rotations, about their second principal axis
# Radians from home. The hand turns about all three axes, and goes on facing one spot.
CALIBRATION_OFFSETS_RAD = np.array(
    [
        (0, 0, 0, 0, 0, 0),
        (0.3, 0, 0, 0.35, 0, 0),
        (0.3, 0.25, -0.25, 0.35, 0.1, 0.6),
        (0, 0.3, -0.35, 0, 0.15, 0.7),
        (0, 0.3, -0.2, 0, 0.15, -0.7),
        (-0.3, 0.25, -0.25, -0.35, 0.1, -0.6),
        (-0.3, 0, 0, -0.35, 0, 0),
        (-0.2, -0.25, 0.25, -0.25, -0.2, 0.6),
        (0, -0.3, 0.35, 0, -0.3, 0),
        (0.2, -0.25, 0.25, 0.25, -0.2, -0.6),
        (0, 0, 0, 0, 0, 0),
    ]
)


@dataclass(frozen=True, eq=False)
class BoardObservation:
    """The board's corners as one camera saw them at one pose of the tool."""

    camera: CameraSpec
    tool: Pose
    corners: Array  # (n, 3) on the board
    pixels: Array  # (n, 2)


@cache
def _board() -> Any:
    return cv2.aruco.CharucoBoard(
        BOARD_SQUARES,
        BOARD_SQUARE_M,
        MARKER_SHARE * BOARD_SQUARE_M,
        cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50),
    )


def board_image() -> np.ndarray:
    """At PRINT_DOTS_PER_M, without a margin."""
    return np.asarray(
        _board().generateImage(tuple(round(count * BOARD_SQUARE_M * PRINT_DOTS_PER_M) for count in BOARD_SQUARES))
    )


def board_pdf() -> bytes:
    """It fits A4 and letter paper, on their side."""
    pdf = BytesIO()
    page = np.pad(board_image(), PRINT_MARGIN_DOTS, constant_values=255)
    Image.fromarray(page).convert("1").save(pdf, "PDF", resolution=INCH_M * PRINT_DOTS_PER_M)
    return pdf.getvalue()


def detect_board(camera: CameraSpec, tool: Pose, rgb: np.ndarray) -> BoardObservation | None:
    """Detect the board in an image. None if too few of its corners show."""
    pixels, corner_ids, _, _ = cv2.aruco.CharucoDetector(_board()).detectBoard(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    if corner_ids is None or len(corner_ids) < MIN_BOARD_CORNERS:
        return None
    corners = np.array(_board().getChessboardCorners(), float)[np.ravel(corner_ids)]
    return BoardObservation(camera, tool, corners, np.reshape(pixels, (-1, 2)).astype(float))


def solve_hand_eye(views: Sequence[BoardObservation], on_hand: Mapping[str, bool]) -> tuple[dict[str, Pose], float]:
    """Each camera's pose from the tool or the base, and the reprojection error in pixels."""
    board_in_hand = not any(on_hand.values())
    views_by_camera = {name: [view for view in views if view.camera.name == name] for name in on_hand}
    moving_cameras = [name for name in on_hand if on_hand[name] != board_in_hand]  # relative to the board
    for name, seen in views_by_camera.items():
        if len(seen) < (MIN_BOARD_VIEWS if name in moving_cameras else 1):
            raise Failed(f"The camera '{name}' saw the board at {len(seen)} postures. Move the board into its view.")

    def arm_transform(view: BoardObservation) -> Array:
        """From the frame that the board is fixed in to the frame that the camera is fixed in."""
        if board_in_hand:
            return view.tool.matrix
        return view.tool.inverse().matrix if on_hand[view.camera.name] else np.eye(4)

    first_views = views_by_camera[moving_cameras[0]]
    board = _initial_board_pose(list(map(arm_transform, first_views)), list(map(_board_in_camera, first_views)))
    guesses = [board]  # and then each camera's mount
    for seen in views_by_camera.values():
        guesses.append(arm_transform(seen[0]) @ board @ np.linalg.inv(_board_in_camera(seen[0])))

    def corrected_poses(corrections: Array) -> Array:
        return np.array(guesses) @ np.array([_matrix(*correction) for correction in corrections.reshape(-1, 2, 3)])

    def residuals(corrections: Array) -> Array:
        board, *mounts = corrected_poses(corrections)
        inverses = dict(zip(views_by_camera, np.linalg.inv(mounts), strict=True))
        return np.concatenate(
            [_reprojection_errors(view, inverses[view.camera.name] @ arm_transform(view) @ board) for view in views]
        )

    fit = least_squares(residuals, np.zeros(6 * len(guesses)), loss="soft_l1", x_scale=0.01)
    error_px = float(np.sqrt(2 * np.mean(fit.fun**2)))
    if error_px > MAX_REPROJECTION_ERROR_PX:
        raise Failed(
            f"The views disagree by {error_px:.1f} pixels. "
            f"Check that the board's squares are {1000 * BOARD_SQUARE_M:g} mm, "
            "that it is flat and did not move, and that each camera's on_hand and fovy_deg are right."
        )
    mounts = map(Pose.from_matrix, corrected_poses(fit.x)[1:])
    return dict(zip(views_by_camera, mounts, strict=True)), error_px


def _initial_board_pose(arm_transforms: Sequence[Array], boards_in_camera: Sequence[Array]) -> Array:
    """Solve A B = X C for the board's pose B. A and C are the two transforms of a view, and X is the mount."""
    a = np.array(arm_transforms)
    c = np.array(boards_in_camera)
    arm_rotations = _rotations_from_first(a)
    spreads = np.linalg.svd(arm_rotations - arm_rotations.mean(axis=0), compute_uv=False)
    if spreads[1] < MIN_ROTATION_SPREAD_RAD * np.sqrt(len(a)):
        raise Failed("The board was seen from too few directions. Move it to the middle of the view.")
    board = np.eye(4)
    board[:3, :3] = Rotation.align_vectors(arm_rotations, _rotations_from_first(c))[0].as_matrix()
    mount_rotation = a[0, :3, :3] @ board[:3, :3] @ c[0, :3, :3].T
    # Linear in the positions of the board and of the mount.
    coefficients = np.concatenate([a[:, :3, :3], np.broadcast_to(-np.eye(3), (len(a), 3, 3))], axis=2).reshape(-1, 6)
    offsets = (c[:, :3, 3] @ mount_rotation.T - a[:, :3, 3]).ravel()
    board[:3, 3] = np.linalg.lstsq(coefficients, offsets, rcond=None)[0][:3]
    return board


def _rotations_from_first(transforms: Array) -> Array:
    """As rotation vectors."""
    rotations = transforms[:, :3, :3]
    return np.asarray(Rotation.from_matrix(np.swapaxes(rotations[:1], 1, 2) @ rotations).as_rotvec())


def _board_in_camera(view: BoardObservation) -> Array:
    _, rotvec, offset = cv2.solvePnP(view.corners, view.pixels, view.camera.intrinsics, None, flags=cv2.SOLVEPNP_IPPE)
    return _matrix(offset.ravel(), rotvec.ravel())


def _matrix(offset: Array, rotvec: Array) -> Array:
    return Pose.of(offset, Rotation.from_rotvec(rotvec).as_matrix()).matrix


def _reprojection_errors(view: BoardObservation, board_in_camera: Array) -> Array:
    rays = (view.corners @ board_in_camera[:3, :3].T + board_in_camera[:3, 3]) @ view.camera.intrinsics.T
    return np.ravel(rays[:, :2] / rays[:, 2:] - view.pixels)

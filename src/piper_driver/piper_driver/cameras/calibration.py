"""Where the cameras are, from a printed board seen at several postures of the arm.

With a camera on the hand, the board lies on the table. Without one, the hand holds it. It need not be measured in.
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

SQUARES, SQUARE = (6, 4), 0.04  # m
DOTS = 10_000  # a metre, in print
FEWEST_CORNERS, FEWEST_VIEWS = 8, 5
WORST = 1.5  # pixels, root mean square
LEAST_TURN = 0.05  # rad, the spread of the hand's turns about their second axis
# Radians from home. The hand turns about all three axes, and goes on facing one spot.
TOUR = np.array(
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
    camera: CameraSpec
    tool: Pose
    corners: Array  # (n, 3) on the board
    pixels: Array  # (n, 2)


@cache
def _board() -> Any:
    return cv2.aruco.CharucoBoard(
        SQUARES, SQUARE, 0.75 * SQUARE, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    )


def board_picture() -> np.ndarray:
    """At DOTS a metre, without a margin."""
    return np.asarray(_board().generateImage(tuple(round(count * SQUARE * DOTS) for count in SQUARES)))


def board_pdf() -> bytes:
    """It fits A4 and letter paper, on their side."""
    pdf = BytesIO()
    Image.fromarray(np.pad(board_picture(), 150, constant_values=255)).convert("1").save(
        pdf, "PDF", resolution=0.0254 * DOTS
    )
    return pdf.getvalue()


def view_of(camera: CameraSpec, tool: Pose, rgb: np.ndarray) -> BoardObservation | None:
    pixels, numbers, _, _ = cv2.aruco.CharucoDetector(_board()).detectBoard(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    if numbers is None or len(numbers) < FEWEST_CORNERS:
        return None
    corners = np.array(_board().getChessboardCorners(), float)[np.ravel(numbers)]
    return BoardObservation(camera, tool, corners, np.reshape(pixels, (-1, 2)).astype(float))


def solve(views: Sequence[BoardObservation], on_hand: Mapping[str, bool]) -> tuple[dict[str, Pose], float]:
    """Each camera's pose from the tool or the base, and what error is left, in pixels."""
    held, own = not any(on_hand.values()), {name: [v for v in views if v.camera.name == name] for name in on_hand}
    for name, seen in own.items():
        if len(seen) < (FEWEST_VIEWS if on_hand[name] != held else 1):
            raise Failed(f"The camera '{name}' saw the board at {len(seen)} postures. Move the board into its view.")

    def carried(view: BoardObservation) -> Array:
        """From the frame that the board is fixed in to that of the camera's mount."""
        return np.asarray(
            view.tool.matrix if held else view.tool.inverse().matrix if on_hand[view.camera.name] else np.eye(4)
        )

    first = next(name for name in own if on_hand[name] != held)
    board = _board_pose([carried(view) for view in own[first]], [_located(view) for view in own[first]])
    guesses = [board, *(carried(seen[0]) @ board @ np.linalg.inv(_located(seen[0])) for seen in own.values())]

    def poses(steps: Array) -> Array:
        return np.array(guesses) @ np.array([_matrix(*step) for step in steps.reshape(-1, 2, 3)])

    def misses(steps: Array) -> Array:
        board, *mounts = poses(steps)
        inverses = dict(zip(own, np.linalg.inv(mounts), strict=True))
        return np.concatenate([_misses(view, inverses[view.camera.name] @ carried(view) @ board) for view in views])

    found = least_squares(misses, np.zeros(6 * len(guesses)), loss="soft_l1", x_scale=0.01)
    if (error := float(np.sqrt(2 * np.mean(found.fun**2)))) > WORST:
        raise Failed(
            f"The views disagree by {error:.1f} pixels. Check that the board's squares are {1000 * SQUARE:g} mm, "
            "that it is flat and did not move, and that each camera's on_hand and fovy_deg are right."
        )
    return dict(zip(own, map(Pose.from_matrix, poses(found.x)[1:]), strict=True)), error


def _board_pose(carried: Sequence[Array], located: Sequence[Array]) -> Array:
    """B, where carried B = X located for every view and some X."""
    a, c = np.array(carried), np.array(located)
    turns = [Rotation.from_matrix(np.swapaxes(m[:1, :3, :3], 1, 2) @ m[:, :3, :3]).as_rotvec() for m in (a, c)]
    if np.linalg.svd(turns[0] - turns[0].mean(axis=0), compute_uv=False)[1] < LEAST_TURN * np.sqrt(len(a)):
        raise Failed("The board was seen from too few directions. Move it to the middle of the view.")
    board = np.eye(4)
    board[:3, :3] = Rotation.align_vectors(*turns)[0].as_matrix()
    mount = a[0, :3, :3] @ board[:3, :3] @ c[0, :3, :3].T
    unknowns = np.concatenate([a[:, :3, :3], np.broadcast_to(-np.eye(3), (len(a), 3, 3))], axis=2).reshape(-1, 6)
    board[:3, 3] = np.linalg.lstsq(unknowns, (c[:, :3, 3] @ mount.T - a[:, :3, 3]).ravel(), rcond=None)[0][:3]
    return board


def _located(view: BoardObservation) -> Array:
    """The board in the camera's frame."""
    _, turn, offset = cv2.solvePnP(view.corners, view.pixels, view.camera.intrinsics, None, flags=cv2.SOLVEPNP_IPPE)
    return _matrix(offset.ravel(), turn.ravel())


def _matrix(offset: Array, turn: Array) -> Array:
    return Pose.of(offset, Rotation.from_rotvec(turn).as_matrix()).matrix


def _misses(view: BoardObservation, board: Array) -> Array:
    rays = (view.corners @ board[:3, :3].T + board[:3, 3]) @ view.camera.intrinsics.T
    return np.ravel(rays[:, :2] / rays[:, 2:] - view.pixels)

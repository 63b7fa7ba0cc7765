"""A camera's preflight checks, each as a finding that names the cause and the next step."""

from collections.abc import Iterator

import numpy as np

from piper_driver.cameras.capture import is_on_our_clock
from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.hand_check import measure_hand
from piper_driver.cameras.process import FRAME_TIMEOUT_S
from piper_driver.cameras.stream_info import StreamInfo
from piper_driver.cameras.table_check import measure_table
from piper_driver.cell import CellLimits
from vla_core.geometry import Array
from vla_core.status import Refused
from vla_perception.image_files import FOREGROUND_QUANTILE, MIN_READING_SHARE, TABLE_DISTANCE_MM
from vla_perception.segmentation.depth_views import DepthView

Finding = tuple[bool | None, str]  # whether it is in order, or None if that cannot be told, and a sentence

MAX_FRAME_GAP_S = 0.6 * FRAME_TIMEOUT_S
MIN_COVERED_SHARE = 0.9
TABLE_TOLERANCE_M = 0.003
TABLE_TOLERANCE_SHARE = 0.005  # of the range, on top of that
MAX_TABLE_TILT_DEG = 2.0
MIN_WRIST_DEPRESSION_DEG = 35.0  # of its axis. With less, its own fingers hide most of the table
MAX_RANGE_RATIO = 1.8  # of the measured range to the expected, or its inverse. Beyond it the unit is wrong
MAX_HAND_OFFSET_M = 0.015
MIN_HAND_MATCHED_SHARE = 0.4
MAX_HAND_EMPTY_SHARE = 0.3
SCALE_ADVICE = "Set its depth_scale, the metres in one unit: 0.0001 for tenths of a millimetre."
FALSE_FEEDBACK_ADVICE = (
    "Either the camera has moved, and needs `vla calibrate`, or the arm's feedback is false. "
    "Compare the outline in the picture, and do not move the arm until you know which."
)


def check_stream(name: str, camera: CellCamera, stream: StreamInfo) -> Iterator[Finding]:
    rate = f" at {stream.rate_hz:.0f} Hz" if stream.rate_hz else ""
    yield (
        True,
        f"The camera '{name}' gives {stream.formats}{rate}. Its lens is {stream.lens_fovy_deg:.0f} degrees high.",
    )
    if stream.longest_gap_s > MAX_FRAME_GAP_S:
        gap = f"'{name}' left a gap of {stream.longest_gap_s:.2f} s, and one of {FRAME_TIMEOUT_S:g} s holds the arm."
        yield False, f"{gap} Have it publish reliably, or in a smaller size, or raise net.core.rmem_max."
    if stream.covered_share < MIN_COVERED_SHARE:
        frame = f"{camera.width}x{camera.height} frame of {camera.fovy_deg:g} degrees"
        yield False, f"'{name}' fills {stream.covered_share:.0%} of a {frame}. Lower its fovy_deg or its width."
    if camera.topic and not is_on_our_clock(stream.stamp_age_s):
        skew = f"The stamps of '{name}' are {abs(stream.stamp_age_s):.3g} s from this machine's clock"
        yield None, f"{skew}, so its frames are stamped as they come. Synchronize the clocks."


def check_depth(name: str, depth_m: Array, on_hand: bool) -> Finding:
    """It needs no pose. A camera on the hand may rightly see its fingers, or the far wall."""
    readings = depth_m[depth_m > 0]
    share = readings.size / depth_m.size
    if share < MIN_READING_SHARE:
        return False, f"'{name}' has depth in only {share:.0%} of its picture. Is it covered, or too near or far?"
    foreground_m = np.quantile(readings, FOREGROUND_QUANTILE)
    found = f"'{name}' has depth in {share:.0%} of its picture, and its foreground is {foreground_m:.3g} m away."
    nearest_mm, furthest_mm = TABLE_DISTANCE_MM
    if not on_hand and not nearest_mm <= 1000 * foreground_m <= furthest_mm:
        return False, f"{found} If that is not so, its unit is wrong. {SCALE_ADVICE}"
    return True, found


def check_table(view: DepthView, on_hand: bool, limits: CellLimits) -> Finding:
    name = view.camera.name
    if on_hand and -view.pose.rotation[2, 2] < np.sin(np.radians(MIN_WRIST_DEPRESSION_DEG)):
        return None, f"'{name}' does not look down at the table. To check its pose and its unit, move the arm home."
    try:
        table = measure_table(view, limits)
    except Refused:
        return False, f"By its pose '{name}' faces the table, but its depth shows none. {FALSE_FEEDBACK_ADVICE}"
    if table is None:
        return None, f"'{name}' sees too little of the table under the workspace to measure it."
    if table.tilt_deg > MAX_TABLE_TILT_DEG:
        advice = (
            FALSE_FEEDBACK_ADVICE if on_hand else "Either it has moved, and needs `vla calibrate`, or the base leans."
        )
        return False, f"'{name}' sees the table tilted by {table.tilt_deg:.1f} degrees. {advice}"
    if max(table.range_ratio, 1 / table.range_ratio) > MAX_RANGE_RATIO:
        return False, f"'{name}' measures {table.range_ratio:.2g} times its distance from the table. {SCALE_ADVICE}"
    height_m = limits.table + table.height_error_m
    found = (
        f"'{name}' sees the table at a height of {round(1000 * height_m)} mm, and the cell has {1000 * limits.table:g}."
    )
    if abs(table.height_error_m) > TABLE_TOLERANCE_M + TABLE_TOLERANCE_SHARE * table.range_m:
        return (
            False,
            f"{found} Measure it from the base's underside, and set limits.table. If that is right, calibrate.",
        )
    return True, found


def check_hand(view: DepthView, joints: Array, width: float) -> Finding:
    name = view.camera.name
    hand = measure_hand(view, joints, width)
    if hand and hand.matched_share >= MIN_HAND_MATCHED_SHARE:
        found = f"'{name}' sees the hand {1000 * hand.offset_m:.0f} mm from where the arm's feedback puts it."
        return (True, found) if hand.offset_m <= MAX_HAND_OFFSET_M else (False, f"{found} {FALSE_FEEDBACK_ADVICE}")
    if hand and hand.empty_share > MAX_HAND_EMPTY_SHARE:
        return False, f"'{name}' sees no hand where the arm's feedback puts it. {FALSE_FEEDBACK_ADVICE}"
    return None, f"'{name}' cannot see the hand: it is out of view or hidden, or gives no depth. Check the picture."

"""The conditions that can be injected into the emulator besides its firmware's faults."""

from piper_driver.emulator.firmware import FIRMWARE_FAULTS
from vla_core.status import Refused

CALIBRATION_BOARD = "calibration_board"
CAMERA_CONDITIONS = {
    "yuyv_colour": "colour comes as yuv422_yuy2",
    "bgra_colour": "colour comes as bgra8",
    "fisheye_lens": "raw images have an equidistant lens's distortion",
    "half_size_depth": "depth has half the colour's width and height",
    "fine_depth_units": "depth comes in tenths of a millimetre",
    "unaligned_depth": "depth says that it comes from another lens than the colour",
    CALIBRATION_BOARD: "the board is laid out",
}


def require_known(fault: str) -> None:
    known = [*FIRMWARE_FAULTS, *CAMERA_CONDITIONS]
    if fault not in (*known, "none"):
        raise Refused(f"There is no fault '{fault[:80]}'. Choose from {', '.join(known)} and none.")

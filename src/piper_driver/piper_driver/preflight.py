"""Checks of a cell that move nothing: they only listen, and ask the arm what it is."""

from collections.abc import Iterator
from contextlib import closing

import numpy as np

from piper_driver.arm_info import identify
from piper_driver.cameras.capture import CameraCapture
from piper_driver.cameras.rig import OPENING
from piper_driver.cell import Cell
from piper_driver.sdk_adapter import SdkAdapter
from vla_core.status import BadSetup

Finding = tuple[bool, str]  # whether it is in order, and a sentence


def findings(cell: Cell, domain: int) -> Iterator[Finding]:
    try:
        with closing(SdkAdapter(cell.can)) as arm:
            yield True, f"The adapter {cell.can.channel} is open."
            identity, feedback = identify(arm)
        ranges = ", ".join(f"{low:.0f} to {high:.0f}" for low, high in np.degrees([identity.lower, identity.upper]).T)
        yield True, f"A Piper answers: firmware {identity.firmware}, and a {1000 * identity.stroke:g} mm gripper."
        yield True, f"Its joints go from {ranges} degrees."
        yield (
            not feedback.fault(),
            feedback.fault() or f"It has no fault. Its motors are {'on' if feedback.enabled else 'off'}.",
        )
    except BadSetup as problem:
        yield False, str(problem)
    for name, camera in cell.cameras.items():
        with closing(CameraCapture(name, camera, domain)) as feed:
            feed.wait(OPENING)
            stale = feed.stale()
        yield not stale, stale or f"The camera '{name}' gives frames{' with depth' * camera.has_depth}."
        if camera.has_depth and not camera.pose:
            yield False, f"The camera '{name}' has no pose, so its depth is of no use. Run `vla calibrate`."

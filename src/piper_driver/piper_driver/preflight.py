"""Preflight checks of a cell. They move nothing: they only listen, query the arm and look."""

import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from piper_driver.arm_info import read_arm_info
from piper_driver.cameras import checks
from piper_driver.cameras.checks import Finding
from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.hand_check import arm_links, links_mask
from piper_driver.cameras.pictures import camera_picture
from piper_driver.cameras.rig import CameraRig
from piper_driver.cell import CellConfig
from piper_driver.feedback import Feedback
from piper_driver.sdk_adapter import SdkAdapter
from vla_core.config.files import write_atomically
from vla_core.geometry import Pose
from vla_core.images import to_png
from vla_core.overlay import OBJECT_STYLE, Outline
from vla_core.status import BadSetup, Ended
from vla_description import piper
from vla_perception.segmentation.depth_views import DepthView

STREAM_WATCH_S = 2.0  # for which all cameras run together before their timing is judged

RigOpener = Callable[[Mapping[str, CellCamera]], CameraRig]


def run_preflight(cell: CellConfig, open_rig: RigOpener, pictures: Path) -> Iterator[Finding]:
    """Each camera's picture is written into the folder `pictures`."""
    with ExitStack() as stack:
        rigs = {}
        problems = {}
        for name, camera in cell.cameras.items():
            try:
                rigs[name] = stack.enter_context(closing(open_rig({name: camera})))
            except BadSetup as problem:
                problems[name] = str(problem)
        if rigs:
            time.sleep(STREAM_WATCH_S)
        feedback = yield from _check_arm(cell)
        for name in cell.cameras:
            if name in problems:
                yield False, problems[name]
                continue
            try:
                yield from _check_camera(name, rigs[name], cell, feedback, pictures / f"{name}.png")
            except Ended as ended:
                yield False, str(ended)
    calibrated = [camera for camera in cell.cameras.values() if camera.pose]
    if calibrated and not any(camera.has_depth and not camera.on_hand for camera in calibrated):
        yield None, "No fixed camera has depth, so check by eye that the arm is where its feedback puts it."


def _check_arm(cell: CellConfig) -> Generator[Finding, None, Feedback | None]:
    try:
        with closing(SdkAdapter(cell.can)) as arm:
            yield True, f"The adapter {cell.can.channel} is open."
            info, feedback = read_arm_info(arm)
    except BadSetup as problem:
        yield False, str(problem)
        return None
    ranges = ", ".join(f"{low:.0f} to {high:.0f}" for low, high in np.degrees([info.lower, info.upper]).T)
    yield True, f"A Piper answers: firmware {info.firmware}, and a {1000 * info.stroke:g} mm gripper."
    yield True, f"Its joints go from {ranges} degrees."
    if fault := feedback.fault():
        yield False, fault
    else:
        yield True, f"It has no fault. Its motors are {'on' if feedback.enabled else 'off'}."
    return feedback


def _check_camera(
    name: str, rig: CameraRig, cell: CellConfig, feedback: Feedback | None, picture: Path
) -> Iterator[Finding]:
    camera = cell.cameras[name]
    frame = rig.frame(name, camera.has_depth)
    yield from checks.check_stream(name, camera, rig.stream_info(name))
    pose = _camera_pose(camera, feedback)
    view = DepthView(camera.spec(name), pose, frame) if pose else None
    outlines = []
    if view and feedback and not camera.on_hand:
        mask = links_mask(arm_links(feedback.joints, feedback.width), view)
        outlines.append(Outline(mask, "the arm, by its feedback", OBJECT_STYLE))
    write_atomically(picture, to_png(camera_picture(frame, outlines)))
    yield True, f"Its picture: {picture}"
    if frame.depth is None:
        return
    depth_is_sound, message = checks.check_depth(name, frame.depth, camera.on_hand)
    yield depth_is_sound, message
    if not camera.pose:
        yield False, f"The camera '{name}' has no pose, so its depth is of no use. Run `vla calibrate`."
    if view and depth_is_sound:
        yield checks.check_table(view, camera.on_hand, cell.limits)
        if feedback and not camera.on_hand:
            yield checks.check_hand(view, feedback.joints, feedback.width)


def _camera_pose(camera: CellCamera, feedback: Feedback | None) -> Pose | None:
    """In the base's frame, if it is known."""
    if not camera.pose:
        return None
    if not camera.on_hand:
        return camera.mount
    return Pose.from_matrix(piper.CHAIN.forward(feedback.joints)) @ camera.mount if feedback else None

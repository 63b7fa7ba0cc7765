"""Tool offset: a tool centre point that is not the stock gripper's, as with longer fingers."""

from dataclasses import replace

import numpy as np

from vla_core.geometry import Bounds, Vector3
from vla_core.spec import RobotSpec


def with_tool_offset(spec: RobotSpec, offset: Vector3) -> RobotSpec:
    """The palm and the cameras stay where they are on the hand, and the fingers reach to the new tool point."""
    back = -np.array(offset)
    gripper = spec.gripper
    finger_corners = np.array([gripper.finger.low, gripper.finger.high])
    return replace(
        spec,
        chain=replace(spec.chain, tool=spec.chain.tool.moved(offset)),  # its axes are the flange's
        gripper=replace(
            gripper,
            finger=Bounds.around(np.vstack([finger_corners, finger_corners + back])),
            body=tuple(Bounds.around(np.array([box.low, box.high]) + back) for box in gripper.body),
        ),
        cameras=tuple(replace(camera, mount=camera.mount and camera.mount.moved(back)) for camera in spec.cameras),
    )

"""A table for tests: depth images of axis-aligned boxes, ray-cast by the slab method, and a hand over them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import grey_dilation

from vla_core.geometry import Bounds, Pose
from vla_core.kinematics.chain import Chain, Joint
from vla_core.robot import Frame, Masks, RobotState
from vla_core.spec import ActionSpace, CameraSpec, GripperSpec, RobotSpec
from vla_description.parts import look_at
from vla_perception.naming.open_set import Label
from vla_perception.pipeline import PerceptionPipeline
from vla_perception.segmentation.depth_views import DepthView

RED, GREEN, BLUE, GREY = (220, 30, 30), (30, 180, 40), (30, 60, 220), (150, 150, 150)
CAMERA = CameraSpec("main", width=200, height=160, fovy_deg=40, rate_hz=30)
CAMERA_POSE = look_at((0.5, 0.0, 0.6), (0.0, 0.0, 0.05))
DEPTH_NOISE_M = 0.001
TOLERANCE_M = 0.005
OPEN_M = 0.08
CUBE_M = 0.04
PARKED = (-0.6, 0.0, 0.6)  # the tool, out of view
POINTING_DOWN = (1.0, 0.0, 0.0, 0.0)
SPEC = RobotSpec(
    name="floating hand",
    chain=Chain(Pose((-1, 0, 0)), (Joint("waist", Pose((0, 0, 0.1)), -1, 1, 1),), Pose()),
    finger_joints=(),
    gripper=GripperSpec(
        max_width=OPEN_M,
        travel_time=0.5,
        finger=Bounds((-0.008, 0.0, -0.05), (0.008, 0.008, 0.005)),
        body=(Bounds((-0.02, -0.06, -0.09), (0.02, 0.06, -0.05)),),
    ),
    cameras=(CAMERA,),
    action_space=ActionSpace("joint_position", 20, (-1, 0), (1, 1), (1,), 1, 0),
    workspace=Bounds((-0.25, -0.25, 0.0), (0.25, 0.25, 0.4)),
)


@dataclass(frozen=True)
class Box:
    centre: tuple
    size: tuple
    colour: tuple = GREY


TABLE = Box((0, 0, -0.05), (2, 2, 0.1))


def cube(x, y, colour, base=0.0):
    return [Box((x, y, base + CUBE_M / 2), (CUBE_M,) * 3, colour)]


def open_bin(x, y, height=0.1):
    """It is 14 cm square, and its floor is 8 mm thick."""
    walls = [Box((x + side, y, height / 2), (0.006, 0.14, height), GREEN) for side in (-0.067, 0.067)]
    walls += [Box((x, y + side, height / 2), (0.14, 0.006, height), GREEN) for side in (-0.067, 0.067)]
    return [*walls, Box((x, y, 0.004), (0.14, 0.14, 0.008), GREEN)]


def ray_cast(boxes):
    """The depth along the optical axis, and the index of the nearest box, for each pixel."""
    directions = CAMERA.rays @ CAMERA_POSE.rotation.T
    depths = []
    for box in boxes:
        offset = np.subtract(box.centre, CAMERA_POSE.xyz)
        to_faces = np.stack([(offset + side * np.array(box.size)) / directions for side in (-0.5, 0.5)])
        entry = to_faces.min(axis=0).max(axis=-1)
        leaving = to_faces.max(axis=0).min(axis=-1)
        depths.append(np.where((entry > 0) & (entry < leaving), entry, np.inf))
    return np.min(depths, axis=0), np.argmin(depths, axis=0)


def accepts_every_crop(subjects, queries):
    return [Label(queries[0].phrase if subject.crops and queries else "") for subject in subjects]


class Tabletop:
    """Named groups of boxes, a hand that points down, and the pipeline that watches them."""

    def __init__(self, masks=False, detector=accepts_every_crop, places=(), **objects):
        self.objects = objects
        self.tool = PARKED
        self.width = OPEN_M
        self.robot_parts = []  # that the robot's spec does not know of
        self.pipeline = PerceptionPipeline(SPEC, detector, ["take the widget"], self._segment, places)
        self.segmenter_calls = 0
        self.mask_overshoot_px = 0
        self._masks = masks
        self._random = np.random.default_rng(0)

    def observe(self, forget_missing=False):
        groups = {"": [*self._hand(), *self.robot_parts], "table": [TABLE], **self.objects}
        boxes = [box for group in groups.values() for box in group]
        depth, nearest = ray_cast(boxes)
        depth = (depth + DEPTH_NOISE_M * self._random.standard_normal(depth.shape)).astype(np.float32)
        self._owners = np.array([index for index, group in enumerate(groups.values()) for _ in group], np.uint8)[
            nearest
        ]
        if self._masks:
            image = Masks(self._owners, depth, tuple(groups), tuple(groups))
        else:
            image = Frame(np.array([box.colour for box in boxes], np.uint8)[nearest], depth)
        self.pipeline.update(self._state(), [DepthView(CAMERA, CAMERA_POSE, image)], forget_missing)
        return self.pipeline.scene()

    def move_hand(self, tool, carrying=None):
        if carrying:
            shift = np.subtract(tool, self.tool)
            self.objects[carrying] = [replace(box, centre=tuple(box.centre + shift)) for box in self.objects[carrying]]
        self.tool = tool
        self.pipeline.update_gripper(self._state())

    def move_fingers(self, width):
        """Over a few steps, and then one more step at rest."""
        steps = (*np.linspace(self.width, width, 5), width)
        for step in steps:
            self.width = step
            self.pipeline.update_gripper(self._state())

    def pick_up(self, name, carry_to):
        self.move_hand(self.objects[name][0].centre)
        self.move_fingers(CUBE_M)
        self.move_hand(carry_to, carrying=name)

    def _segment(self, view, table, wanted):
        """The true mask of every object, known or not."""
        self.segmenter_calls += 1
        masks = np.where(self._owners > 1, self._owners, 0).astype(np.uint8)
        return grey_dilation(masks, 2 * self.mask_overshoot_px + 1)

    def _state(self):
        return RobotState(np.zeros(1), np.zeros(1), Pose(self.tool, POINTING_DOWN), float(self.width))

    def _hand(self):
        x, y, z = self.tool
        outward = self.width / 2 + 0.004
        fingers = [Box((x, y + side * outward, z + 0.0225), (0.016, 0.008, 0.055)) for side in (-1, 1)]
        return [*fingers, Box((x, y, z + 0.07), (0.04, 0.12, 0.04))]

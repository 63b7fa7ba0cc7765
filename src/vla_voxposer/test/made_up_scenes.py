"""Small scenes of boxes and cylinders round a Piper, and distances in them that do not use the planner's kernels."""

from itertools import product

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose
from vla_core.scene import Articulation, SceneObject, Shape
from vla_description import piper

PIPER = piper.spec("piper", ())
HOME = np.array(piper.HOME)
WALL_M = 0.006


def yaw(angle):
    return Rotation.from_euler("z", angle).as_matrix()


def box_shape(centre, size):
    return Shape("box", Pose.of(centre), tuple(side / 2 for side in size))


def block(name, xy, size, heading=0.0, bottom=0.0, movable=True):
    """Its frame is at its middle."""
    pose = Pose.of((*xy, bottom + size[2] / 2), yaw(heading))
    return SceneObject(name, name, movable, pose, (box_shape((0, 0, 0), size),))


def can(name, xy, radius, height):
    shape = Shape("cylinder", Pose(), (radius, radius, height / 2))
    return SceneObject(name, name, True, Pose((*xy, height / 2)), (shape,))


def open_box(name, xy, size, movable=False):
    """Its frame is in the middle of its underside."""
    length, width, height = size
    shapes = [box_shape((0, 0, WALL_M / 2), (length, width, WALL_M))]
    for side in (-1, 1):
        shapes.append(box_shape((side * (length - WALL_M) / 2, 0, height / 2), (WALL_M, width, height)))
        shapes.append(box_shape((0, side * (width - WALL_M) / 2, height / 2), (length, WALL_M, height)))
    return SceneObject(name, name, movable, Pose((*xy, 0.0)), tuple(shapes))


def plate(xy, radius=0.08, slope=0.35):
    """A floor, and a rim of twelve boards that rise outwards by `slope` radians."""
    shapes = [Shape("cylinder", Pose((0, 0, 0.003)), (radius / 2, radius / 2, 0.003))]
    rising = Rotation.from_euler("y", -slope).as_matrix()
    for angle in np.radians(np.arange(0, 360, 30)):
        centre = yaw(angle) @ (0.75 * radius, 0, 0.003 + radius / 4 * np.sin(slope))
        shapes.append(Shape("box", Pose.of(centre, yaw(angle) @ rising), (radius / 4, radius / 4, 0.003)))
    return SceneObject("plate", "plate", True, Pose((*xy, 0.0)), tuple(shapes))


def drawer(travel, pulled_out):
    """Only a front, which opens towards the robot. Shut, it is at x = 0.4, with a level bar 4 cm before it."""
    front = box_shape((0.005, 0, 0), (0.01, 0.12, 0.04))
    bar = box_shape((-0.04, 0, 0), (0.012, 0.1, 0.012))
    posts = [box_shape((-0.02, y, 0), (0.04, 0.008, 0.008)) for y in (-0.046, 0.046)]
    joint = Articulation("slide", (-1.0, 0.0, 0.0), (0.4, 0.0, 0.06), pulled_out, 0.0, travel)
    pose = Pose((0.4 - pulled_out, 0.0, 0.06))
    return SceneObject("drawer", "drawer", False, pose, (front, bar, *posts), "cabinet", joint)


def door(angle):
    """A board 16 cm wide, hinged at (0.4, -0.08). Shut, it lies along +y; it opens towards the robot."""
    hinge = (0.4, -0.08, 0.06)
    joint = Articulation("hinge", (0.0, 0.0, 1.0), hinge, angle, 0.0, 1.5)
    board = box_shape((0, 0.08, 0), (0.012, 0.16, 0.1))
    return SceneObject("door", "door", False, Pose.of(hinge, yaw(angle)), (board,), "cabinet", joint)


def knob():
    """An upright blade at (0.3, 0), which turns about the vertical."""
    centre = (0.3, 0.0, 0.035)
    joint = Articulation("hinge", (0.0, 0.0, 1.0), centre, 0.0, 0.0, 2.0)
    blade = box_shape((0, 0, 0), (0.05, 0.014, 0.03))
    return SceneObject("knob", "knob", False, Pose(centre), (blade,), "stove", joint)


TABLE = block("table", (0.3, 0), (1.0, 1.2, 0.04), bottom=-0.04, movable=False)


def distance(item, points):
    """From points (..., 3) to the object; negative inside."""
    distances = []
    for shape in item.shapes:
        local = shape.pose.local(item.pose.local(points))
        beyond = np.abs(local) - shape.half_size
        if shape.kind == "cylinder":
            radial = np.linalg.norm(local[..., :2], axis=-1) - shape.half_size[0]
            beyond = np.stack([radial, beyond[..., 2]], axis=-1)
        distances.append(np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(axis=-1), 0))
    return np.min(distances, axis=0)


def lattice(low, high, spacing=0.01):
    sides = [np.linspace(a, b, int((b - a) / spacing) + 2) for a, b in zip(low, high, strict=True)]
    return np.array(list(product(*sides)))


FINGER = lattice(PIPER.gripper.finger.low, PIPER.gripper.finger.high)
PALM = np.vstack([lattice(part.low, part.high, 0.015) for part in PIPER.gripper.body])


def finger_points(opening):
    """In the tool frame."""
    finger = FINGER + np.array([0, opening / 2, 0])
    return np.vstack([finger, finger * (1, -1, 1)])


def hand_distance(item, poses, opening):
    """The least distance of the hand from the object, over tool poses (n, 4, 4)."""
    points = np.vstack([finger_points(opening), PALM])
    return min(distance(item, Pose.from_matrix(pose).apply(points)).min() for pose in poses)


def pointing_down(position, heading=0.0):
    """A tool pose. At a heading of 0 the fingers close along y."""
    return Pose.of(position, yaw(heading) @ np.diag([-1.0, 1.0, -1.0])).matrix


def joints_at(pose):
    joints = PIPER.chain.inverse(pose, HOME, iterations=100)
    np.testing.assert_allclose(PIPER.chain.forward(joints), pose, atol=2e-3)
    return joints

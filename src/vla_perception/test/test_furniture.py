"""Drawers, doors and knobs, on noisy depth images of boxes that are ray-cast here by the slab method.

Each piece is described in its own frame: on the table under the middle of its front, with x pointing out.
"""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vla_core.geometry import Bounds, Pose
from vla_core.kinematics.chain import Chain, Joint
from vla_core.language.spatial_relations import Destination, placement_region
from vla_core.robot import Frame, RobotState
from vla_core.scene import Scene
from vla_core.spec import ActionSpace, CameraSpec, GripperSpec, RobotSpec
from vla_description.parts import look_at
from vla_perception.articulation.furniture_tracker import FurnitureTracker
from vla_perception.segmentation.depth_views import DepthView
from vla_perception.tracking.tracker import Tracker

CAMERA = CameraSpec("main", width=220, height=180, fovy_deg=40, rate_hz=30)
CAMERA_POSE = look_at((0.6, 0.05, 0.65), (0.0, 0.0, 0.07))
FINGER = Bounds((-0.008, 0.0, -0.05), (0.008, 0.008, 0.005))
SPEC = RobotSpec(
    name="hand out of view",
    chain=Chain(Pose((-1, 0, 0)), (Joint("waist", Pose((0, 0, 0.1)), -1, 1, 1),), Pose()),
    finger_joints=(),
    gripper=GripperSpec(max_width=0.08, travel_time=0.5, finger=FINGER, body=(FINGER,)),
    cameras=(CAMERA,),
    action_space=ActionSpace("joint_position", 20, (-1, 0), (1, 1), (1,), 1, 0),
    workspace=Bounds((-0.3, -0.3, 0.0), (0.3, 0.3, 0.4)),
)
STATE = RobotState(np.zeros(1), np.zeros(1), Pose((-0.9, 0.0, 0.6)), 0.08)
HEADING = 0.35
WIDTH, DEPTH, HEIGHT = 0.3, 0.16, 0.18


def turned(angle, position=(0, 0, 0)):
    return Pose.of(position, Rotation.from_euler("z", angle).as_matrix())


FRONT = turned(HEADING, (-0.03, 0, 0))


@dataclass(frozen=True)
class Box:
    x: tuple
    y: tuple
    z: tuple
    frame: Pose = FRONT
    colour: tuple = (140, 110, 80)


def placed(boxes, pose):
    return [replace(box, frame=FRONT @ pose) for box in boxes]


def shell(wall):
    """Open at the front."""
    side = WIDTH / 2
    return [
        Box((-DEPTH, 0), (-side, side), (0, wall)),
        Box((-DEPTH, 0), (-side, side), (HEIGHT - wall, HEIGHT)),
        Box((-DEPTH, 0), (-side, wall - side), (0, HEIGHT)),
        Box((-DEPTH, 0), (side - wall, side), (0, HEIGHT)),
        Box((-DEPTH, wall - DEPTH), (-side, side), (0, HEIGHT)),
    ]


def bar(z):
    posts = [Box((0, 0.02), (y - 0.004, y + 0.004), (z - 0.004, z + 0.004)) for y in (-0.05, 0.05)]
    return [Box((0.02, 0.034), (-0.06, 0.06), (z - 0.007, z + 0.007)), *posts]


def stud(z):
    return [Box((0, 0.022), (-0.012, 0.012), (z - 0.012, z + 0.012))]


def chest(upper=0.0, lower=0.0, handle=bar):
    """Two drawers, pulled out so far. Their handles are at heights of 13 and 5 cm."""
    boxes = shell(0.01)
    for extension, bottom in ((upper, 0.091), (lower, 0.011)):
        z = (bottom, bottom + 0.078)
        drawer = [
            Box((-0.012, 0), (-0.139, 0.139), z),
            Box((-0.145, -0.139), (-0.139, 0.139), z),
            Box((-0.145, 0), (-0.139, -0.133), z),
            Box((-0.145, 0), (0.133, 0.139), z),
            Box((-0.145, 0), (-0.139, 0.139), (bottom, bottom + 0.008)),
        ]
        boxes += placed([*drawer, *handle(bottom + 0.039)], Pose((extension, 0, 0)))
    return boxes


def cupboard(angle):
    """Its door is hinged at the front's +y edge."""
    board = Box((0, 0.016), (-WIDTH, 0), (0.005, HEIGHT))
    handle = Box((0.016, 0.046), (-0.277, -0.263), (0.04, 0.14))
    return [*shell(0.02), *placed([board, handle], turned(angle, (0, WIDTH / 2, 0)))]


def hob(angle, base=True):
    """With a knob on its top, 4 cm behind the middle of its front edge."""
    grip = [Box((-0.025, 0.025), (-0.007, 0.007), (0.04, 0.08))]
    disc = [Box((-0.023, 0.023), (-0.023, 0.023), (0.04, 0.051))] if base else []
    return [Box((-0.22, 0), (-0.12, 0.12), (0, 0.04)), *placed(grip + disc, turned(angle, (-0.04, 0, 0)))]


def view_of(boxes, rng):
    boxes = [Box((-2, 2), (-2, 2), (-0.1, 0), colour=(220, 220, 220)), *boxes]
    depths = []
    for box in boxes:
        camera = box.frame.inverse() @ CAMERA_POSE
        rays = np.moveaxis(CAMERA.rays @ camera.rotation.T, -1, 0)
        low, high = (np.transpose([box.x, box.y, box.z]) - camera.position)[..., None, None] / rays
        entry = np.minimum(low, high).max(axis=0)
        depths.append(np.where((entry > 0) & (entry < np.maximum(low, high).min(axis=0)), entry, np.inf))
    depth = np.min(depths, axis=0) + rng.normal(0, 0.001, depths[0].shape)
    rgb = np.array([box.colour for box in boxes], np.uint8)[np.argmin(depths, axis=0)]
    return DepthView(CAMERA, CAMERA_POSE, Frame(rgb, depth.astype(np.float32)))


class Observer:
    def __init__(self, boxes):
        self.tracker = Tracker(SPEC)
        self.furniture = FurnitureTracker(self.tracker)
        self._rng = np.random.default_rng(0)
        self.parts = self.look(boxes)

    def look(self, boxes):
        self.loose = list(self.tracker.update(STATE, [view_of(boxes, self._rng)]).values())
        for track in self.furniture.bodies:
            track.name = "body"
        return self.furniture.parts()

    def floor_of(self, item, relation):
        """The height at which something would be put in or on it."""
        return placement_region(Destination(relation, item.name), Scene((item,)), item).aim[2]

    @property
    def body(self):
        (body,) = self.furniture.bodies.values()
        return body


@pytest.mark.parametrize(("handle", "reach"), [(bar, 0.034), (stud, 0.022)])
def test_each_handle_on_a_front_is_a_shut_drawer_that_slides_out_along_its_normal(handle, reach):
    observer = Observer(chest(handle=handle))
    assert [(part.name, part.parent) for part in observer.parts] == [(f"body_drawer_{n}", "body") for n in (1, 2)]
    for part, height in zip(observer.parts, (0.13, 0.05), strict=True):
        outline = FRONT.local(part.outline)
        outermost = outline[outline[:, 0] > outline[:, 0].max() - 0.004]
        assert (part.joint.kind, part.joint.position) == ("slide", 0.0)
        assert 0.7 * DEPTH < part.joint.upper < 0.145
        np.testing.assert_allclose(part.joint.axis, FRONT.rotation[:, 0], atol=0.02)
        np.testing.assert_allclose(outermost.mean(axis=0), (reach, 0, height), atol=0.005)
    assert observer.floor_of(observer.body, "on") == pytest.approx(HEIGHT, abs=0.004)
    assert observer.loose == []


def test_an_open_drawer_is_a_container_and_the_one_that_it_hides_is_inferred():
    observer = Observer(chest(upper=0.12))
    upper, lower = observer.parts
    assert upper.joint.position == pytest.approx(0.12, abs=0.005)
    assert observer.floor_of(upper, "in") == pytest.approx(0.099, abs=0.008)
    assert (upper.evidence, lower.evidence, lower.joint.position) == ("seen", "predicted", 0.0)


def test_what_lies_in_a_drawer_goes_in_with_it():
    def cube(extension):
        return placed(
            [Box((-0.1, -0.06), (-0.02, 0.02), (0.099, 0.139), colour=(30, 60, 220))], Pose((extension, 0, 0))
        )

    observer = Observer(chest(upper=0.13) + cube(0.13))
    upper, _ = observer.look(chest(upper=0.05) + cube(0.05))
    assert upper.joint.position == pytest.approx(0.05, abs=0.005)
    upper, _ = observer.look(chest() + cube(0.0))
    (hidden,) = observer.loose
    assert (upper.joint.position, upper.evidence, hidden.evidence) == (0.0, "seen", "occluded")
    np.testing.assert_allclose(FRONT.local(hidden.centroid)[:2], (-0.08, 0), atol=0.012)


def test_a_drawer_that_is_screened_from_view_is_not_reported_as_seen():
    screen = Box((0.1, 0.11), (-0.3, 0.2), (0, 0.3), colour=(30, 180, 40))
    parts = Observer(chest()).look([*chest(), screen])
    assert [(part.evidence, part.joint.position) for part in parts] == [("occluded", 0.0)] * 2


def test_furniture_that_is_taken_away_leaves_the_scene():
    observer = Observer(chest())
    assert observer.look([]) == [] and list(observer.tracker.fixtures) == []


def test_an_upright_handle_is_a_door_hinged_at_the_far_edge_whose_angle_is_then_measured():
    observer = Observer(cupboard(0.0))
    (door,) = observer.parts
    assert (door.label, door.joint.position, door.joint.axis) == ("door", 0.0, (0, 0, 1))
    np.testing.assert_allclose(FRONT.local(np.array(door.joint.anchor))[:2], (0, WIDTH / 2), atol=0.012)
    for angle in (0.5, 1.5):
        (door,) = observer.look(cupboard(angle))
        assert door.joint.position == pytest.approx(angle, abs=0.06) and door.evidence == "seen"


def test_the_cavity_behind_an_open_door_is_a_container():
    observer = Observer(cupboard(1.7))
    (door,) = observer.parts
    assert door.joint.position == pytest.approx(1.7, abs=0.06)
    assert observer.floor_of(observer.body, "in") == pytest.approx(0.02, abs=0.006)


@pytest.mark.parametrize("sense", [1, -1])
def test_a_knob_turns_on_whichever_way_it_is_seen_to_turn(sense):
    observer = Observer(hob(0.0))
    assert [(part.label, part.joint.position) for part in observer.parts] == [("knob", 0.0)]
    (knob,) = observer.look(hob(sense * 1.0))
    assert knob.joint.position == pytest.approx(1.0, abs=0.15)
    np.testing.assert_allclose(knob.joint.axis, (0, 0, sense), atol=1e-6)


CARTON = Box((-DEPTH, 0), (-WIDTH / 2, WIDTH / 2), (0, HEIGHT))
BASKET_WALLS = [Box((x - 0.006, x), (-0.1, 0.1), (0, 0.12)) for x in (0, -0.2)] + [
    Box((-0.2, 0), (y - 0.003, y + 0.003), (0, 0.12)) for y in (-0.1, 0.1)
]
WITHOUT_PARTS = {
    "box with a lid": [CARTON, Box((-DEPTH - 0.015, 0.015), (-0.165, 0.165), (HEIGHT - 0.02, HEIGHT))],
    "box with a bottle before it": [CARTON, Box((0.01, 0.04), (0.08, 0.11), (0, 0.13))],
    "basket with a handle": [*BASKET_WALLS, Box((-0.2, 0), (-0.1, 0.1), (0, 0.015)), *bar(0.08)],
    "shelf from which a book sticks out": [*shell(0.03), Box((-0.1, 0.04), (-0.05, 0.05), (0.03, 0.05))],
    "eraser on a book": hob(0.0, base=False),
}


@pytest.mark.parametrize("name", WITHOUT_PARTS)
def test_other_things_get_no_parts(name):
    assert Observer(WITHOUT_PARTS[name]).parts == []

import numpy as np
import pytest
from geometry_msgs.msg import Point
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header

from vla_core.control.waypoint_follower import Waypoint
from vla_core.geometry import Pose
from vla_core.language.spatial_relations import Destination
from vla_core.language.subgoals import Give, GoHome, GroundedGoal, Hold, Hover, Operate, Put, Wave
from vla_core.mission import PlanStep
from vla_core.robot import Masks
from vla_core.scene import Scene, SceneObject, Shape
from vla_core.status import Code, Refused
from vla_interfaces import msg
from vla_ros import convert

POSE = Pose((0.1, 0.2, 0.3), (0.0, 0.6, 0.0, -0.8))


def sent(message):
    return deserialize_message(serialize_message(message), type(message))


def test_status_codes_match_the_message():
    assert {code.name: int(code) for code in Code} == {
        n: getattr(msg.Status, n) for n in dir(type(msg.Status)) if n.isupper() and n[0] != "_"
    }


def test_scenes_and_waypoints_cross_the_wire_unchanged():
    scene = Scene((SceneObject("a", "an a", True, POSE, (Shape("capsule", POSE, (0.1, 0.1, 0.3)),)),))
    assert convert.scene_from(sent(convert.scene_message(Header(), scene))) == scene
    waypoints = [Waypoint(POSE, 0.03, 0.2, True, 0.5)]
    assert convert.waypoints_from(map(sent, convert.waypoint_messages(waypoints))) == waypoints


@pytest.mark.parametrize(
    ("pixels", "encoding", "step"),
    [(np.arange(24, dtype=np.uint8).reshape(2, 4, 3), "rgb8", 12), (np.ones((2, 4), np.float32), "32FC1", 16)],
)
def test_images_follow_the_ros_layout(pixels, encoding, step):
    image = sent(convert.image_message(Header(), pixels))
    assert (image.height, image.width, image.encoding, image.step) == (2, 4, encoding, step)
    assert bytes(image.data) == pixels.tobytes()


def test_a_chunk_of_broken_rows_is_refused():
    with pytest.raises(Refused, match="not whole actions"):
        convert.actions_from(msg.ActionChunk(action_size=7, actions=[0.0] * 8))


def test_masks_cross_the_wire_with_their_colours():
    colours = ((), ("white", "yellow"))
    masks = Masks(np.zeros((2, 4), np.uint8), np.ones((2, 4), np.float32), ("", "mug_1"), ("", "mug"), colours)
    assert convert.frame_from(sent(convert.depth_view_message(Header(), POSE, masks))).colours == colours


def test_a_detectors_doubts_cross_the_wire():
    scene = Scene((SceneObject("a", "mug", True, POSE, (), confidence=0.4, other_labels=("cup", "jar")),))
    assert convert.scene_from(sent(convert.scene_message(Header(), scene))) == scene


@pytest.mark.parametrize(
    "subgoal",
    [
        Put(("a", "b"), Destination("in", "c", "left"), every=True),
        Put(("a",), Destination("between", "b", other="c"), pushed=True),
        Put(("a",), Destination("at", "table", point=(0.1, -0.2, 0.0), radius=0.05)),
        Give(("a", "b"), every=True),
        Hold(("a",)),
        Operate("drawer", "closed"),
        Hover("a", 0.05),
        Wave(),
        GoHome(),
    ],
    ids=str,
)
def test_a_step_crosses_the_wire_with_its_data(subgoal):
    step = PlanStep("Do it.", "single", "why", GroundedGoal(subgoal, ("d",), True, ("e", "f")), "wave()")
    assert convert.step_from(sent(convert.step_message(step))) == step


def put_at(**place):
    return msg.GroundedGoal(action="put", objects=["a"], destination=msg.Destination(target="b", **place))


@pytest.mark.parametrize(
    ("goal", "cause"),
    [
        (msg.GroundedGoal(action="juggle", objects=["a"]), "no action 'juggle'"),
        (msg.GroundedGoal(action="give"), "for 0 objects"),
        (msg.GroundedGoal(action="give", objects=["a"] * 201), "at most 200"),
        (msg.GroundedGoal(action="operate", objects=["a"], state="ajar"), "state is 'ajar'"),
        (msg.GroundedGoal(action="hover", objects=["a"], height=-0.1), "height is -0.1"),
        (put_at(relation="round"), "relation is 'round'"),
        (put_at(relation="at"), "needs a finite point"),
        (put_at(relation="at", point=[Point(x=float("nan"))]), "needs a finite point"),
        (put_at(relation="between"), "needs `other`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_describes_no_goal_is_refused(goal, cause):
    with pytest.raises(Refused, match=cause):
        convert.step_from(msg.PlanStep(completion_mode="single", grounded=[goal]))

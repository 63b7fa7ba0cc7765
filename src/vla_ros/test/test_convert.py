import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header

from vla_core.control.waypoint_follower import Waypoint
from vla_core.geometry import Pose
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

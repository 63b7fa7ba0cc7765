"""The standard messages that the workspace builds where ROS lacks them, and the objects that go out in one."""

import json

import numpy as np
import pytest
from ament_index_python import get_package_share_path
from std_msgs.msg import Header

from vla_core.geometry import Pose
from vla_core.scene import Scene, SceneObject, Shape
from vla_ros.convert import pose_from
from vla_ros.detections import detections_message

# Generated from the definitions of control_msgs 5.8.0 and vision_msgs 4.1.1, which Jazzy has.
TYPE_HASHES = {
    "control_msgs/action/FollowJointTrajectory": "738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6",
    "control_msgs/action/GripperCommand": "e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84",
    "vision_msgs/msg/Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
}


@pytest.mark.parametrize("name", TYPE_HASHES)
def test_a_type_has_upstreams_hash(name):
    package, _, path = name.partition("/")
    description = json.loads((get_package_share_path(package) / f"{path}.json").read_text())
    assert {"type_name": name, "hash_string": f"RIHS01_{TYPE_HASHES[name]}"} in description["type_hashes"]


def test_a_detection_is_the_box_round_an_object_in_its_own_axes():
    turned = Pose((0.3, 0.1, 0.0), (0, 0, np.sqrt(0.5), np.sqrt(0.5)))
    body = Shape("box", Pose((0, 0, 0.05)), (0.04, 0.04, 0.05))
    handle = Shape("box", Pose((0.05, 0, 0.05)), (0.01, 0.005, 0.02))
    mug = SceneObject("mug_1", "mug", True, turned, (body, handle), confidence=0.8)
    table = SceneObject("table", "table", False, Pose(), (Shape("box", Pose(), (0.5, 0.5, 0.01)),))
    gone = SceneObject("can_1", "can", True, Pose(), (body,), evidence="missing")
    (detection,) = detections_message(Header(frame_id="world"), Scene((table, mug, gone))).detections
    (result,) = detection.results
    assert (detection.id, result.hypothesis.class_id, result.hypothesis.score) == ("mug_1", "mug", 0.8)
    size, centre = detection.bbox.size, pose_from(detection.bbox.center)
    assert (size.x, size.y, size.z) == pytest.approx((0.1, 0.08, 0.1))
    assert (*centre.xyz, *centre.xyzw) == pytest.approx((0.3, 0.11, 0.05, *turned.xyzw))

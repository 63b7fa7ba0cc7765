import numpy as np
import pytest
from std_msgs.msg import Header

from vla_core.geometry import Pose
from vla_core.scene import Scene, SceneObject, Shape
from vla_ros.convert import pose_from
from vla_ros.detections import detections_message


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

"""Perceived objects as 3D detections, the message that other ROS programs read."""

import numpy as np
from geometry_msgs.msg import PoseWithCovariance, Vector3
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray, ObjectHypothesis, ObjectHypothesisWithPose

from vla_core.geometry import Bounds, Pose
from vla_core.scene import Scene, SceneObject
from vla_ros import convert
from vla_ros.topics import Topic

DETECTIONS = Topic("detections", Detection3DArray, latched=True)


def detections_message(header: Header, scene: Scene) -> Detection3DArray:
    """Without the furniture, and without objects that are no longer where they were seen."""
    present = [item for item in scene.objects if not item.is_furniture and item.evidence != "missing"]
    return Detection3DArray(header=header, detections=[_detection(header, item) for item in present])


def _detection(header: Header, item: SceneObject) -> Detection3D:
    """Its box has the object's own axes."""
    box = Bounds.around(np.vstack([shape.outline() for shape in item.shapes]))
    centre = convert.pose_message(item.pose @ Pose.of(box.centre))
    x, y, z = box.size.tolist()
    hypothesis = ObjectHypothesis(class_id=item.label, score=float(item.confidence))
    return Detection3D(
        header=header,
        id=item.name,
        results=[ObjectHypothesisWithPose(hypothesis=hypothesis, pose=PoseWithCovariance(pose=centre))],
        bbox=BoundingBox3D(center=centre, size=Vector3(x=x, y=y, z=z)),
    )

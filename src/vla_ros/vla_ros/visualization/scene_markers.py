"""Markers for what RViz cannot draw from a robot's URDF."""

from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from vla_core.geometry import Pose
from vla_core.robot import Robot, RobotState
from vla_core.scene import Scene
from vla_core.shapes import proxy_geometry
from vla_ros import convert

MARKER_TYPES = {"box": Marker.CUBE, "sphere": Marker.SPHERE, "cylinder": Marker.CYLINDER, "capsule": Marker.CYLINDER}


def scene_markers(robot: Robot, state: RobotState, scene: Scene) -> MarkerArray:
    """The objects, and the arm if it has no URDF."""
    spec = robot.spec
    header = Header(frame_id=convert.WORLD_FRAME)
    bodies = [
        ("objects", item.pose, [(shape, proxy_geometry.colour_of(item)) for shape in item.shapes])
        for item in scene.objects
        if item.movable or f'<link name="{item.name}"' not in robot.urdf
    ]
    if not robot.urdf:
        frames = spec.chain.link_frames(state.joint_positions[: len(spec.chain.joints)])[:-1]
        poses = spec.chain.base, *map(Pose.from_matrix, frames)
        bodies += [("arm", pose, parts) for pose, parts in zip(poses, proxy_geometry.links(spec), strict=True)]
        bodies.append(("arm", state.tool_pose, list(proxy_geometry.hand(spec.gripper, state.gripper_width))))
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for group, pose, parts in bodies:
        for shape, (r, g, b) in parts:
            marker = Marker(header=header, ns=group, id=len(markers), type=MARKER_TYPES[shape.kind])
            marker.pose = convert.pose_message(pose @ shape.pose)
            marker.color = ColorRGBA(r=r, g=g, b=b, a=1.0)
            marker.scale.x, marker.scale.y, marker.scale.z = (2.0 * float(half) for half in shape.half_size)
            markers.append(marker)
    return MarkerArray(markers=markers)

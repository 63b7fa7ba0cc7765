"""A camera's picture with its pose and intrinsics, from a reply of `measure`, to draw a scene over."""

from vla_core.images import CameraPicture
from vla_interfaces.srv import Measure
from vla_ros import convert
from vla_ros.spec_json import spec_from

PICTURE_HEIGHT_PX = 480  # that a person can read captions on


def first_picture(measured: Measure.Response) -> CameraPicture | None:
    """The main camera's, or if that has no depth the next one's. None if no camera has depth."""
    if not measured.sights:
        return None
    camera = next(camera for camera in spec_from(measured.robot_spec).cameras if camera.has_depth)
    sight = measured.sights[0]
    rgb = convert.pixels_from(sight.image)
    return CameraPicture(rgb, camera.with_height(len(rgb)).intrinsics, convert.pose_from(sight.pose), camera.name)

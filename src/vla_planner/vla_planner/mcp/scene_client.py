"""The scene as the graph's skill has it: from the simulator or, on the other tracks, from perception."""

from copy import copy

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from vla_core.mission import View
from vla_core.spec import RobotSpec
from vla_core.status import Refused
from vla_interfaces.srv import Perceive
from vla_ros.clients import PERCEIVE_TIMEOUT_S, BlockingServiceClient, Check
from vla_ros.remote_robot import ObservationClient
from vla_ros.spec_listener import SpecListener

NEEDS_VOXPOSER = "These tools need VoxPoser as the skill, and this graph has another."


class SceneClient:
    """It asks the mission server which kind of graph this is, so it serves one that was attached to as well."""

    def __init__(self, node: Node, observer: ObservationClient, check: Check) -> None:
        self._observer = observer
        self._perceive = BlockingServiceClient(node, Perceive, "perceive", check, PERCEIVE_TIMEOUT_S)
        self._parameters = BlockingServiceClient(node, GetParameters, "mission_server/get_parameters", check)
        self._specs = SpecListener(node)

    @property
    def spec(self) -> RobotSpec:
        return self._specs.latest()

    @property
    def asks_approval(self) -> bool:
        return self._flag("approval")

    def require_voxposer(self) -> None:
        if not self._flag("takes_objects"):
            raise Refused(NEEDS_VOXPOSER)

    def view(self, about: str = "") -> View:
        """With every camera, the scene, and a picture to mark. `about` names what perception is to look for."""
        self.require_voxposer()
        observer = copy(self._observer)  # calls may overlap
        observer.perceive = self._perceive if self._flag("perceived") else None
        observer.about = about
        return observer.view(scene=True, picture=True)[0]

    def _flag(self, name: str) -> bool:
        (value,) = self._parameters(names=[name]).values
        return bool(value.bool_value)

"""The hardware subgraph: the nodes that drive a Piper, real or emulated."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from piper_driver.cell import DRIVER_KEYS, CanBusConfig, CellConfig
from vla_bringup import workspace
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_core import plugins
from vla_core.graph import NodeSpec
from vla_core.status import Refused
from vla_ros.runtime.domain import user_domain

REAL_PIPER = "piper"
EMULATED_PIPER = "piper_emulated"
PIPER_ROBOTS = (REAL_PIPER, EMULATED_PIPER)
DRIVER_NODE = NodeSpec("piper_driver", "piper", "piper_driver.node")
EMULATOR_NODE = NodeSpec("piper_driver", "emulator", "piper_driver.emulator.node")
MOVER_NODE = NodeSpec("piper_driver", "mover", "piper_driver.moves.node")


@dataclass(frozen=True)
class HardwareSubgraph:
    """A Piper's checked settings, from which its driver, CAN emulator and motion-planning nodes are described."""

    robot: str
    cell: CellConfig
    motion_planner: str
    domain: int  # the user's ROS domain, in which external camera nodes publish
    passive: bool = False  # the driver only reads the arm's state
    leader: bool = False  # and listens to a leader arm on the same bus
    faults: tuple[str, ...] = ()  # that the emulator starts with

    @classmethod
    def resolve(cls, settings: RobotGraphSettings) -> "HardwareSubgraph | None":
        """None if the robot is not a Piper."""
        if settings.robot not in PIPER_ROBOTS:
            return None
        if settings.clock != "realtime" or settings.track not in ("", "vision"):
            raise Refused(f"The robot '{settings.robot}' runs in real time, and on the vision track.")
        plugins.find("motion planner", settings.motion_planner)
        cell = CellConfig.read(settings.cell)
        workspace.require("piper")
        return cls(settings.robot, cell, settings.motion_planner, user_domain())

    @property
    def is_real(self) -> bool:
        return self.robot == REAL_PIPER

    @property
    def has_depth(self) -> bool:
        """With no cameras in its cell, the emulator has the desk's."""
        if not self.cell.cameras:
            return not self.is_real
        return any(camera.spec(name).has_depth for name, camera in self.cell.cameras.items())

    def require_cameras(self, depth: bool) -> None:
        if self.is_real and not self.cell.cameras:
            raise Refused("For this the Piper needs cameras. Describe them in a file, and name it with --cell.")
        if depth and not self.has_depth:
            raise Refused("Finding objects needs a camera with depth and a `pose`. Run `vla calibrate` for that.")

    def manifest_settings(self) -> dict[str, Any]:
        # The emulator has its own bus, and its own cameras unless the cell lists some.
        for_emulator = {"limits", "places", "tool_offset"} | ({"cameras"} if self.cell.cameras else set())
        cell_fields = None if self.is_real else for_emulator
        left_out = {"objects"} if any(self.cell.tool_offset) else {"objects", "tool_offset"}
        cell = self.cell.model_dump(mode="json", include=cell_fields, exclude=left_out)
        return {"robot": self.robot, "cell": cell}

    def nodes(self, suite: str = "") -> tuple[list[NodeSpec], dict[str, Any]]:
        """The nodes, and the robot node's options. Each call names new sockets, so no graph can reach another's arm.

        The emulator lays out the desk of `suite`, or else the built-in one.
        """
        link = f"vla-{uuid4().hex}"
        cell = self.cell
        nodes = []
        desk = {"suite": suite} if suite and not self.is_real else {}
        if not self.is_real:
            cell = cell.model_copy(update={"can": CanBusConfig(interface="vla_local", channel=f"{link}-can")})
            faults = (*self.faults, "leader_arm") if self.leader else self.faults
            nodes.append(EMULATOR_NODE.configured(channel=cell.can.channel, faults=" ".join(faults), **desk))
        for_driver = cell.model_dump(mode="json", include=DRIVER_KEYS)
        driver = DRIVER_NODE.configured(link=link, emulated=not self.is_real, **for_driver)
        nodes.append(driver.configured(passive=self.passive, leader=self.leader))
        for_robot = cell.model_dump(
            mode="json", include={"cameras"} if self.is_real else {"cameras", "can"}, exclude_defaults=True
        )
        return nodes, {"link": link, "cell": for_robot, "domain": self.domain, **desk}

    def mover(self, perceived: bool) -> NodeSpec:
        """The node that serves `move_to`. With `perceived`, it avoids the objects that the cameras find."""
        return MOVER_NODE.configured(planner=self.motion_planner, perceived=perceived)

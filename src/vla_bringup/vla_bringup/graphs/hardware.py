"""The part of a graph that drives a Piper, real or emulated."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from piper_driver.cell import Bus, Cell
from vla_bringup import workspace
from vla_bringup.graphs.settings import SimSettings
from vla_core import plugins
from vla_core.graph import NodeSpec
from vla_core.status import Refused
from vla_ros.runtime.domain import user_domain

REAL, EMULATED = "piper", "piper_emulated"
DRIVER = NodeSpec("piper_driver", "piper", "piper_driver.node")
EMULATOR = NodeSpec("piper_driver", "emulator", "piper_driver.emulator.node")
MOVER = NodeSpec("piper_driver", "mover", "piper_driver.moves.node")


@dataclass(frozen=True)
class Hardware:
    robot: str
    cell: Cell
    motion_planner: str
    domain: int  # the user's own, where cameras that are topics live

    @classmethod
    def resolve(cls, settings: SimSettings) -> "Hardware | None":
        if settings.robot not in (REAL, EMULATED):
            return None
        if settings.clock != "realtime" or settings.track not in ("", "vision"):
            raise Refused(f"The robot '{settings.robot}' runs in real time, and on the vision track.")
        plugins.find("motion planner", settings.motion_planner)
        cell = Cell.read(settings.cell)
        workspace.require("piper")
        return cls(settings.robot, cell, settings.motion_planner, user_domain())

    @property
    def real(self) -> bool:
        return self.robot == REAL

    @property
    def sees_depth(self) -> bool:
        return not self.real or any(camera.spec(name).has_depth for name, camera in self.cell.cameras.items())

    def require_cameras(self, depth: bool) -> None:
        if self.real and not self.cell.cameras:
            raise Refused("A mission on the Piper needs cameras. Describe them in a file, and name it with --cell.")
        if depth and not self.sees_depth:
            raise Refused("Finding objects needs a camera with depth and a `pose`. Run `vla calibrate` for that.")

    def facts(self) -> dict[str, Any]:
        """All that results depend on."""
        return {
            "robot": self.robot,
            "cell": self.cell.model_dump(mode="json", include=None if self.real else {"limits"}),
        }

    def nodes(self) -> tuple[list[NodeSpec], dict[str, Any]]:
        """And the robot's options. Each call names new sockets, so no graph can reach another's arm."""
        link, cell, nodes = f"vla-{uuid4().hex}", self.cell, []
        if not self.real:
            cell = cell.model_copy(update={"can": Bus(interface="vla_local", channel=f"{link}-can")})
            nodes.append(EMULATOR.configured(channel=cell.can.channel))
        nodes.append(DRIVER.configured(link=link, cell=cell.model_dump_json(), emulated=not self.real))
        return nodes, {"link": link, "cell": cell.model_dump(mode="json"), "domain": self.domain}

    def mover(self, perceived: bool) -> NodeSpec:
        limits = self.cell.limits.model_dump_json()
        return MOVER.configured(planner=self.motion_planner, limits=limits, perceived=perceived)

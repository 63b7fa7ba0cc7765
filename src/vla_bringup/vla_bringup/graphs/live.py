"""Live graphs: those that wait for goals, as `vla up` and the launch files start them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sim_bridges.desk.desk_scene import scene_of
from vla_bringup.graphs.eqa import EqaGraphBuilder
from vla_bringup.graphs.hardware import REAL_PIPER
from vla_bringup.graphs.settings import EqaSettings, GraphSettings, RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_bringup.options import OptionCondition, UnusedOption, refuse_unused
from vla_core.status import Refused
from vla_description.urdf import piper_urdf
from vla_ros.runtime.supervisor import Graph

SETTINGS_BY_KIND: dict[str, type[GraphSettings]] = {
    "sim": RobotGraphSettings,
    "hardware": RobotGraphSettings,
    "eqa": EqaSettings,
}
DEFAULTS_BY_KIND = {"hardware": {"robot": REAL_PIPER}}


@dataclass(frozen=True)
class LiveGraph:
    """A graph that is ready to start, with what RViz and the terminal show beside it."""

    title: str
    graph: Graph
    rviz: bool
    notes: list[str]  # for the user
    urdf: str = ""  # for robot_state_publisher; empty if that is not needed
    sim_time: bool = True


def resolve_live_graph(kind: str, values: Mapping[str, Any]) -> LiveGraph:
    """`kind` is sim, hardware or eqa. `values` are its settings."""
    if kind == "eqa":
        return _eqa_graph(EqaSettings.parse(values))
    return _robot_graph(kind, RobotGraphSettings.parse(values, **DEFAULTS_BY_KIND.get(kind, {})))


def _eqa_graph(settings: EqaSettings) -> LiveGraph:
    builder = EqaGraphBuilder.resolve(settings, "questions")
    note = f"Questions are recorded in {builder.run.path}; `vla score` on it writes the report."
    return LiveGraph(f"the scene {settings.scene}", builder.live_graph(), settings.rviz, [note], sim_time=False)


def _robot_graph(kind: str, settings: RobotGraphSettings) -> LiveGraph:
    try:
        refuse_unused(settings.given, "a graph with record:=false", {OptionCondition.RECORDING: settings.record})
        builder = RobotGraphBuilder.resolve(settings)
    except UnusedOption as unused:
        raise Refused(f"The setting {unused.option} {unused.reason}") from None
    builder.require_kind(kind)
    notes = list(builder.notes)
    if settings.record:
        notes.append(f"Missions are recorded in {builder.run.path}; `vla score` on it writes the report.")
    if builder.hardware:  # its robot node publishes the whole TF tree, on the wall's clock
        return LiveGraph(builder.robot_name, builder.live_graph(), settings.rviz, notes, sim_time=False)
    urdf = piper_urdf(scene_of(builder.setup).desk.furniture) if builder.suite.robot == "desk" else ""
    return LiveGraph(builder.robot_name, builder.live_graph(), settings.rviz, notes, urdf)

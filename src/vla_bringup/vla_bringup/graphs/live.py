"""The graphs that wait for goals, as `vla up` and the launch files start them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from vla_bringup.graphs.eqa import Eqa
from vla_bringup.graphs.hardware import REAL
from vla_bringup.graphs.settings import EqaSettings, Settings, SimSettings
from vla_bringup.graphs.sim import Sim
from vla_bringup.options import OptionCondition, UnusedOption, refuse_unused
from vla_core.status import Refused
from vla_description import desk
from vla_description.urdf import piper_urdf
from vla_ros.runtime.supervisor import Graph

SETTINGS: dict[str, type[Settings]] = {"sim": SimSettings, "hardware": SimSettings, "eqa": EqaSettings}
DEFAULTS = {"hardware": {"robot": REAL}}


@dataclass(frozen=True)
class LiveGraph:
    title: str
    graph: Graph
    rviz: bool
    notes: list[str]
    urdf: str = ""
    sim_time: bool = True


def live(kind: str, values: Mapping[str, Any]) -> LiveGraph:
    if kind == "eqa":
        eqa = Eqa.resolve(EqaSettings.parse(values), "questions")
        note = f"Questions are recorded in {eqa.run.path}; `vla score` on it writes the report."
        return LiveGraph(f"the scene {eqa.settings.scene}", eqa.live_graph(), eqa.settings.rviz, [note], sim_time=False)
    settings = SimSettings.parse(values, **DEFAULTS.get(kind, {}))
    try:
        refuse_unused(settings.given, "a graph with record:=false", {OptionCondition.RECORDING: settings.record})
        sim = Sim.resolve(settings)
    except UnusedOption as unused:
        raise Refused(f"The setting {unused.option} {unused.reason}") from None
    sim.require_kind(kind)
    notes = [f"Missions are recorded in {sim.run.path}; `vla score` on it writes the report."] * sim.settings.record
    urdf = piper_urdf(() if sim.hardware else desk.FURNITURE) if sim.suite.robot == "desk" else ""
    return LiveGraph(
        sim.settings.robot or sim.suite.robot, sim.live_graph(), sim.settings.rviz, [*sim.notes, *notes], urdf
    )

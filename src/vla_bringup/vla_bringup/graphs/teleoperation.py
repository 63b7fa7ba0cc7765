"""The graphs of `vla record`: a person in a policy's place, beside a policy, or at a leader arm."""

from dataclasses import replace

from vla_bringup import workspace
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.graph import NodeSpec, Policy
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup
from vla_eval.sweeps.worker import GraphFactory
from vla_policy_node.teleop.device import TeleopDeviceFile
from vla_policy_node.teleop.supervised_policy import POLICY_ACTION
from vla_ros.runtime.remapping import with_renamed
from vla_ros.runtime.supervisor import Graph
from vla_runs.run_folder import RunFolder

TELEOP_NODE = NodeSpec("vla_policy_node", "teleop", "vla_policy_node.teleop.node")
PIPER_LEADER = "piper_leader"


def teleoperation_policy(terminal: str, device: TeleopDeviceFile | None, fps: int, on_hardware: bool) -> Policy:
    node = TELEOP_NODE.configured(terminal=terminal, fps=fps, hardware=on_hardware)
    if device:
        node = node.configured(device=device.model_dump(mode="json"), python=workspace.python_of("lerobot"))
    return Policy(node, track="vision", author="a person, by teleoperation", settings={"fps": fps}, learned=False)


def with_leader(builder: RobotGraphBuilder) -> RobotGraphBuilder:
    """The driver and the teleoperation node only listen."""
    if not builder.hardware:
        raise Refused(f"--teleop {PIPER_LEADER} needs --robot piper or piper_emulated.")
    person = builder.policy
    at_leader = replace(
        person,
        node=person.node.configured(leader=True),
        author="a person, with a leader arm",
        settings={**person.settings, "teleop": PIPER_LEADER},
    )
    return replace(builder, policy=at_leader, hardware=replace(builder.hardware, leader=True))


def with_takeover(builder: RobotGraphBuilder, person: Policy) -> tuple[RobotGraphBuilder, GraphFactory]:
    """The teleoperation node serves `execute_skill`, and calls the builder's policy under another name."""
    policy = builder.policy
    supervised = replace(
        policy,
        node=with_renamed(policy.node, actions={"execute_skill": POLICY_ACTION}),
        author=f"{policy.author}, and a person who took over",
        settings={**policy.settings, **person.settings, "takeover": True},
        departures=(*policy.departures, "a person could take over, so this is no score of the policy."),
        published={},
    )
    builder = replace(builder, policy=supervised)

    def graph(run: RunFolder, setup: EpisodeSetup) -> Graph:
        plain = builder.graph(run, setup)
        return replace(plain, nodes=(*plain.nodes, person.node.configured(takeover=True)))

    return builder, graph

"""Option checks for a robot's graph: each works out which conditions hold, and refuses options with no effect."""

from sim_bridges.simulators import SIMULATOR_OPTIONS
from vla_bringup.graphs.goal_reader import ReaderChoice
from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.mcp_backend import BACKEND_SUITE
from vla_bringup.graphs.missions import MissionSubgraph
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.options import ConditionKey, OptionCondition, flag_of, refuse_unused
from vla_core.graph import Policy
from vla_core.models.settings import ModelSettings
from vla_core.suite import Suite


def refuse_unused_by_robot(
    given: list[str], settings: RobotGraphSettings, suite: Suite, hardware: HardwareSubgraph | None, policy: Policy
) -> None:
    refuse_unused(given, "an MCP back end", {OptionCondition.OWN_ROBOT: suite is not BACKEND_SUITE})
    is_simulated_here = not (settings.arena or (hardware and hardware.is_real))
    conditions: dict[ConditionKey, object] = {
        OptionCondition.PIPER: hardware,
        OptionCondition.SIMULATED_SCENE: is_simulated_here,
        OptionCondition.SEEDED: is_simulated_here or policy.learned,
        OptionCondition.LIVE_ARENA: settings.arena,
        OptionCondition.OWN_CLOCK: not settings.arena,
        **{option: suite.takes(name) and not hardware for name, option in SIMULATOR_OPTIONS.items()},
    }
    refuse_unused(given, _describe_robot(suite, hardware), conditions)


def refuse_unused_by_policy(
    given: list[str], settings: RobotGraphSettings, policy: Policy, program_model: ModelSettings | None
) -> None:
    conditions = {
        OptionCondition.LEARNED_POLICY: policy.learned,
        OptionCondition.REAL_TIME: settings.clock == "realtime",
        OptionCondition.INFERENCE: not policy.profile.get("checkpoint", "").startswith("replay://"),
        OptionCondition.PROGRAMS: program_model and policy.author == program_model.author,
        OptionCondition.ENDED_BY_VERIFIER: not policy.ends_by_itself,
    }
    refuse_unused(given, f"the policy {settings.policy}", conditions)


def refuse_unused_by_missions(
    given: list[str],
    settings: RobotGraphSettings,
    suite: Suite,
    missions: MissionSubgraph | None,
    program_model: ModelSettings | None,
    reader: ReaderChoice | None,
) -> None:
    refuse_unused(given, f"{suite.name}, whose tasks go straight to the policy", {OptionCondition.MISSIONS: missions})
    planner_model = missions.planner.model if missions else None
    verifier_model = missions.verifier.model if missions else None
    conditions = {
        OptionCondition.MAIN_MODEL: planner_model or (verifier_model and not settings.verifier_model),
        OptionCondition.VERIFIER_MODEL: verifier_model,
        OptionCondition.ANY_MODEL: planner_model or verifier_model or program_model or (reader and reader.configured),
        OptionCondition.READER: reader,
    }
    if missions:
        subject = f"the planner {missions.planner.plugin} and the verifier {missions.verifier.plugin}"
    else:
        subject = f"the policy {settings.policy}"
    refuse_unused(given, subject, conditions)


def refuse_unused_by_perception(given: list[str], settings: RobotGraphSettings, objects_needed: bool) -> None:
    subject = f"the {settings.track} track" if objects_needed else f"the policy {settings.policy}"
    refuse_unused(given, subject, {OptionCondition.PERCEPTION_MODELS: objects_needed and settings.track == "vision"})


def _describe_robot(suite: Suite, hardware: HardwareSubgraph | None) -> str:
    if hardware:
        return f"the robot {hardware.robot}"
    flags = ", ".join(flag_of(name) for name in SIMULATOR_OPTIONS if suite.takes(name))
    return f"{suite.name}, which takes {flags}" if flags else suite.name

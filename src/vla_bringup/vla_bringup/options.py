"""Option applicability: an option that is given where it would have no effect is refused, here and nowhere else.

An option is a flag of a command, or a setting of `vla up` and the launch files; both go by the same name.
`REQUIRED_CONDITIONS` lists the conditions that each needs. The code that works a condition out passes it to
`refuse_unused`.
"""

from argparse import Namespace
from collections.abc import Collection, Mapping
from enum import Enum
from typing import TypeVar

from sim_bridges.simulator_info import SimulatorOption
from sim_bridges.simulators import SIMULATOR_OPTIONS
from vla_core.status import Refused


class OptionCondition(Enum):
    """A condition under which an option has an effect. Each value completes "It applies to ..."."""

    OWN_GRAPH = "a graph that this command starts, without --attach"
    ROBOT_SUITE = "robots' suites"
    OWN_ROBOT = "a simulator or the Piper, not an MCP back end"
    PIPER = "the robots piper and piper_emulated"
    SIMULATED_SCENE = "a scene that is laid out here, in a simulator"
    SEEDED = "scenes, layouts and houses that are drawn at random here, and learned policies"
    OWN_CLOCK = "a robot whose clock is not a live harness's"
    LIVE_ARENA = "a live match, which needs --arena ws://HOST:PORT"
    PERCEPTION_MODELS = "runs that find objects with the cameras, on --track vision"
    LIVE_CAMERAS = "a robot's cameras, without COLOR and DEPTH"
    SAVED_FRAME = "a saved frame, given as COLOR and DEPTH"
    LEARNED_POLICY = "learned policies"
    REAL_TIME = "real time: in lock-step, the world waits for each answer"
    INFERENCE = "a policy that waits for a model's answers"
    PROGRAMS = "voxposer, whose programs a model can write"
    ENDED_BY_VERIFIER = "a policy that does not end by itself"
    MISSIONS = "missions. --planner rules runs a suite's tasks as missions"
    PLANNING = "a server that plans"
    ANY_MODEL = "runs that use a language model, as with --model"
    MAIN_MODEL = "a planner or verifier that needs a model, and is given no other"
    READER = "goals that the built-in planner, verifier or program writer takes"
    VERIFIER_MODEL = "a verifier that needs a model"
    PROMPT = "a verifier that reads a prompt from that folder"
    RECORDING = "a graph that records"
    UNATTENDED = "sweeps that a simulator judges"
    TWO_POLICIES = "trials of two policies"
    WATCHED = "a run that is watched, with --watch"
    LOCAL_WORKERS = "workers on this machine, without --ray"
    LOCKSTEP = "lock-step: a world in real time keeps its own pace"
    QUESTION_SUITE = "the question suites house, openeqa, hmeqa and express"
    QUESTION_FILE = "openeqa, hmeqa and express: house makes its own questions and scenes"
    USES_FRAMES = "a reasoner that looks at frames"
    SEVERAL_FRAMES = "a reasoner that looks at several frames of a memory"
    NAVIGATION = "a reasoner that walks through a house or a scene"
    FREE_TEXT = "answers in free text: multiple choice is marked by its key"
    CAN_STOP_EARLY = "multiple choice, with frontier, random_walk or explore_eqa"
    STOPS_EARLY = "early stopping, with --stop-from"
    LEROBOT = "--to lerobot"
    RUN_FOLDER = "a run, not the studio's demonstrations"
    CALIBRATION = "a calibration, without --board"
    PREFLIGHT = "the checks of a Piper"
    EMULATOR = "the robot piper_emulated"

    @property
    def applies_to(self) -> str:
        return self.value


# As a condition, a simulator's option stands for "the suite takes this option".
ConditionKey = OptionCondition | SimulatorOption
ConditionT = TypeVar("ConditionT", bound=ConditionKey)

ALWAYS: tuple[OptionCondition, ...] = ()
_GRAPH = (OptionCondition.OWN_GRAPH, OptionCondition.LIVE_CAMERAS)
_ROBOT_GRAPH = (*_GRAPH, OptionCondition.ROBOT_SUITE)
_ROBOT = (*_ROBOT_GRAPH, OptionCondition.OWN_ROBOT)
_LEARNED = (*_ROBOT, OptionCondition.LEARNED_POLICY)
_VISION = (OptionCondition.OWN_GRAPH, OptionCondition.ROBOT_SUITE, OptionCondition.PERCEPTION_MODELS)
_MISSION = (*_ROBOT_GRAPH, OptionCondition.MISSIONS)
_QUESTIONS = (OptionCondition.QUESTION_SUITE,)
_DATA_SET = (OptionCondition.LEROBOT, OptionCondition.RUN_FOLDER)

REQUIRED_CONDITIONS: dict[str, tuple[ConditionKey, ...]] = {
    # The graph
    "attach": ALWAYS,
    "namespace": ALWAYS,
    "network": ALWAYS,
    "params_file": ALWAYS,
    "rviz": ALWAYS,
    "config": _ROBOT_GRAPH,
    "record": ALWAYS,
    "out": (*_GRAPH, OptionCondition.RECORDING),
    "video_fps": (*_MISSION, OptionCondition.RECORDING),
    # The robot and its scene
    "robot": (*_ROBOT_GRAPH, OptionCondition.CALIBRATION, OptionCondition.PREFLIGHT),
    "suite": _GRAPH,
    "scene": (*_GRAPH, OptionCondition.OWN_ROBOT, OptionCondition.SIMULATED_SCENE),  # a desk's file, or a house
    "task": (*_ROBOT, OptionCondition.SIMULATED_SCENE),
    "episode": (*_ROBOT, OptionCondition.SIMULATED_SCENE),
    "seed": (*_GRAPH, OptionCondition.OWN_ROBOT, OptionCondition.SEEDED),
    "clock": (*_ROBOT, OptionCondition.OWN_CLOCK),
    "track": _ROBOT,
    "cell": (*_ROBOT_GRAPH, OptionCondition.PIPER, OptionCondition.CALIBRATION),
    "motion_planner": (*_ROBOT_GRAPH, OptionCondition.PIPER, OptionCondition.CALIBRATION),
    **{name: (*_ROBOT, option) for name, option in SIMULATOR_OPTIONS.items()},
    "arena": _ROBOT,
    "agent": (*_ROBOT, OptionCondition.LIVE_ARENA),
    # Perception
    "objects": _VISION,
    "segmenter": _VISION,
    "namer": _VISION,
    "intrinsics": (OptionCondition.SAVED_FRAME,),
    "find": ALWAYS,
    "results": ALWAYS,
    # The policy
    "policy": (*_GRAPH, OptionCondition.OWN_ROBOT),
    "checkpoint": _LEARNED,
    "replan": _LEARNED,
    "chunking": _LEARNED,
    "latency": _LEARNED,
    "max_chunk_age": (*_LEARNED, OptionCondition.REAL_TIME),
    "policy_timeout": (*_LEARNED, OptionCondition.INFERENCE),
    "program_model": (*_ROBOT, OptionCondition.PROGRAMS),
    # Missions and language models
    "mission": (*_MISSION, OptionCondition.PROMPT),
    "planner": (*_MISSION, OptionCondition.PLANNING),
    "verifier": _MISSION,
    "approval": _MISSION,
    "recovery": _MISSION,
    "skill_timeout": _MISSION,
    "stall_timeout": (*_MISSION, OptionCondition.OWN_ROBOT),
    "verify_interval": (*_MISSION, OptionCondition.ENDED_BY_VERIFIER),
    "model": (*_GRAPH, OptionCondition.MAIN_MODEL),
    "verifier_model": (*_MISSION, OptionCondition.VERIFIER_MODEL),
    "reader_model": (*_ROBOT, OptionCondition.READER),
    "model_timeout": (*_GRAPH, OptionCondition.ANY_MODEL),
    "model_max_tokens": (*_GRAPH, OptionCondition.ANY_MODEL),
    "reasoning_effort": (*_GRAPH, OptionCondition.ANY_MODEL),
    "model_cache": (*_GRAPH, OptionCondition.ANY_MODEL),
    # Sweeps and pages
    "tasks": ALWAYS,
    "episodes": ALWAYS,
    "workers": (OptionCondition.UNATTENDED,),
    "judge": (OptionCondition.ROBOT_SUITE,),
    "unblind": (OptionCondition.TWO_POLICIES,),
    "shard": (OptionCondition.UNATTENDED,),
    "label": ALWAYS,
    "max_steps": (OptionCondition.NAVIGATION,),
    "instruction": (OptionCondition.ROBOT_SUITE,),
    "no_frames": (OptionCondition.ROBOT_SUITE,),
    "videos": (OptionCondition.ROBOT_SUITE,),
    "show": (OptionCondition.ROBOT_SUITE,),
    "ray": (OptionCondition.ROBOT_SUITE, OptionCondition.UNATTENDED),
    "watch": (OptionCondition.ROBOT_SUITE, OptionCondition.LOCAL_WORKERS),
    "speed": (OptionCondition.WATCHED, OptionCondition.LOCKSTEP),
    "port": (OptionCondition.WATCHED,),
    "runs": ALWAYS,
    # Questions
    "questions": (*_QUESTIONS, OptionCondition.QUESTION_FILE),
    "frames": (*_QUESTIONS, OptionCondition.QUESTION_FILE, OptionCondition.USES_FRAMES),
    "scenes": (*_QUESTIONS, OptionCondition.QUESTION_FILE, OptionCondition.USES_FRAMES),
    "bag": (OptionCondition.USES_FRAMES,),
    "house": (OptionCondition.USES_FRAMES,),
    "choices": ALWAYS,
    "max_frames": (*_QUESTIONS, OptionCondition.SEVERAL_FRAMES),
    "judge_model": (*_QUESTIONS, OptionCondition.FREE_TEXT),
    "stop_from": (*_QUESTIONS, OptionCondition.CAN_STOP_EARLY),
    "risk": (*_QUESTIONS, OptionCondition.STOPS_EARLY),
    # Merging and tables
    "merged": ALWAYS,
    "format": ALWAYS,
    "by": ALWAYS,
    # Exports
    "to": ALWAYS,
    "only": (OptionCondition.RUN_FOLDER,),
    "fps": _DATA_SET,
    "size": _DATA_SET,
    "cameras": _DATA_SET,
    "failures": _DATA_SET,
    # The arm
    "power_off": ALWAYS,
    "resume": ALWAYS,
    "board": ALWAYS,
    "pictures": (OptionCondition.PREFLIGHT,),
    "inject": (OptionCondition.PREFLIGHT, OptionCondition.EMULATOR),
    "result": (OptionCondition.CALIBRATION,),
    "teleop": ALWAYS,
    # Servers and graders
    "host": ALWAYS,
    "batch": ALWAYS,
    "db": ALWAYS,
    "layouts": ALWAYS,
    "cases": ALWAYS,
    "debug": ALWAYS,  # asks for what always happens
}
IRREGULAR_FLAGS = {"recovery": "--no-recovery", "approval": "--ask or --yes", "result": "--out"}


class UnusedOption(Refused):
    """An option was given where it would have no effect."""

    def __init__(self, option: str, reason: str) -> None:
        super().__init__(f"{flag_of(option)} {reason}")
        self.option = option
        self.reason = reason


def refuse_unused(given: Collection[str], subject: str, conditions: Mapping[ConditionT, object]) -> None:
    """Raises for the first given option that needs a condition which is false for `subject`. Others are not checked."""
    unmet = {condition for condition, holds in conditions.items() if not holds}
    for option in given:
        for condition in REQUIRED_CONDITIONS[option]:
            if condition in unmet:
                reason = f"does not apply to {subject}. It applies to {condition.applies_to}. Leave it out."
                raise UnusedOption(option, reason)


def given_options(arguments: Namespace) -> list[str]:
    """The options of a command line that are not at their defaults."""
    return [
        name
        for name, value in vars(arguments).items()
        if name in REQUIRED_CONDITIONS and value != arguments.parser.get_default(name)
    ]


def flag_of(option: str) -> str:
    return IRREGULAR_FLAGS.get(option, f"--{option.replace('_', '-')}")

"""Graph settings: all that configures a graph. `vla up` and the launch files take these as `name:=value`."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from vla_core.config.spelling import did_you_mean
from vla_core.models.settings import ReasoningEffort
from vla_core.status import Refused


class GraphSettings(BaseModel):
    """The settings that every kind of graph has."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    model_timeout: float | None = Field(None, gt=0, le=280, description="seconds for one request; by default 60")
    model_max_tokens: int | None = Field(None, gt=0, description="of a reply with its reasoning; by default as needed")
    reasoning_effort: ReasoningEffort = Field("", description="of models at an endpoint; by default each model's own")
    model_cache: str = Field("", description="a folder of replies to share between runs; by default the run's own")
    out: str = Field("", description="the run folder; by default a new one under runs/")
    namespace: str = Field("", pattern=r"^(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?$", description="for every node")
    network: Literal["loopback", "open"] = Field("loopback", description="open: leave DDS as the environment sets it")
    params_file: str = Field("", description="a ROS params file, whose values replace those that the settings give")
    rviz: bool = Field(False, description="start RViz (ros2 launch only)")

    _defaults: Mapping[str, Any] = PrivateAttr(default={})  # a command's own, which override the fields'

    @classmethod
    def parse(cls, values: Mapping[str, Any], **defaults: Any) -> Self:
        values = {**defaults, **values}
        for name in values:
            if name not in cls.model_fields:
                hint = did_you_mean(name, cls.model_fields)
                raise Refused(f"Unknown setting '{name}'.{hint} The settings are: {', '.join(cls.model_fields)}.")
        try:
            settings = cls(**{name: value for name, value in values.items() if value not in ("", None)})
        except ValidationError as invalid:
            error = invalid.errors()[0]
            raise Refused(f"{error['loc'][0]} cannot be '{error['input']}': {error['msg']}.") from None
        settings._defaults = defaults
        return settings

    @property
    def given(self) -> list[str]:
        """The names of the settings that are not at their defaults."""
        fields = type(self).model_fields
        return [name for name, value in self if value != self._defaults.get(name, fields[name].default)]


class RobotGraphSettings(GraphSettings):
    """The settings of a robot's graph, simulated or real. Each of the simulators' options has a field here."""

    robot: str = Field(
        "", description="desk, libero, piper or piper_emulated; by default the suite's robot, or the desk"
    )
    cell: str = Field("", description="for the Piper: a YAML file of its bus, limits, cameras and places")
    motion_planner: str = Field("ompl", description="for the Piper's `move_to`: ompl or moveit")
    suite: str = Field("", description="the suite whose scene is laid out; by default the robot's usual one")
    scene: str = Field("", description="a YAML file of your own desk, in place of a suite")
    task: int = Field(0, description="index of the task whose scene is laid out")
    episode: int = Field(0, description="index of the start state")
    seed: int | None = Field(None, description="by default the suite's standard seed")
    clock: Literal["realtime", "lockstep"] = Field("realtime", description="realtime or lockstep")
    policy: str = Field("", description="the skill that moves the robot; by default the config file's, or voxposer")
    track: Literal["", "state", "masks", "vision"] = Field("", description="by default state; on the Piper, vision")
    objects: str = Field("", description="on vision: a folder of photos, with a subfolder for each object to teach")
    segmenter: str = Field("", description="on vision: the plug-in that finds instances, as NAME or NAME:MODEL")
    namer: str = Field("", description="on vision: the plug-in that names them, as NAME or NAME:MODEL")
    replan: int | None = Field(None, gt=0, description="actions applied from each chunk; by default the policy's usual")
    checkpoint: str = Field("", description="a folder, a name on the hub or a server, in place of the profile's own")
    chunking: Literal["auto", "wait", "switch", "blend", "rtc"] = Field("auto", description="how chunks are joined")
    latency: float = Field(0.0, ge=0, le=10_000, description="ms that each inference takes on the robot's clock")
    max_chunk_age: float = Field(1.0, ge=0.1, le=30, description="in real time: seconds that an answer may be late")
    policy_timeout: float = Field(90.0, gt=0, le=540, description="seconds that a policy server may take to answer")
    render: Literal["exact", "fast"] = Field("exact", description="fast: LIBERO renders sooner, with other pixels")
    allow_drift: bool = Field(False, description="run LIBERO even if it differs from the reference")
    stand_in: bool = Field(False, description="in SimplerEnv, a plain box for a table whose mesh is missing")
    arena: str = Field("", description="for VSArena: a live harness to play on, such as ws://127.0.0.1:8787")
    agent: str = Field("", description="the name to play under there")
    mission: str = Field("", description="a mission folder; by default the suite's built-in one")
    config: str = Field("", description="a config.json, as VLAPilot's")
    model: str = Field("", description="the model that plans and verifies: NAME at OPENAI_BASE_URL, or local:NAME")
    verifier_model: str = Field("", description="another model for the verifier")
    program_model: str = Field("", description="a model that writes VoxPoser's programs; by default its grammar does")
    reader_model: str = Field("", description="reads loose goals; by default the model in use, or a local one; or none")
    planner: str = Field("", description="the planner plug-in; by default vlm with a model, else rules")
    verifier: str = Field("", description="the verifier plug-in; by default vlm with a model, else scene")
    approval: Literal["", "ask", "skip"] = Field("", description="ask or skip; by default asked on hardware only")
    recovery: bool = Field(True, description="try a failed step again, and plan again")
    faults: bool = Field(False, description="the simulator sets off one fault in each episode")
    skill_timeout: float | None = Field(None, gt=0, description="robot seconds for one run of a skill; by default 60")
    stall_timeout: float = Field(5.0, ge=0, description="robot seconds that a skill may leave the arm still; 0: any")
    verify_interval: float | None = Field(None, gt=0, description="robot seconds between verdicts; by default 2")
    record: bool = Field(True, description="write a bag for each mission")
    video_fps: float = Field(5.0, ge=0, description="frames a second of the main camera in each bag")


class EqaSettings(GraphSettings):
    """The settings of the graph that answers questions."""

    policy: str = Field("frontier", description="the reasoner, for goals that name none")
    model: str = Field("", description="NAME at OPENAI_BASE_URL, or local:NAME; by default a small local one")
    scene: str = Field("0-0", description="a house as SEED-NUMBER, or a .glb file for habitat-sim")
    max_frames: int = Field(32, gt=0, le=50, description="of a memory, that a reasoner may look at")
    max_steps: int | None = Field(None, gt=0, le=1000, description="of a walk; by default 3 times the root of the area")

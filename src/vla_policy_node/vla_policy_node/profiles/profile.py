"""The policy profile's schema: what a model expects and emits. docs/profiles.md lists the keys."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, model_validator

from vla_core.config.config_schema import ConfigSection
from vla_core.config.files import read_yaml
from vla_core.language.parser import same_meaning
from vla_core.status import Refused
from vla_policy_node.backends.plugin_policy import class_file

MAX_PROFILE_BYTES = 64 * 1024
PROFILE_FILE = "profile.yaml"  # beside a data set or a checkpoint
PLUGIN_SCHEME = "plugin://"  # as the checkpoint, before an entry point's name or FILE.py:Class
MAX_ACTION_SCALE = 10.0  # a whole turn for a normalised 1 is 6.28
MODES_OF_KEY = {  # of `actions`, for the keys that not every mode applies
    "rotation": ("tool_delta", "tool_pose"),
    "clip": ("tool_delta", "tool_pose"),
    "scale": ("tool_delta", "tool_pose", "joint_delta", "joint_position"),
    "delta_from": ("tool_delta", "joint_delta"),
    "axes": ("tool_pose",),
}

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
Orientation = Literal["upright", "mirrored", "upside_down", "rotated"]
RotationCode = Literal["rotation_vector", "euler", "quaternion", "rotation_6d", "rotation_6d_columns"]
StatePart = Literal[
    "joints",
    "gripper",
    "gripper_width",
    "fingers",
    "tool_position",
    "tool_rotation_vector",
    "tool_rotation_vector_unwrapped",
    "tool_euler",
    "tool_quaternion",
    "tool_quaternion_wxyz",
    "tool_rotation_6d",
    "tool_rotation_6d_columns",
]
ToolAxes = Annotated[Literal["tool", "controller"], AnyCase]
ImageSide = Annotated[int, Field(ge=8, le=4096)]


def _optional(default: Any, **constraints: Any) -> Any:
    """A key that is left out of dumps while it has its default, so that it changes no stored run's fingerprint."""
    return Field(default=default, exclude_if=lambda value: value == default, **constraints)


class CameraProfile(ConfigSection):
    """How one camera's frames are preprocessed. The steps happen in the order of these keys."""

    key: str
    orientation: Annotated[Orientation, AnyCase] = "upright"
    jpeg: bool = False
    size: tuple[ImageSide, ImageSide] | None = None  # width, height; by default the checkpoint's, or else the camera's
    fit: Annotated[Literal["stretch", "pad"], AnyCase] = "stretch"
    filter: Annotated[Literal["bilinear", "bicubic", "lanczos", "box"], AnyCase] = "bilinear"
    crop: float = Field(default=1.0, gt=0.1, le=1)  # share of the area that is kept, and enlarged again
    channels: Annotated[Literal["rgb", "bgr"], AnyCase] = "rgb"
    depth_key: str = _optional("")  # for its depth in metres, in the same pixels
    intrinsics_key: str = _optional("")  # for the camera matrix of those pixels
    pose_key: str = _optional("")  # for its optical frame, as a matrix (4, 4) in the profile's frame

    @property
    def geometry_keys(self) -> list[str]:
        return [key for key in (self.depth_key, self.intrinsics_key, self.pose_key) if key]


class StateProfile(ConfigSection):
    """One state vector of the model's inputs: its key, and the parts that are joined to make it."""

    key: str
    parts: Annotated[tuple[Annotated[StatePart, AnyCase], ...], OneOrMany] = Field(min_length=1)
    axes: ToolAxes = _optional("tool")  # whose orientation the rotations are


class GripperProfile(ConfigSection):
    """The model's convention for the gripper, in the model's own numbers."""

    open: float
    closed: float
    binary: bool = False  # whichever is nearer counts
    relative: bool = False  # they ask for a change, and half way between them for none
    deadband: float = Field(default=0.0, ge=0)  # of a relative value

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.open == self.closed:
            raise ValueError("open and closed must differ")
        return self


class ActionProfile(ConfigSection):
    """The meaning of the model's rows. A row is the arm's values, then the gripper's."""

    mode: Annotated[Literal["robot", "joint_position", "joint_delta", "tool_delta", "tool_pose"], AnyCase]
    rate: float = Field(gt=0, le=1000)  # rows a second
    gripper: GripperProfile
    rotation: Annotated[RotationCode, AnyCase] = "rotation_vector"
    scale: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] = (1.0, 1.0)  # to metres, to radians
    clip: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] | None = None  # of both, before that
    delta_from: Annotated[Literal["previous", "observation"], AnyCase] = "previous"
    concludes: bool = False  # a further value ends each row: above 0.5, the instruction is carried out
    replan: int | None = Field(default=None, gt=0)  # rows between inferences
    axes: ToolAxes = _optional("tool")  # whose orientation a tool pose gives
    padding: int = _optional(0, ge=0)  # further values at the end of each row, which are dropped

    def check_as_written(self, source: str) -> None:
        """Refuses likely slips in a user's file. It is no validator, because a run's stored profile must still open."""
        changed = self.model_dump(exclude_defaults=True)
        for key, modes in MODES_OF_KEY.items():
            if key in changed and self.mode not in modes:
                raise Refused(
                    f"{source}, at actions.{key}: it has no effect in the mode {self.mode}, only in {', '.join(modes)}."
                )
        if max(self.scale) > MAX_ACTION_SCALE:
            raise Refused(
                f"{source}, at actions.scale: a row is multiplied by it to give metres and radians, "
                "so millimetres and degrees take [0.001, 0.01745]."
            )


class PromptProfile(ConfigSection):
    """How the instruction is put to the model."""

    key: str = "prompt"
    template: str = Field(default="{instruction}", pattern=r"\{instruction\}")
    lower_case: bool = False


class PublishedResults(ConfigSection):
    """The success rates that a model's authors report, for comparison."""

    source: str
    success_rates: dict[str, Annotated[float, Field(ge=0, le=1)]]  # by suite


class Profile(ConfigSection):
    """All that the pipeline needs to know to run one model on a robot."""

    robots: Annotated[tuple[Annotated[str, AnyCase], ...], OneOrMany] = Field(min_length=1)
    cameras: dict[str, CameraProfile] = Field(max_length=8)  # by the robot's names
    actions: ActionProfile
    state: Annotated[tuple[StateProfile, ...], OneOrMany] = ()
    prompt: PromptProfile = PromptProfile()
    angles: Annotated[Literal["radians", "degrees"], AnyCase] = "radians"  # of joints
    frame: Annotated[Literal["world", "base"], AnyCase] = "world"  # of tool poses and deltas
    history: int | None = Field(default=None, ge=1, le=16)  # observations, a row apart; by default the checkpoint's
    checkpoint: str = ""
    backend: Annotated[Literal["lerobot", "openvla"], AnyCase] = "lerobot"  # unless the checkpoint is an address
    options: dict[str, str | bool | int | float] = Field(default={})  # for the back end
    normalisation: Annotated[Literal["model", "mean_std", "min_max", "quantiles"], AnyCase] = "model"
    statistics: str = ""  # a JSON file
    instructions: Annotated[tuple[str, ...], OneOrMany] = ()  # all that it was trained on, if it reads no language
    published: PublishedResults | None = None
    checkpoints: dict[str, str] = _optional({})  # by suite, in place of `checkpoint`
    requests: dict[str, str | bool | int | float] = _optional({})  # to the benchmark, by vla-eval's names

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        keys = [self.prompt.key, *self.array_keys, *self.geometry_keys]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"the key '{repeated[0]}' is used twice")
        if self.checkpoint and self.checkpoints and list(self.checkpoints.values()) != [self.checkpoint]:
            raise ValueError("give `checkpoint` or `checkpoints`, not both")
        if self.normalisation != "model" and not self.statistics:
            raise ValueError(f"normalisation by {self.normalisation} needs `statistics`, a JSON file")
        return self

    @classmethod
    def read(cls, file: Path) -> "Profile":
        """The paths of the checkpoint and the statistics are taken as relative to the file, if they exist there."""
        values = read_yaml(file, MAX_PROFILE_BYTES)
        if values is None:
            raise Refused(f"{file} is empty.")
        profile = cls.parse(values, str(file))
        profile.actions.check_as_written(str(file))
        return profile.with_fields(
            checkpoint=_beside(file, profile.checkpoint),
            checkpoints={suite: _beside(file, written) for suite, written in profile.checkpoints.items()},
            statistics=_beside(file, profile.statistics),
        )

    @property
    def plugin(self) -> str:
        """The name of the policy plug-in that is the model, or an empty string."""
        return self.checkpoint.removeprefix(PLUGIN_SCHEME) if self.checkpoint.startswith(PLUGIN_SCHEME) else ""

    @property
    def array_keys(self) -> list[str]:
        return [camera.key for camera in self.cameras.values()] + [state.key for state in self.state]

    @property
    def geometry_keys(self) -> list[str]:
        """Of depth, intrinsics and camera poses."""
        return [key for camera in self.cameras.values() for key in camera.geometry_keys]

    def serves(self, instruction: str) -> bool:
        """Whether the model can take the instruction, in any wording that the grammar parses the same."""
        return not self.instructions or any(same_meaning(instruction, known) for known in self.instructions)

    def require_instruction(self, instruction: str) -> None:
        if not self.serves(instruction):
            raise Refused(
                f"The policy reads no language, and cannot do '{instruction}'. It learnt: {' '.join(self.instructions)}"
            )

    def with_fields(self, **changes: Any) -> "Profile":
        return self.model_copy(update=changes)

    def with_actions(self, **changes: Any) -> "Profile":
        return self.with_fields(actions=self.actions.model_copy(update=changes))

    def with_cameras(self, cameras: list[str], **changes: Any) -> "Profile":
        changed = {name: self.cameras[name].model_copy(update=changes) for name in cameras}
        return self.with_fields(cameras=self.cameras | changed)

    def with_state_parts(self, substitutes: dict[str, str]) -> "Profile":
        """With each part of the state that is a key of `substitutes` replaced by its value."""
        states = []
        for state in self.state:
            parts = tuple(substitutes.get(part, part) for part in state.parts)
            states.append(state.model_copy(update={"parts": parts}))
        return self.with_fields(state=tuple(states))

    def for_server(self, address: str) -> "Profile":
        """As a server's client needs it: without what concerns loading and normalising, which the server does."""
        checkpoints = dict.fromkeys(self.checkpoints, address)
        return self.with_fields(
            checkpoint=address, checkpoints=checkpoints, statistics="", normalisation="model", options={}
        )

    def as_yaml(self) -> str:
        values = self.model_dump(mode="json", exclude_defaults=True)
        return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)


def _beside(file: Path, written: str) -> str:
    """A path or FILE.py:Class as an absolute one, if it exists relative to `file`."""
    path = file.parent / Path(written).expanduser()
    return str(path.resolve()) if written and (class_file(str(path)) or path).exists() else written

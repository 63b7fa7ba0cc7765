"""What a model expects and emits. docs/profiles.md lists the keys."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field, model_validator

from vla_core.config.config_schema import ConfigSection
from vla_core.config.files import read_yaml
from vla_core.language.grammar import normalise, parse_instruction
from vla_core.status import Refused

MAX_BYTES = 64 * 1024
FILE_NAME = "profile.yaml"  # beside a data set or a checkpoint
PLUGIN = "plugin://"  # as the checkpoint, before an entry point's name
MAX_SCALE = 10.0  # a whole turn for a normalised 1 is 6.28
MODES_OF_KEY = {  # of `actions`, for the keys that not every mode applies
    "rotation": ("tool_delta", "tool_pose"),
    "clip": ("tool_delta", "tool_pose"),
    "scale": ("tool_delta", "tool_pose", "joint_delta", "joint_position"),
    "delta_from": ("tool_delta", "joint_delta"),
}

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
Orientation = Literal["upright", "mirrored", "upside_down", "rotated"]
RotationCode = Literal["rotation_vector", "euler", "quaternion", "rotation_6d"]
Part = Literal[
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
]
Side = Annotated[int, Field(ge=8, le=4096)]


class CameraProfile(ConfigSection):
    """The steps happen in the order of these keys."""

    key: str
    orientation: Annotated[Orientation, AnyCase] = "upright"
    jpeg: bool = False
    size: tuple[Side, Side] | None = None  # width, height; by default the checkpoint's, or else the camera's
    fit: Annotated[Literal["stretch", "pad"], AnyCase] = "stretch"
    filter: Annotated[Literal["bilinear", "bicubic", "lanczos", "box"], AnyCase] = "bilinear"
    crop: float = Field(default=1.0, gt=0.1, le=1)  # share of the area that is kept, and enlarged again
    channels: Annotated[Literal["rgb", "bgr"], AnyCase] = "rgb"


class StateProfile(ConfigSection):
    key: str
    parts: Annotated[tuple[Annotated[Part, AnyCase], ...], OneOrMany] = Field(min_length=1)


class GripperProfile(ConfigSection):
    """The model's own numbers."""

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
    """A row is the arm's values, then the gripper's."""

    mode: Annotated[Literal["robot", "joint_position", "joint_delta", "tool_delta", "tool_pose"], AnyCase]
    rate: float = Field(gt=0, le=1000)  # rows a second
    gripper: GripperProfile
    rotation: Annotated[RotationCode, AnyCase] = "rotation_vector"
    scale: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] = (1.0, 1.0)  # to metres, to radians
    clip: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] | None = None  # of both, before that
    delta_from: Annotated[Literal["previous", "observation"], AnyCase] = "previous"
    concludes: bool = False  # a further value ends each row: above 0.5, the instruction is carried out
    replan: int | None = Field(default=None, gt=0)  # rows between inferences

    def check_as_written(self, source: str) -> None:
        """For a user's file only: the profile that a run has stored must still open."""
        changed = self.model_dump(exclude_defaults=True)
        for key, modes in MODES_OF_KEY.items():
            if key in changed and self.mode not in modes:
                raise Refused(
                    f"{source}, at actions.{key}: it has no effect in the mode {self.mode}, only in {', '.join(modes)}."
                )
        if max(self.scale) > MAX_SCALE:
            raise Refused(
                f"{source}, at actions.scale: a row is multiplied by it to give metres and radians, "
                "so millimetres and degrees take [0.001, 0.01745]."
            )


class PromptProfile(ConfigSection):
    key: str = "prompt"
    template: str = Field(default="{instruction}", pattern=r"\{instruction\}")
    lower_case: bool = False


class Published(ConfigSection):
    source: str
    success_rates: dict[str, Annotated[float, Field(ge=0, le=1)]]  # by suite


class Profile(ConfigSection):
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
    published: Published | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        keys = [self.prompt.key, *self.array_keys]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"the key '{twice[0]}' is used twice")
        if self.normalisation != "model" and not self.statistics:
            raise ValueError(f"normalisation by {self.normalisation} needs `statistics`, a JSON file")
        return self

    @classmethod
    def read(cls, file: Path) -> "Profile":
        """Files that it names are looked for beside it."""
        if (values := read_yaml(file, MAX_BYTES)) is None:
            raise Refused(f"{file} is empty.")
        profile = cls.parse(values, str(file))
        profile.actions.check_as_written(str(file))
        paths = {key: file.parent / Path(getattr(profile, key)).expanduser() for key in ("checkpoint", "statistics")}
        found = {key: str(path.resolve()) for key, path in paths.items() if getattr(profile, key) and path.exists()}
        return profile.but(**found)

    @property
    def plugin(self) -> str:
        """The name of the policy plug-in that is its model, if one is."""
        return self.checkpoint.removeprefix(PLUGIN) if self.checkpoint.startswith(PLUGIN) else ""

    @property
    def array_keys(self) -> list[str]:
        return [camera.key for camera in self.cameras.values()] + [each.key for each in self.state]

    def serves(self, instruction: str) -> bool:
        """In any wording that the stack's grammar reads the same."""
        plain, meant = normalise(instruction), parse_instruction(instruction)
        same = (
            normalise(known) == plain or (meant and parse_instruction(known) == meant) for known in self.instructions
        )
        return not self.instructions or any(same)

    def require_instruction(self, instruction: str) -> None:
        if not self.serves(instruction):
            raise Refused(
                f"The policy reads no language, and cannot do '{instruction}'. It learnt: {' '.join(self.instructions)}"
            )

    def but(self, **changes: Any) -> "Profile":
        return self.model_copy(update=changes)

    def acting(self, **changes: Any) -> "Profile":
        return self.but(actions=self.actions.model_copy(update=changes))

    def seeing(self, cameras: list[str], **changes: Any) -> "Profile":
        changed = {name: self.cameras[name].model_copy(update=changes) for name in cameras}
        return self.but(cameras=self.cameras | changed)

    def as_yaml(self) -> str:
        values = self.model_dump(mode="json", exclude_defaults=True)
        return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120)

"""The usual mistakes of convention in a profile, each with the profile that would correct it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from vla_policy_node.profiles.profile import GripperProfile, Profile

# An index has a bit for each axis, so flips compose by exclusive or.
ORIENTATIONS = ("upright", "mirrored", "upside_down", "rotated")
FLIP_DESCRIPTIONS = {0b01: "left to right", 0b10: "upside down", 0b11: "both ways (turned by 180 degrees)"}
OTHER_WRAPPING = {
    "tool_rotation_vector": "tool_rotation_vector_unwrapped",
    "tool_rotation_vector_unwrapped": "tool_rotation_vector",
}


@dataclass(frozen=True)
class Mistake:
    """A hypothesis about what is wrong with a profile."""

    name: str
    corrected: Profile


def usual_mistakes(profile: Profile, robot_cameras: Sequence[str] = ()) -> Iterator[Mistake]:
    yield _inverted_gripper(profile)
    yield from _swapped_cameras(profile, robot_cameras)
    yield from _flipped_images(profile)
    if profile.cameras:
        yield _swapped_colours(profile)
    rewrapped = profile.with_state_parts(OTHER_WRAPPING)
    if rewrapped.state != profile.state:
        yield Mistake("Wrong rotation vector: its angle wraps differently in training", rewrapped)
    if profile.actions.mode.startswith("joint"):
        unit = "radians" if profile.angles == "degrees" else "degrees"
        yield Mistake(f"Wrong units: the model's angles are in {unit}", profile.with_fields(angles=unit))
        mode = "joint_delta" if profile.actions.mode == "joint_position" else "joint_position"
        yield Mistake(f"Wrong action mode: the model emits {mode}", profile.with_actions(mode=mode))


def _inverted_gripper(profile: Profile) -> Mistake:
    gripper = profile.actions.gripper
    inverted = GripperProfile(**{**gripper.model_dump(), "open": gripper.closed, "closed": gripper.open})
    return Mistake("Inverted gripper: open and closed are the wrong way round", profile.with_actions(gripper=inverted))


def _swapped_cameras(profile: Profile, robot_cameras: Sequence[str]) -> Iterator[Mistake]:
    cameras = profile.cameras
    for one, other in combinations(cameras, 2):
        corrected = profile.with_fields(cameras=cameras | {one: cameras[other], other: cameras[one]})
        yield Mistake(f"Swapped cameras: {one} and {other} have each other's keys", corrected)
    unused_cameras = [name for name in robot_cameras if name not in cameras]
    for used, unused in product(cameras, unused_cameras):
        renamed = {(unused if name == used else name): camera for name, camera in cameras.items()}
        corrected = profile.with_fields(cameras=renamed)
        yield Mistake(f"Swapped cameras: the model gets {used} in place of {unused}", corrected)


def _flipped_images(profile: Profile) -> Iterator[Mistake]:
    """Of all cameras together, and then of each alone."""
    groups = [[name] for name in profile.cameras]
    if len(groups) > 1:
        groups.insert(0, list(profile.cameras))
    for group, (flip, description) in product(groups, FLIP_DESCRIPTIONS.items()):
        corrected = profile
        for name in group:
            current = ORIENTATIONS.index(profile.cameras[name].orientation)
            corrected = corrected.with_cameras([name], orientation=ORIENTATIONS[current ^ flip])
        yield Mistake(f"Flipped image: the model gets {' and '.join(group)} flipped {description}", corrected)


def _swapped_colours(profile: Profile) -> Mistake:
    cameras = list(profile.cameras)
    other_order = "rgb" if profile.cameras[cameras[0]].channels == "bgr" else "bgr"
    return Mistake("Swapped colours: red and blue are exchanged", profile.with_cameras(cameras, channels=other_order))

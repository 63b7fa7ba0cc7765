"""The usual mistakes of convention, each as the profile that would mend it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from vla_policy_node.profiles.profile import GripperProfile, Profile

# In this order, two of them in a row are the one at the exclusive or of their indices.
ORIENTATIONS = ("upright", "mirrored", "upside_down", "rotated")
FLIPPED = {1: "left to right", 2: "upside down", 3: "both ways (turned by 180 degrees)"}
WRAPPING = ("tool_rotation_vector", "tool_rotation_vector_unwrapped")


@dataclass(frozen=True)
class Mistake:
    name: str
    mended: Profile


def usual_mistakes(profile: Profile, robot_cameras: Sequence[str] = ()) -> Iterator[Mistake]:
    cameras = list(profile.cameras)
    gripper = profile.actions.gripper
    inverted = GripperProfile(**{**gripper.model_dump(), "open": gripper.closed, "closed": gripper.open})
    yield Mistake("Inverted gripper: open and closed are the wrong way round", profile.acting(gripper=inverted))
    for one, other in combinations(cameras, 2):
        swapped = profile.cameras | {one: profile.cameras[other], other: profile.cameras[one]}
        yield Mistake(f"Swapped cameras: {one} and {other} have each other's keys", profile.but(cameras=swapped))
    for one, spare in product(cameras, (name for name in robot_cameras if name not in cameras)):
        moved = {spare if name == one else name: camera for name, camera in profile.cameras.items()}
        yield Mistake(f"Swapped cameras: the model gets {one} in place of {spare}", profile.but(cameras=moved))
    for group in ([cameras] if len(cameras) > 1 else []) + [[name] for name in cameras]:
        for flip, how in FLIPPED.items():
            mended = profile
            for name in group:
                now = ORIENTATIONS.index(profile.cameras[name].orientation)
                mended = mended.seeing([name], orientation=ORIENTATIONS[now ^ flip])
            yield Mistake(f"Flipped image: the model gets {' and '.join(group)} flipped {how}", mended)
    if cameras:
        other_order = "rgb" if profile.cameras[cameras[0]].channels == "bgr" else "bgr"
        yield Mistake("Swapped colours: red and blue are exchanged", profile.seeing(cameras, channels=other_order))
    exchange = dict(zip(WRAPPING, WRAPPING[::-1], strict=True))
    state = tuple(
        each.model_copy(update={"parts": tuple(exchange.get(part, part) for part in each.parts)})
        for each in profile.state
    )
    if state != profile.state:
        yield Mistake("Wrong rotation vector: its angle wraps differently in training", profile.but(state=state))
    if profile.actions.mode.startswith("joint"):
        unit = "radians" if profile.angles == "degrees" else "degrees"
        yield Mistake(f"Wrong units: the model's angles are in {unit}", profile.but(angles=unit))
        mode = "joint_delta" if profile.actions.mode == "joint_position" else "joint_position"
        yield Mistake(f"Wrong action mode: the model emits {mode}", profile.acting(mode=mode))

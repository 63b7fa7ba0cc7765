"""Profile resolution: from the values of --policy and --checkpoint to a complete profile."""

import inspect
import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.config.files import read_text
from vla_core.config.spelling import normalise_key, with_known_keys
from vla_core.graph import PolicyRequest
from vla_core.status import Fault, Refused
from vla_policy_node.backends.adapters import ADAPTER_CONFIG_FILE
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.backends.plugin_policy import class_file, is_plain_policy
from vla_policy_node.backends.replay import ReplayModel
from vla_policy_node.backends.vla_eval_server import VlaEvalModel
from vla_policy_node.backends.websocket_client import host_and_port
from vla_policy_node.profiles.plugin_profiles import plugin_profile
from vla_policy_node.profiles.profile import PLUGIN_SCHEME, PROFILE_FILE, Profile
from vla_policy_node.profiles.statistics import read_statistics

HANDSHAKE_TIMEOUT_S = 5.0  # for a server to describe itself before a run starts
MAX_CHECKPOINT_CONFIG_BYTES = 2**20
TYPES_WITHOUT_LANGUAGE = ("act", "diffusion", "vqbet", "tdmpc")  # of LeRobot's policies
CHECKPOINT_SUBFOLDERS = ("pretrained_model", "checkpoints/last/pretrained_model")  # of lerobot-train's output
CHECKPOINT_OPTIONS = (
    "device",
    "weights_prefix",
    "base_model",
    "compile",
    "domain_id",
    "unnorm_key",
    "trust_remote_code",
)
FINGERPRINT_SAMPLES = 16  # of each file
FINGERPRINT_SAMPLE_BYTES = 2**20


def find_profile(request: PolicyRequest) -> Profile:
    name = request.name
    if "://" in name or name in ("openpi", "vla-eval", "openvla-oft", "replay"):
        if request.checkpoint:
            raise Refused("--checkpoint goes with a profile, not with an address.")
        return _for_address(request)
    if class_file(name) or (name in plugins.names("policy") and is_plain_policy(plugins.load("policy", name))):
        return plugin_profile(name, request.checkpoint)
    profile, given = _from_disk(request)
    if profile.plugin or class_file(profile.checkpoint):
        return plugin_profile(profile.plugin or profile.checkpoint, given, profile)
    checkpoint = given or _checkpoint_for_suite(profile, request)
    read_statistics(profile)  # refuses a bad file before anything starts
    if class_file(checkpoint):
        profile = plugin_profile(checkpoint.removeprefix(PLUGIN_SCHEME), "", profile)
    elif "://" in checkpoint:
        profile = _with_address(profile, checkpoint, request.suite)
    else:
        profile = _with_checkpoint(profile, checkpoint)
    has_suite = request.suite in profile.checkpoints
    return profile.with_fields(checkpoints={request.suite: profile.checkpoint} if has_suite else {})


def training_data(checkpoint: Path) -> Path | None:
    """The folder of the data set that lerobot-train says it read, if that is still there."""
    root = _read_config(checkpoint, "train_config.json").get("dataset", {}).get("root")
    if not root:
        return None
    candidates = (folder / root for folder in (Path.cwd(), *checkpoint.parents))  # it may be relative
    return next((candidate for candidate in candidates if (candidate / "meta").is_dir()), None)


def fingerprint(profile: Profile) -> str:
    """A digest of the profile and of samples of the weights.

    Every release's runs have it; `model_digests` covers whole files.
    """
    digest = sha256(profile.with_fields(published=None).model_dump_json().encode())
    checkpoint = Path(profile.checkpoint)
    files = [Path(profile.statistics)]
    if profile.plugin:
        files.append(class_file(profile.plugin) or Path(inspect.getfile(plugins.load("policy", profile.plugin))))
        checkpoint = Path(str(profile.options.get("checkpoint", checkpoint)))
    files += [checkpoint, *checkpoint.glob("*.safetensors"), *checkpoint.glob("*.mcap")]
    for file in sorted(filter(Path.is_file, files)):
        with file.open("rb") as content:
            for sample in range(FINGERPRINT_SAMPLES):
                content.seek(file.stat().st_size * sample // FINGERPRINT_SAMPLES)
                digest.update(content.read(FINGERPRINT_SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def _from_disk(request: PolicyRequest) -> tuple[Profile, str]:
    """A built-in profile, a profile file, or a checkpoint's profile; and the checkpoint that the user gave, if any."""
    name = request.name
    built_in = sorted(file.stem for file in request.profiles.glob("*.yaml"))
    for stem in (name, f"{name}_{_robot_family(request)}"):
        if stem in built_in:
            return Profile.read(request.profiles / f"{stem}.yaml"), request.checkpoint
    path = Path(name).expanduser()
    if path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        return Profile.read(path), request.checkpoint
    if path.suffix.lower() == ".py":
        raise Refused(f"Name the class too: --policy {name}:CLASS.")
    if path.exists():
        return _shipped_with(_locate_checkpoint(name), request), request.checkpoint or name
    raise Refused(f"'{name}' is no file or folder, and none of the built-in profiles: {', '.join(built_in)}.")


def _checkpoint_for_suite(profile: Profile, request: PolicyRequest) -> str:
    checkpoint = profile.checkpoints.get(request.suite, "") if profile.checkpoints else profile.checkpoint
    if checkpoint:
        return checkpoint
    if not profile.checkpoints:
        raise Refused(f"The profile {request.name} names no model. Give one with --checkpoint.")
    raise Refused(
        f"{request.name} has a model for {', '.join(profile.checkpoints)}, and none for "
        f"{request.suite or 'all suites'}. Name one of those suites, or give --policy PROFILE --checkpoint MODEL."
    )


def _robot_family(request: PolicyRequest) -> str:
    return request.robot.removesuffix("_emulated")


def _with_address(profile: Profile, address: str, suite: str) -> Profile:
    profile = profile.with_fields(checkpoint=address)
    match address.partition("://")[0]:
        case "vla-eval":
            return _negotiated_with_server(profile, suite)
        case "openpi" | "openvla-oft":
            host_and_port(address)  # refuses a bad address
            return profile
        case "plugin":
            return plugin_profile(profile.plugin, "", profile)
    raise Refused(f"--checkpoint is a folder, a name on the hub, FILE.py:Class or a server's address, not '{address}'.")


def _for_address(request: PolicyRequest) -> Profile:
    """The profile that a bag or a server gives, or else the built-in one for its protocol and the robot."""
    address = request.name
    scheme = address.partition("://")[0]
    if scheme == "replay":
        return ReplayModel(address).profile()
    if scheme == "openpi":
        model = OpenpiModel(address, HANDSHAKE_TIMEOUT_S)
        with suppress(Fault):  # a stock server that is busy, or not yet up, is waited for later
            if served := model.extension_metadata(Cancellation()).get("profile"):
                profile = Profile.parse(served, f"The profile of {address}").for_server(address)
                _checkpoint_for_suite(profile, request)  # refuses a model that is for another suite
                return profile
    host_and_port(address)  # refuses a bad address
    file = request.profiles / f"{scheme.replace('-', '_')}_{request.robot}.yaml"
    if not file.is_file():
        raise Refused(
            f"{address} does not answer, or does not say what its model expects of the robot '{request.robot}'. "
            f"Give --policy PROFILE --checkpoint {address}."
        )
    profile = Profile.read(file).with_fields(checkpoint=address)
    return _negotiated_with_server(profile, request.suite) if scheme == "vla-eval" else profile


def _negotiated_with_server(profile: Profile, suite: str) -> Profile:
    profile = profile.with_fields(options={"suite": suite} | profile.options)
    try:
        return VlaEvalModel(profile.checkpoint, HANDSHAKE_TIMEOUT_S).negotiate(profile)
    except Fault as fault:
        raise Refused(str(fault)) from None


def _locate_checkpoint(name: str) -> Path:
    path = Path(name).expanduser()
    for subfolder in CHECKPOINT_SUBFOLDERS:
        if (path / subfolder).is_dir():
            return (path / subfolder).resolve()
    return path.resolve()


def _folder_of(checkpoint: Path) -> Path:
    return checkpoint.parent if checkpoint.is_file() else checkpoint


def _read_config(checkpoint: Path, name: str = "config.json") -> dict[str, Any]:
    file = _folder_of(checkpoint) / name
    try:
        return dict(json.loads(read_text(file, MAX_CHECKPOINT_CONFIG_BYTES))) if file.is_file() else {}
    except (ValueError, TypeError) as error:
        raise Refused(f"{file} is not a JSON object: {error}.") from None


def _with_checkpoint(profile: Profile, name: str) -> Profile:
    try:
        profile = profile.with_fields(options=with_known_keys(profile.options, CHECKPOINT_OPTIONS))
    except ValueError as problem:
        raise Refused(f"In the profile's options, {problem}") from None
    if profile.geometry_keys:
        raise Refused("Depth, intrinsics and camera poses go to a class or a server, not to a checkpoint.")
    path = _locate_checkpoint(name)
    if not path.exists():
        is_hub_name = name.count("/") == 1 and not name.startswith((".", "/", "~")) and not path.parent.exists()
        if not is_hub_name:
            raise Refused(f"There is no checkpoint at {name}.")
        return profile.with_fields(checkpoint=name)
    config = _read_config(path) or _read_config(path, ADAPTER_CONFIG_FILE)
    if not config:
        raise Refused(f"{path} is not a checkpoint: it needs a config.json, which describes the network.")
    reads_language = config.get("type") not in TYPES_WITHOUT_LANGUAGE
    return profile.with_fields(checkpoint=str(path), instructions=() if reads_language else profile.instructions)


def _shipped_with(checkpoint: Path, request: PolicyRequest) -> Profile:
    """The profile in the checkpoint's folder, or in its data set's, or else the built-in one for its type.

    A profile that came with a checkpoint cannot vouch for that checkpoint's code, so `trust_remote_code` is dropped.
    """
    built_in = request.profiles / f"{_read_config(checkpoint).get('type')}_{_robot_family(request)}.yaml"
    candidates = [_folder_of(checkpoint) / PROFILE_FILE]
    if data := training_data(checkpoint):
        candidates.append(data / PROFILE_FILE)
    for file in (*candidates, built_in):
        if file.is_file():
            profile = Profile.read(file)
            options = {key: value for key, value in profile.options.items() if normalise_key(key) != "trustremotecode"}
            return profile.with_fields(checkpoint=str(checkpoint), options=options, published=None)
    raise Refused(
        f"Nothing says what {checkpoint} expects of the robot. Put a {PROFILE_FILE} in it (`vla export` writes one "
        "beside each data set), or give --policy PROFILE --checkpoint DIR."
    )

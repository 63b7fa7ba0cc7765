"""From what a user calls a policy to its whole profile."""

import inspect
import json
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.config.files import parse_yaml, read_text
from vla_core.config.spelling import squeezed, with_known_keys
from vla_core.graph import PolicyRequest
from vla_core.status import Fault, Refused
from vla_policy_node.backends.openpi import OpenpiModel
from vla_policy_node.backends.plugin_policy import is_plain_policy
from vla_policy_node.backends.replay import ReplayModel
from vla_policy_node.backends.vla_eval_server import VlaEvalModel
from vla_policy_node.backends.websocket_client import server_of
from vla_policy_node.profiles.profile import FILE_NAME, PLUGIN, Profile
from vla_policy_node.profiles.statistics import read_statistics

GREETING = 5.0  # s that a server may take to introduce itself before a run starts
MAX_CONFIG_BYTES = 2**20
WORDLESS = ("act", "diffusion", "vqbet", "tdmpc")
TRAINED = ("pretrained_model", "checkpoints/last/pretrained_model")  # under what lerobot-train writes
OPTIONS = ("device", "weights_prefix", "unnorm_key", "trust_remote_code")  # of the back ends that load checkpoints
SAMPLE = 2**20  # bytes


def find_profile(request: PolicyRequest) -> Profile:
    name, checkpoint = request.name, request.checkpoint
    if "://" in name or name in ("openpi", "vla-eval", "replay"):
        if checkpoint:
            raise Refused("--checkpoint goes with a profile, not with an address.")
        return _for_address(request)
    if name in plugins.names("policy") and is_plain_policy(kind := plugins.load("policy", name)):
        return _with_plugin(_declared_by(kind, name).but(checkpoint=PLUGIN + name), checkpoint)
    path = Path(name).expanduser()
    built_in = sorted(file.stem for file in request.profiles.glob("*.yaml"))
    if file := next((each for each in (name, f"{name}_{_family(request)}") if each in built_in), None):
        profile = Profile.read(request.profiles / f"{file}.yaml")
    elif path.is_file() and path.suffix.lower() in (".yaml", ".yml"):
        profile = Profile.read(path)
    elif path.exists():
        checkpoint = checkpoint or name
        profile = _beside(_located(name), request)
    else:
        raise Refused(f"'{name}' is no file or folder, and none of the built-in profiles: {', '.join(built_in)}.")
    if profile.plugin:
        return _with_plugin(profile, checkpoint)
    if not (checkpoint := checkpoint or profile.checkpoint):
        raise Refused(f"The profile {name} names no model. Give one with --checkpoint.")
    read_statistics(profile)
    if "://" not in checkpoint:
        return _with_checkpoint(profile, checkpoint)
    profile = profile.but(checkpoint=checkpoint)
    match checkpoint.partition("://")[0]:
        case "vla-eval":
            return _agreed_with_server(profile)
        case "openpi":
            server_of(checkpoint)
            return profile
        case "plugin":
            return _with_plugin(profile, "")
    raise Refused(f"--checkpoint is a folder, a name on the hub, openpi://… or vla-eval://…, not '{checkpoint}'.")


def training_data(profile: Profile) -> Path | None:
    """The folder of the data set that lerobot-train says it read, if that is still there."""
    root = _config(Path(profile.checkpoint), "train_config.json").get("dataset", {}).get("root")
    if not root:
        return None
    places = (folder / root for folder in (Path.cwd(), *Path(profile.checkpoint).parents))  # it may be relative
    return next((place for place in places if (place / "meta").is_dir()), None)


def fingerprint(profile: Profile) -> str:
    """Of the profile and samples of the weights. Every release's runs have it; `model_digests` covers whole files."""
    digest, path = sha256(profile.but(published=None).model_dump_json().encode()), Path(profile.checkpoint)
    files = [Path(profile.statistics)]
    if profile.plugin:
        files.append(Path(inspect.getfile(plugins.load("policy", profile.plugin))))
        path = Path(str(profile.options.get("checkpoint", path)))
    files += [path, *path.glob("*.safetensors"), *path.glob("*.mcap")]
    for file in sorted(filter(Path.is_file, files)):
        with file.open("rb") as content:
            for share in range(16):  # of large weights, samples
                content.seek(file.stat().st_size * share // 16)
                digest.update(content.read(SAMPLE))
    return digest.hexdigest()[:16]


def _family(request: PolicyRequest) -> str:
    return request.robot.removesuffix("_emulated")


def _declared_by(kind: Any, name: str) -> Profile:
    source = f"The profile of the policy '{name}'"
    match getattr(kind, "profile", None):
        case Path() as file:
            return Profile.read(file)
        case str(text):
            return Profile.parse(parse_yaml(text, source), source)
        case None:
            raise Refused(f"The policy '{name}' needs a `profile`: YAML text, a Path to some, or a dict.")
        case values:
            return Profile.parse(values, source)


def _with_plugin(profile: Profile, checkpoint: str) -> Profile:
    """The class is built with the profile's options, and with --checkpoint as one more."""
    if not is_plain_policy(kind := plugins.load("policy", profile.plugin)):
        raise Refused(f"The policy '{profile.plugin}' is not a class with `infer`, so no profile can drive it.")
    if checkpoint:
        path = Path(checkpoint).expanduser()
        profile = profile.but(
            options=profile.options | {"checkpoint": str(path.resolve()) if path.exists() else checkpoint}
        )
    try:
        inspect.signature(kind).bind(**profile.options)
    except TypeError as error:
        raise Refused(
            f"The policy '{profile.plugin}' cannot be built: {error}. It gets `options` and --checkpoint."
        ) from None
    read_statistics(profile)
    return profile


def _for_address(request: PolicyRequest) -> Profile:
    address, scheme = request.name, request.name.partition("://")[0]
    if scheme == "replay":
        return ReplayModel(address).profile()
    if scheme == "openpi":
        model = OpenpiModel(address, GREETING)
        with suppress(Fault):  # a stock server that is busy, or not yet up, is waited for later
            if theirs := model.introduction(Cancellation()).get("profile"):
                own = {"checkpoint": address, "statistics": "", "normalisation": "model", "options": {}}
                return Profile.parse(theirs, f"The profile of {address}").but(**own)
    server_of(address)
    file = request.profiles / f"{scheme.replace('-', '_')}_{request.robot}.yaml"
    if not file.is_file():
        raise Refused(
            f"{address} does not answer, or does not say what its model expects of the robot '{request.robot}'. "
            f"Give --policy PROFILE --checkpoint {address}."
        )
    profile = Profile.read(file).but(checkpoint=address)
    return _agreed_with_server(profile) if scheme == "vla-eval" else profile


def _agreed_with_server(profile: Profile) -> Profile:
    try:
        return VlaEvalModel(profile.checkpoint, GREETING).conventions(profile)
    except Fault as fault:
        raise Refused(str(fault)) from None


def _located(name: str) -> Path:
    path = Path(name).expanduser()
    return next((path / inner for inner in TRAINED if (path / inner).is_dir()), path).resolve()


def _config(checkpoint: Path, name: str = "config.json") -> dict[str, Any]:
    file = (checkpoint.parent if checkpoint.is_file() else checkpoint) / name
    try:
        return dict(json.loads(read_text(file, MAX_CONFIG_BYTES))) if file.is_file() else {}
    except (ValueError, TypeError) as error:
        raise Refused(f"{file} is not a JSON object: {error}.") from None


def _with_checkpoint(profile: Profile, name: str) -> Profile:
    try:
        profile = profile.but(options=with_known_keys(profile.options, OPTIONS))
    except ValueError as problem:
        raise Refused(f"In the profile's options, {problem}") from None
    path = _located(name)
    if not path.exists():
        if name.count("/") != 1 or name.startswith((".", "/", "~")) or path.parent.exists():
            raise Refused(f"There is no checkpoint at {name}.")
        return profile.but(checkpoint=name)  # on the hub
    if not (config := _config(path)):
        raise Refused(f"{path} is not a checkpoint: it needs a config.json, which describes the network.")
    reads_language = config.get("type") not in WORDLESS
    return profile.but(checkpoint=str(path), instructions=() if reads_language else profile.instructions)


def _beside(checkpoint: Path, request: PolicyRequest) -> Profile:
    """It came with the checkpoint, so it cannot vouch for the checkpoint's code."""
    folder = checkpoint.parent if checkpoint.is_file() else checkpoint
    usual = request.profiles / f"{_config(checkpoint).get('type')}_{_family(request)}.yaml"
    data = training_data(Profile.model_construct(checkpoint=str(checkpoint)))
    for file in (folder / FILE_NAME, *([data / FILE_NAME] if data else []), usual):
        if file.is_file():
            profile = Profile.read(file)
            options = {key: value for key, value in profile.options.items() if squeezed(key) != "trustremotecode"}
            return profile.but(checkpoint=str(checkpoint), options=options, published=None)
    raise Refused(
        f"Nothing says what {checkpoint} expects of the robot. Put a {FILE_NAME} in it (`vla export` writes one "
        "beside each data set), or give --policy PROFILE --checkpoint DIR."
    )

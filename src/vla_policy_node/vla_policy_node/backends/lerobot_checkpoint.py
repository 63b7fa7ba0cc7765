"""Strict loading of a LeRobot checkpoint: whole, or not at all. Runs in the `lerobot` environment.

LeRobot itself goes on with random weights, or without normalising, when parts are missing.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.processor import NormalizerProcessorStep, UnnormalizerProcessorStep

from vla_core.status import BadSetup
from vla_policy_node.backends import hub
from vla_policy_node.backends.adapters import apply_adapter, base_of_adapter
from vla_policy_node.backends.weights import load_weights, read_weights

PROCESSOR_FILES = ("policy_preprocessor.json", "policy_postprocessor.json")
PI0_TOKENIZER = "google/paligemma-3b-pt-224"  # both are gated, and named in LeRobot's code
GROOT_TOKENIZER = "nvidia/Cosmos-Reason2-2B"
STATISTICS_OF_MODE = {"MEAN_STD": ("mean", "std"), "MIN_MAX": ("min", "max"), "QUANTILES": ("q01", "q99")}


@dataclass(frozen=True)
class LerobotCheckpoint:
    """A LeRobot policy, with the processor pipelines that go before and after it."""

    policy: Any
    preprocessor: Any
    postprocessor: Any

    def find_step(self, kind: type) -> Any:
        """The first processor step of a class, or None."""
        steps = (*self.preprocessor.steps, *self.postprocessor.steps)
        return next((step for step in steps if isinstance(step, kind)), None)


def load_checkpoint(
    name: str, options: dict[str, Any], statistics: dict[str, Any], report_progress: Callable[[str], object]
) -> LerobotCheckpoint:
    """`name` is a folder, a file of weights in such a folder, or a repository on the hub."""
    path = hub.fetch_settings(name)
    folder = path if path.is_dir() else path.parent
    config = _read_config(folder, name, options)
    base = base_of_adapter(folder, options)
    for tokenizer in _tokenizers(config, folder):
        hub.require_tokenizer(tokenizer)
    hub.fetch_weights([each for each in (name, base, *_backbones(config)) if each], report_progress)
    report_progress(f"Loading {name}")
    preprocessor, postprocessor = _load_processors(config, folder, statistics)
    if config.type == "xvla":
        _complete_xvla_preprocessor(preprocessor, options)
    policy = _load_policy(config, hub.fetch_settings(base) if base else path, options.get("weights_prefix"))
    if base:
        apply_adapter(policy, folder)
    checkpoint = LerobotCheckpoint(policy.to(config.device).eval(), preprocessor, postprocessor)
    _require_statistics(checkpoint, name)
    return checkpoint


def _read_config(folder: Path, name: str, options: dict[str, Any]) -> Any:
    try:
        config = PreTrainedConfig.from_pretrained(folder)
    except Exception as error:
        raise BadSetup(f"{folder} is not a LeRobot checkpoint: {' '.join(str(error).split())[:300]}") from None
    if getattr(config, "temporal_ensemble_coeff", None) is not None:
        raise BadSetup(f"{name} asks for temporal ensembling, which is not done here. Set it to null in config.json.")
    config.device = str(options.get("device") or ("cuda" if torch.cuda.is_available() else "cpu"))
    if hasattr(config, "pretrained_backbone_weights"):  # the checkpoint has its own
        config.pretrained_backbone_weights = None
    if hasattr(config, "compile_model"):  # it takes minutes, and again for each new size of batch or of overlap
        config.compile_model = options.get("compile") is True
    if config.type == "groot":  # a checkpoint may hold a path on the machine that converted it
        config.base_model_path = options.get("base_model") or config.base_model_path
    return config


def _tokenizers(config: Any, folder: Path) -> set[str]:
    """Those that the network or its preprocessor will load."""
    names = {getattr(config, "vlm_model_name", None)}
    if config.type == "groot":
        names.add(GROOT_TOKENIZER)
    file = folder / PROCESSOR_FILES[0]
    if file.exists():
        settings = (step.get("config", {}) for step in _steps(file))
        names |= {value for each in settings for key, value in each.items() if key.endswith("tokenizer_name")}
    elif config.type.startswith("pi0"):
        names.add(PI0_TOKENIZER)
    return {name for name in names if name}


def _backbones(config: Any) -> list[str]:
    """The models whose weights the network loads as it is built."""
    if config.type == "groot":
        return [config.base_model_path]
    return [config.vlm_model_name] if getattr(config, "load_vlm_weights", False) else []


def _load_policy(config: Any, path: Path, weights_prefix: str | None) -> Any:
    policy_class = get_policy_class(config.type)
    if config.type == "xvla" and path.is_dir():  # its own loader is strict, and translates older names
        try:
            return policy_class.from_pretrained(path, config=config)
        except (RuntimeError, OSError) as error:
            raise BadSetup(f"The weights in {path} do not load: {' '.join(str(error).split())[:300]}") from None
    weights_file = path / "model.safetensors" if path.is_dir() else path
    policy = policy_class(config)
    weights = read_weights(weights_file)
    if hasattr(policy, "_fix_pytorch_state_dict_keys"):  # pi0 and pi0.5, which may come with openpi's names
        renamed = policy._fix_pytorch_state_dict_keys(weights, config)
        weights = {f"model.{key.removeprefix('model.')}": value for key, value in renamed.items()}
    load_weights(policy, weights, str(weights_file), weights_prefix)
    return policy


def _complete_xvla_preprocessor(preprocessor: Any, options: dict[str, Any]) -> None:
    """X-VLA's LIBERO checkpoint leaves two steps to LeRobot's environment, and a fine-tune has them itself."""
    from lerobot.policies.xvla.processor_xvla import XVLAAddDomainIdProcessorStep, XVLAImageNetNormalizeProcessorStep

    for kind in (XVLAAddDomainIdProcessorStep, XVLAImageNetNormalizeProcessorStep):
        if not any(isinstance(step, kind) for step in preprocessor.steps):
            preprocessor.steps = [kind(), *preprocessor.steps]
    for step in preprocessor.steps:
        if isinstance(step, XVLAAddDomainIdProcessorStep):
            step.domain_id = options.get("domain_id", step.domain_id)


def _load_processors(config: Any, folder: Path, statistics: dict[str, Any]) -> tuple[Any, Any]:
    tensors = {key: {name: torch.tensor(value) for name, value in each.items()} for key, each in statistics.items()}
    if not all((folder / name).exists() for name in PROCESSOR_FILES):
        preprocessor, postprocessor = make_pre_post_processors(config, dataset_stats=tensors)
        return preprocessor, postprocessor
    for name in PROCESSOR_FILES:
        _require_lerobot_code_only(folder / name)
    preprocessor_overrides: dict[str, Any] = {"device_processor": {"device": config.device}}
    postprocessor_overrides: dict[str, Any] = {}
    if tensors:
        preprocessor_overrides["normalizer_processor"] = {"stats": tensors}
        postprocessor_overrides["unnormalizer_processor"] = {"stats": tensors}
    try:
        preprocessor, postprocessor = make_pre_post_processors(
            config,
            str(folder),
            preprocessor_overrides=preprocessor_overrides,
            postprocessor_overrides=postprocessor_overrides,
        )
    except Exception as error:
        raise BadSetup(
            f"The processors or statistics in {folder} do not load: {' '.join(str(error).split())}"
        ) from None
    return preprocessor, postprocessor


def _steps(processor_file: Path) -> list[dict[str, Any]]:
    try:
        return [dict(step) for step in json.loads(processor_file.read_text())["steps"]]
    except (ValueError, TypeError, KeyError) as error:
        raise BadSetup(f"{processor_file} is not a list of a processor's steps: {error}.") from None


def _require_lerobot_code_only(processor_file: Path) -> None:
    """LeRobot would import and call any class that the file names."""
    for step in _steps(processor_file):
        if not step.get("class", "lerobot.").startswith("lerobot."):
            raise BadSetup(f"{processor_file} names code that is not LeRobot's: {step['class']}.")


def _require_statistics(checkpoint: LerobotCheckpoint, name: str) -> None:
    for kind in (NormalizerProcessorStep, UnnormalizerProcessorStep):
        step = checkpoint.find_step(kind)
        if not step:
            continue
        for key, feature in step.features.items():
            mode = step.norm_map.get(feature.type)
            if not mode or "empty_camera" in key:
                continue
            needed = STATISTICS_OF_MODE.get(mode.value, ())
            present = step._tensor_stats.get(key, {})
            if any(each not in present or not present[each].isfinite().all() for each in needed):
                raise BadSetup(
                    f"{name} lacks the statistics ({' and '.join(needed)}) that '{key}' is normalised with. "
                    "Name its data set's meta/stats.json as `statistics` in the profile."
                )

"""Strict loading of a LeRobot checkpoint: whole, or not at all. Runs in the `lerobot` environment.

LeRobot itself goes on with random weights, or without normalising, when parts are missing.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from lerobot.configs.policies import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.processor import NormalizerProcessorStep, UnnormalizerProcessorStep

from vla_core.status import BadSetup
from vla_policy_node.backends.weights import load_weights, read_weights

PROCESSOR_FILES = ("policy_preprocessor.json", "policy_postprocessor.json")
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


def load_checkpoint(name: str, options: dict[str, Any], statistics: dict[str, Any]) -> LerobotCheckpoint:
    """`name` is a folder, a file of weights in such a folder, or a repository on the hub."""
    path = Path(name) if Path(name).exists() else _download(name)
    weights_file = path / "model.safetensors" if path.is_dir() else path
    folder = weights_file.parent
    device = str(options.get("device") or ("cuda" if torch.cuda.is_available() else "cpu"))
    try:
        config = PreTrainedConfig.from_pretrained(folder)
    except Exception as error:
        raise BadSetup(f"{folder} is not a LeRobot checkpoint: {' '.join(str(error).split())[:300]}") from None
    if getattr(config, "temporal_ensemble_coeff", None) is not None:
        raise BadSetup(f"{name} asks for temporal ensembling, which is not done here. Set it to null in config.json.")
    config.device = device
    if hasattr(config, "pretrained_backbone_weights"):  # the checkpoint has its own
        config.pretrained_backbone_weights = None
    policy = get_policy_class(config.type)(config)
    weights = read_weights(weights_file)
    if hasattr(policy, "_fix_pytorch_state_dict_keys"):  # pi0 and pi0.5, which may come with openpi's names
        renamed = policy._fix_pytorch_state_dict_keys(weights, config)
        weights = {f"model.{key.removeprefix('model.')}": value for key, value in renamed.items()}
    load_weights(policy, weights, str(weights_file), options.get("weights_prefix"))
    checkpoint = LerobotCheckpoint(policy.to(device).eval(), *_load_processors(config, folder, statistics))
    _require_statistics(checkpoint, name)
    return checkpoint


def _download(name: str) -> Path:
    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.model"]))
    except Exception as error:
        raise BadSetup(f"'{name}' is no folder, and cannot be had from the hub: {str(error).splitlines()[0]}") from None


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
        raise BadSetup(f"The processors or statistics in {folder} do not load: {str(error)[:300]}") from None
    return preprocessor, postprocessor


def _require_lerobot_code_only(processor_file: Path) -> None:
    """LeRobot would import and call any class that the file names."""
    for step in json.loads(processor_file.read_text())["steps"]:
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

"""Runs in the `lerobot` environment: loads a checkpoint whole, or refuses.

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

PROCESSORS = ("policy_preprocessor.json", "policy_postprocessor.json")
NEEDS = {"MEAN_STD": ("mean", "std"), "MIN_MAX": ("min", "max"), "QUANTILES": ("q01", "q99")}


@dataclass(frozen=True)
class LerobotCheckpoint:
    policy: Any
    before: Any
    after: Any

    def step(self, kind: type) -> Any:
        return next((step for step in (*self.before.steps, *self.after.steps) if isinstance(step, kind)), None)


def load(name: str, options: dict[str, Any], statistics: dict[str, Any]) -> LerobotCheckpoint:
    """`name` is a folder, a file of weights in such a folder, or a repository on the hub."""
    path = Path(name) if Path(name).exists() else _downloaded(name)
    folder, weights = (path, path / "model.safetensors") if path.is_dir() else (path.parent, path)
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
    policy, given = get_policy_class(config.type)(config), read_weights(weights)
    if hasattr(policy, "_fix_pytorch_state_dict_keys"):  # pi0 and pi0.5, which may come with openpi's names
        renamed = policy._fix_pytorch_state_dict_keys(given, config)
        given = {f"model.{key.removeprefix('model.')}": value for key, value in renamed.items()}
    load_weights(policy, given, str(weights), options.get("weights_prefix"))
    checkpoint = LerobotCheckpoint(policy.to(device).eval(), *_processors(config, folder, statistics))
    _require_statistics(checkpoint, name)
    return checkpoint


def _downloaded(name: str) -> Path:
    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "*.model"]))
    except Exception as error:
        raise BadSetup(f"'{name}' is no folder, and cannot be had from the hub: {str(error).splitlines()[0]}") from None


def _processors(config: Any, folder: Path, statistics: dict[str, Any]) -> tuple[Any, Any]:
    tensors = {key: {name: torch.tensor(value) for name, value in each.items()} for key, each in statistics.items()}
    if not all((folder / name).exists() for name in PROCESSORS):
        before, after = make_pre_post_processors(config, dataset_stats=tensors)
        return before, after
    for name in PROCESSORS:
        for step in json.loads((folder / name).read_text())["steps"]:
            if not step.get("class", "lerobot.").startswith("lerobot."):  # LeRobot would import and call it
                raise BadSetup(f"{folder / name} names code that is not LeRobot's: {step['class']}.")
    inward: dict[str, Any] = {"device_processor": {"device": config.device}}
    outward: dict[str, Any] = {}
    if tensors:
        inward["normalizer_processor"] = outward["unnormalizer_processor"] = {"stats": tensors}
    try:
        before, after = make_pre_post_processors(
            config, str(folder), preprocessor_overrides=inward, postprocessor_overrides=outward
        )
    except Exception as error:
        raise BadSetup(f"The processors or statistics in {folder} do not load: {str(error)[:300]}") from None
    return before, after


def _require_statistics(checkpoint: LerobotCheckpoint, name: str) -> None:
    for kind in (NormalizerProcessorStep, UnnormalizerProcessorStep):
        step = checkpoint.step(kind)
        for key, feature in step.features.items() if step else ():
            mode, held = step.norm_map.get(feature.type), step._tensor_stats.get(key, {})
            needed = NEEDS.get(mode.value, ()) if mode and "empty_camera" not in key else ()
            if any(each not in held or not held[each].isfinite().all() for each in needed):
                raise BadSetup(
                    f"{name} lacks the statistics ({' and '.join(needed)}) that '{key}' is normalised with. "
                    "Name its data set's meta/stats.json as `statistics` in the profile."
                )

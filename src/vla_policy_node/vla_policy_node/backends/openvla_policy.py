"""The OpenVLA back end: a transformers model with `predict_action`. Runs in the `openvla` environment."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from vla_core.status import BadSetup
from vla_policy_node.backends import hub
from vla_policy_node.backends.adapters import apply_adapter, base_of_adapter
from vla_policy_node.backends.openvla_statistics import select_statistics


class OpenvlaPolicy:
    """An OpenVLA checkpoint as `WorkerModel` hosts it."""

    def __init__(
        self,
        checkpoint: str,
        options: dict[str, Any],
        statistics: dict[str, Any],
        prompt: str,
        suite: str,
        report_progress: Callable[[str], object],
    ) -> None:
        self._prompt_key = prompt
        self._device = str(options.get("device") or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._dtype = torch.float32 if self._device == "cpu" else torch.bfloat16
        if options.get("trust_remote_code") is not True:
            raise BadSetup(f"{checkpoint} brings code of its own. To run it, set options.trust_remote_code: true.")
        folder = hub.fetch_settings(checkpoint)
        base = base_of_adapter(folder, options)
        self._unnorm_key, norm_stats = select_statistics(folder, options.get("unnorm_key", ""), suite)
        hub.fetch_weights([checkpoint, base] if base else [checkpoint], report_progress)
        report_progress(f"Loading {checkpoint}")
        self._load(base or checkpoint)
        if base:
            apply_adapter(self._model, folder)
        self._model.norm_stats = {self._unnorm_key: norm_stats}
        self._model.to(self._device).eval()

    def _load(self, name: str) -> None:
        try:
            self._processor = transformers.AutoProcessor.from_pretrained(name, trust_remote_code=True)
            self._model, report = transformers.AutoModelForVision2Seq.from_pretrained(
                name, torch_dtype=self._dtype, trust_remote_code=True, use_safetensors=True, output_loading_info=True
            )
        except (OSError, ValueError, ImportError) as error:
            raise BadSetup(f"Cannot load '{name}': {' '.join(str(error).split())}") from None
        if missing := report["missing_keys"]:
            raise BadSetup(f"{name} lacks {len(missing)} of the network's weights, such as {missing[0]}.")

    def facts(self) -> dict[str, Any]:
        action_stats = self._model.get_action_stats(self._unnorm_key)
        statistics = {name: list(values) for name, values in action_stats.items() if name != "mask"}
        return {
            "action_size": self._model.get_action_dim(self._unnorm_key),
            "replan": 1,
            "statistics": {"action": statistics},
        }

    def predict(self, requests: list[dict[str, Any]], ended: list[int]) -> list[np.ndarray]:
        """OpenVLA cannot generate in batches. It is deterministic and stateless, so sessions need no tracking."""
        return [self._predict_action(request["inputs"])[None] for request in requests]

    def _predict_action(self, inputs: dict[str, Any]) -> np.ndarray:
        pixels = next(value for key, value in inputs.items() if key != self._prompt_key and value.ndim == 3)
        encoded = self._processor(inputs[self._prompt_key], Image.fromarray(pixels)).to(self._device, dtype=self._dtype)
        return np.asarray(self._model.predict_action(**encoded, unnorm_key=self._unnorm_key, do_sample=False))

"""The OpenVLA back end: a transformers model with `predict_action`. Runs in the `openvla` environment."""

from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from vla_core.status import BadSetup


class OpenvlaPolicy:
    """An OpenVLA checkpoint as `WorkerModel` hosts it."""

    def __init__(self, checkpoint: str, options: dict[str, Any], statistics: dict[str, Any], prompt: str) -> None:
        self._prompt_key = prompt
        self._device = str(options.get("device") or ("cuda" if torch.cuda.is_available() else "cpu"))
        self._dtype = torch.float32 if self._device == "cpu" else torch.bfloat16
        if options.get("trust_remote_code") is not True:
            raise BadSetup(f"{checkpoint} brings code of its own. To run it, set options.trust_remote_code: true.")
        try:
            self._processor = transformers.AutoProcessor.from_pretrained(checkpoint, trust_remote_code=True)
            self._model, report = transformers.AutoModelForVision2Seq.from_pretrained(
                checkpoint,
                torch_dtype=self._dtype,
                trust_remote_code=True,
                use_safetensors=True,
                output_loading_info=True,
            )
        except (OSError, ValueError, ImportError) as error:
            raise BadSetup(f"Cannot load '{checkpoint}': {' '.join(str(error).split())[:300]}") from None
        if missing := report["missing_keys"]:
            raise BadSetup(f"{checkpoint} lacks {len(missing)} of the network's weights, such as {missing[0]}.")
        known = list(getattr(self._model, "norm_stats", None) or ())
        self._unnorm_key = options.get("unnorm_key") or (known[0] if len(known) == 1 else None)
        if self._unnorm_key not in known:
            raise BadSetup(f"Set options.unnorm_key to one of the statistics that {checkpoint} has: {known}.")
        self._model.to(self._device).eval()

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

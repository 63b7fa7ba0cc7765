"""SAM and SAM 2, prompted with points. This module runs in the `models` environment."""

from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from transformers.utils.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from vla_core.models.pretrained import load_pretrained

INPUT_SIDE_PX = 1024
PROMPTS_PER_BATCH = 4  # larger batches leave the CPU's cache, and are slower
STABILITY_OFFSET_LOGITS = 1.0


class _PromptedModel:
    """Chooses the class for single pictures. SAM 2's checkpoints declare the one for videos."""

    @staticmethod
    def from_pretrained(name: str, **options: Any) -> Any:
        is_first_version = transformers.AutoConfig.from_pretrained(name).model_type == "sam"
        return (transformers.SamModel if is_first_version else transformers.Sam2Model).from_pretrained(name, **options)


class SamModel:
    """The worker behind `SamSegmenter`. It keeps the embedding of the last picture."""

    def __init__(self, name: str) -> None:
        torch.set_grad_enabled(False)
        transformers.logging.set_verbosity_error()
        _, self._model = load_pretrained(name, transformers.AutoConfig, _PromptedModel)
        self._rgb = np.empty(0)
        self._embedding: Any = None

    def propose(self, rgb: np.ndarray, points: np.ndarray, mask_shape: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Masks with their rows packed into bits, and scores: the predicted IoU times the mask's stability."""
        if not len(points):
            return np.empty((0, mask_shape[0], 1), np.uint8), np.empty(0)
        if not np.array_equal(rgb, self._rgb):
            self._embedding = self._embed(rgb)
            self._rgb = rgb.copy()
        in_pixels = torch.tensor(points * INPUT_SIDE_PX, dtype=torch.float32, device=self._model.device)
        masks = []
        scores = []
        for batch in in_pixels.split(PROMPTS_PER_BATCH):
            output = self._model(image_embeddings=self._embedding, input_points=batch[None, :, None])
            logits = output.pred_masks.flatten(0, 2).float()
            certain = (logits > STABILITY_OFFSET_LOGITS).sum(dim=(1, 2))
            possible = (logits > -STABILITY_OFFSET_LOGITS).sum(dim=(1, 2))
            scores.append((output.iou_scores.flatten().float() * certain / possible.clamp(min=1)).cpu().numpy())
            resized = torch.nn.functional.interpolate(logits[None], tuple(mask_shape), mode="bilinear")[0]
            masks.append(np.packbits((resized > 0).cpu().numpy(), axis=-1))
        return np.concatenate(masks), np.concatenate(scores)

    def _embed(self, rgb: np.ndarray) -> Any:
        square = np.asarray(Image.fromarray(rgb).resize((INPUT_SIDE_PX, INPUT_SIDE_PX), Image.Resampling.BICUBIC))
        pixels = torch.from_numpy((square / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD).permute(2, 0, 1)
        return self._model.get_image_embeddings(pixels[None].to(self._model.device, self._model.dtype))

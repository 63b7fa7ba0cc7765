"""SigLIP's two towers. This module runs in the `models` environment."""

from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from vla_core.models.pretrained import load_pretrained

BATCH_SIZE = 8
PROMPT_TEMPLATE = "a photo of a {}."


class SiglipModel:
    """The worker behind `SiglipNamer`.

    The text tower is two thirds of the weights, and is seldom used. It keeps the checkpoint's number format, so
    that it stays mapped from the file: workers share it, and unused rows of its token table are never read.
    """

    def __init__(self, name: str) -> None:
        torch.set_grad_enabled(False)
        transformers.logging.set_verbosity_error()
        self._tokenizer, self._image_tower = load_pretrained(
            name, transformers.AutoTokenizer, transformers.SiglipVisionModel
        )
        checkpoint = transformers.SiglipModel.from_pretrained(name, dtype="auto", use_safetensors=True)
        self._text_tower = checkpoint.text_model.to(self._image_tower.device)
        self._logit_scale = float(checkpoint.logit_scale.float().exp())

    def embed_pictures(self, pictures: list[np.ndarray]) -> np.ndarray:
        model = self._image_tower
        side = model.config.image_size
        squares = np.array([Image.fromarray(rgb).resize((side, side), Image.Resampling.BICUBIC) for rgb in pictures])
        pixels = torch.from_numpy(squares / 127.5 - 1).permute(0, 3, 1, 2).to(model.device, model.dtype)
        return _unit_rows([model(batch) for batch in pixels.split(BATCH_SIZE)])

    def embed_phrases(self, phrases: list[str]) -> np.ndarray:
        """The model was trained on lower-case text that is padded to its full length."""
        device = self._image_tower.device
        dtype = self._image_tower.dtype
        texts = [PROMPT_TEMPLATE.format(phrase.lower()) for phrase in phrases]
        length = self._text_tower.config.max_position_embeddings
        tokens = self._tokenizer(texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32, cache_enabled=False):
            outputs = [self._text_tower(batch) for batch in tokens.input_ids.to(device).split(BATCH_SIZE)]
        return self._logit_scale * _unit_rows(outputs)


def _unit_rows(outputs: list[Any]) -> np.ndarray:
    embeddings = torch.cat([output.pooler_output for output in outputs]).float()
    return np.asarray(torch.nn.functional.normalize(embeddings, dim=-1).cpu().numpy())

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
    """The worker behind `SiglipNamer`."""

    def __init__(self, name: str) -> None:
        torch.set_grad_enabled(False)
        transformers.logging.set_verbosity_error()
        self._tokenizer, self._model = load_pretrained(name, transformers.AutoTokenizer, transformers.SiglipModel)

    def embed_pictures(self, pictures: list[np.ndarray]) -> np.ndarray:
        model = self._model
        side = model.config.vision_config.image_size
        squares = np.array([Image.fromarray(rgb).resize((side, side), Image.Resampling.BICUBIC) for rgb in pictures])
        pixels = torch.from_numpy(squares / 127.5 - 1).permute(0, 3, 1, 2).to(model.device, model.dtype)
        return _unit_rows([model.get_image_features(batch) for batch in pixels.split(BATCH_SIZE)])

    def embed_phrases(self, phrases: list[str]) -> np.ndarray:
        """The model was trained on lower-case text that is padded to its full length."""
        model = self._model
        texts = [PROMPT_TEMPLATE.format(phrase.lower()) for phrase in phrases]
        length = model.config.text_config.max_position_embeddings
        tokens = self._tokenizer(texts, padding="max_length", max_length=length, truncation=True, return_tensors="pt")
        batches = tokens.input_ids.to(model.device).split(BATCH_SIZE)
        return float(model.logit_scale.float().exp()) * _unit_rows([model.get_text_features(each) for each in batches])


def _unit_rows(outputs: list[Any]) -> np.ndarray:
    embeddings = torch.cat([output.pooler_output for output in outputs]).float()
    return np.asarray(torch.nn.functional.normalize(embeddings, dim=-1).cpu().numpy())

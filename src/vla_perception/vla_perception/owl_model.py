"""Runs in the `models` environment: OWL-ViT, which scores boxes of a picture against any words."""

from functools import lru_cache

import numpy as np
import torch
import transformers
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from vla_core.models.pretrained import load

WORDINGS = ("a {}", "a photo of a {}.", "a rendering of a {}.", "a low resolution photo of the {}.", "a {} on a table.")
OVERLAP = 0.5  # with the object's box, for one of the model's to count


class Owl:
    def __init__(self, name: str) -> None:
        torch.set_grad_enabled(False)
        self._tokenizer, self._model = load(name, transformers.AutoTokenizer, transformers.OwlViTForObjectDetection)
        self._meaning = lru_cache(maxsize=1024)(self._embed)

    def score(self, sheet: np.ndarray, boxes: np.ndarray, phrases: list[str]) -> np.ndarray:
        """Logits (boxes, phrases) for boxes of a square picture, as shares of its side."""
        model = self._model
        pixels = torch.from_numpy((sheet / 255 - OPENAI_CLIP_MEAN) / OPENAI_CLIP_STD).permute(2, 0, 1)[None]
        grid, _ = model.image_embedder(pixels.to(model.device, model.dtype))
        features = grid.flatten(1, 2)
        logits = model.class_predictor(features, torch.stack([self._meaning(phrase) for phrase in phrases])[None])[0]
        middles, sizes = np.split(model.box_predictor(features, grid)[0].float().cpu().numpy(), 2, axis=1)
        low = np.maximum(middles - sizes / 2, boxes[:, None, :2])
        shared = (np.minimum(middles + sizes / 2, boxes[:, None, 2:]) - low).clip(0).prod(axis=2)
        overlaps = shared / (sizes.prod(axis=1) + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)[:, None] - shared)
        counted = overlaps >= np.minimum(OVERLAP, overlaps.max(axis=1, keepdims=True))
        return np.asarray(np.where(counted[..., None], logits[0].float().cpu().numpy(), -np.inf).max(axis=1))

    def _embed(self, phrase: str) -> torch.Tensor:
        texts = [wording.format(phrase) for wording in WORDINGS]
        tokens = self._tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(self._model.device)
        embeddings = self._model.owlvit.get_text_features(**tokens).pooler_output
        return torch.nn.functional.normalize(embeddings, dim=-1).mean(dim=0)

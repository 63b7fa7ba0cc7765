"""Runs in the `models` environment: OWL-ViT, which scores boxes of a picture against any words."""

from functools import lru_cache

import numpy as np
import torch
import transformers
from PIL import Image
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from vla_core.models.pretrained import load

WORDINGS = ("a {}", "a photo of a {}.", "a rendering of a {}.", "a low resolution photo of the {}.", "a {} on a table.")
OVERLAP = 0.5  # with the object's box, for one of the model's to count
SIDE, FAINTEST, MOST = 768, 0.03, 30  # pixels of its input; the least score, and the most things, that `find` gives


class Owl:
    def __init__(self, name: str) -> None:
        torch.set_grad_enabled(False)
        self._tokenizer, self._model = load(name, transformers.AutoTokenizer, transformers.OwlViTForObjectDetection)
        self._meaning = lru_cache(maxsize=1024)(self._embed)
        self._frame = lru_cache(maxsize=64)(self._look_at)  # many questions are asked about one frame

    def score(self, sheet: np.ndarray, boxes: np.ndarray, phrases: list[str]) -> np.ndarray:
        """Logits (boxes, phrases) for boxes of a square picture, as shares of its side."""
        features, own = self._look(sheet)
        overlaps = _overlaps(boxes, own)
        counted = overlaps >= np.minimum(OVERLAP, overlaps.max(axis=1, keepdims=True))
        return np.asarray(np.where(counted[..., None], self._logits(features, phrases), -np.inf).max(axis=1))

    def find(self, rgb: np.ndarray, phrases: list[str]) -> list[tuple[int, float, np.ndarray]]:
        """Each thing's best phrase, score and box. Of two boxes on one thing, the surer stays."""
        height, width, _ = rgb.shape
        features, boxes = self._frame(rgb.tobytes(), width, height)
        scores, kept = 1 / (1 + np.exp(-self._logits(features, phrases))), list[int]()
        best = scores.max(axis=1)
        for index in np.argsort(-best)[: np.sum(best >= FAINTEST)].tolist():
            if len(kept) < MOST and not np.any(_overlaps(boxes[[index]], boxes[kept]) > OVERLAP):
                kept.append(index)
        pixels = boxes.clip(0, 1) * (width, height, width, height)
        return [(int(scores[index].argmax()), float(best[index]), pixels[index]) for index in kept]

    def _look_at(self, content: bytes, width: int, height: int) -> tuple[torch.Tensor, np.ndarray]:
        return self._look(np.asarray(Image.frombytes("RGB", (width, height), content).resize((SIDE, SIDE))))

    def _look(self, square: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        """Each patch's features, and its box by two corners."""
        model = self._model
        pixels = torch.from_numpy((square / 255 - OPENAI_CLIP_MEAN) / OPENAI_CLIP_STD).permute(2, 0, 1)[None]
        grid, _ = model.image_embedder(pixels.to(model.device, model.dtype))
        features = grid.flatten(1, 2)
        middles, sizes = np.split(model.box_predictor(features, grid)[0].float().cpu().numpy(), 2, axis=1)
        return features, np.hstack([middles - sizes / 2, middles + sizes / 2])

    def _logits(self, features: torch.Tensor, phrases: list[str]) -> np.ndarray:
        meanings = torch.stack([self._meaning(phrase) for phrase in phrases])[None]
        return np.asarray(self._model.class_predictor(features, meanings)[0][0].float().cpu().numpy())

    def _embed(self, phrase: str) -> torch.Tensor:
        texts = [wording.format(phrase) for wording in WORDINGS]
        tokens = self._tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(self._model.device)
        embeddings = self._model.owlvit.get_text_features(**tokens).pooler_output
        return torch.nn.functional.normalize(embeddings, dim=-1).mean(dim=0)


def _overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    low, high = np.maximum(others[:, :2], boxes[:, None, :2]), np.minimum(others[:, 2:], boxes[:, None, 2:])
    shared = (high - low).clip(0).prod(axis=2)
    own, theirs = ((each[:, 2:] - each[:, :2]).prod(axis=1) for each in (boxes, others))
    return np.asarray(shared / (own[:, None] + theirs - shared))

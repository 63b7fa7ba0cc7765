"""OWL-ViT, which scores boxes of a picture against any words. This module runs in the `models` environment."""

from functools import lru_cache

import numpy as np
import torch
import transformers
from PIL import Image
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from vla_core.models.pretrained import load_pretrained

PROMPT_TEMPLATES = ("a {}", "a photo of a {}.")
MAX_REMEMBERED_PHRASES = 4096
INPUT_SIDE_PX = 768
SAME_OBJECT_IOU = 0.5  # the intersection over union from which two boxes are on one object
MIN_DETECTION_SCORE = 0.03
MAX_DETECTIONS = 30


class OwlModel:
    """The worker behind `FrameDetector`. Boxes are left, top, right and bottom."""

    def __init__(self, name: str) -> None:
        torch.set_grad_enabled(False)
        self._tokenizer, self._model = load_pretrained(
            name, transformers.AutoTokenizer, transformers.OwlViTForObjectDetection
        )
        self._phrase_embeddings: dict[str, torch.Tensor] = {}
        self._frame_embedding = lru_cache(maxsize=64)(self._embed_frame)  # many questions are asked about one frame

    def find(self, rgb: np.ndarray, phrases: list[str]) -> list[tuple[int, float, np.ndarray]]:
        """Each object's best phrase, score and box in pixels, after non-maximum suppression."""
        height, width, _ = rgb.shape
        features, boxes = self._frame_embedding(rgb.tobytes(), width, height)
        scores = 1 / (1 + np.exp(-self._logits(features, phrases)))
        best = scores.max(axis=1)
        kept: list[int] = []
        for index in np.argsort(-best)[: np.sum(best >= MIN_DETECTION_SCORE)].tolist():
            if len(kept) < MAX_DETECTIONS and not np.any(_iou(boxes[[index]], boxes[kept]) > SAME_OBJECT_IOU):
                kept.append(index)
        pixels = boxes.clip(0, 1) * (width, height, width, height)
        return [(int(scores[index].argmax()), float(best[index]), pixels[index]) for index in kept]

    def _embed_frame(self, content: bytes, width: int, height: int) -> tuple[torch.Tensor, np.ndarray]:
        """Each patch's features, and the box that it predicts."""
        square = np.asarray(Image.frombytes("RGB", (width, height), content).resize((INPUT_SIDE_PX, INPUT_SIDE_PX)))
        model = self._model
        pixels = torch.from_numpy((square / 255 - OPENAI_CLIP_MEAN) / OPENAI_CLIP_STD).permute(2, 0, 1)[None]
        grid, _ = model.image_embedder(pixels.to(model.device, model.dtype))
        features = grid.flatten(1, 2)
        centres, sizes = np.split(model.box_predictor(features, grid)[0].float().cpu().numpy(), 2, axis=1)
        return features, np.hstack([centres - sizes / 2, centres + sizes / 2])

    def _logits(self, features: torch.Tensor, phrases: list[str]) -> np.ndarray:
        if len(self._phrase_embeddings) > MAX_REMEMBERED_PHRASES:
            self._phrase_embeddings.clear()
        if new := [phrase for phrase in phrases if phrase not in self._phrase_embeddings]:
            self._phrase_embeddings.update(zip(new, self._embed_phrases(new), strict=True))
        queries = torch.stack([self._phrase_embeddings[phrase] for phrase in phrases])[None]
        return np.asarray(self._model.class_predictor(features, queries)[0][0].float().cpu().numpy())

    def _embed_phrases(self, phrases: list[str]) -> torch.Tensor:
        texts = [template.format(phrase) for phrase in phrases for template in PROMPT_TEMPLATES]
        tokens = self._tokenizer(texts, padding=True, truncation=True, return_tensors="pt").to(self._model.device)
        embeddings = self._model.owlvit.get_text_features(**tokens).pooler_output
        return torch.nn.functional.normalize(embeddings, dim=-1).unflatten(0, (len(phrases), -1)).mean(dim=1)


def _iou(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The intersection over union (boxes, others)."""
    low = np.maximum(others[:, :2], boxes[:, None, :2])
    high = np.minimum(others[:, 2:], boxes[:, None, 2:])
    intersections = (high - low).clip(0).prod(axis=2)
    return np.asarray(intersections / (_areas(boxes)[:, None] + _areas(others) - intersections))


def _areas(boxes: np.ndarray) -> np.ndarray:
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))

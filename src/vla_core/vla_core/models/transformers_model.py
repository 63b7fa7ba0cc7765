"""Local inference with a vision-language model, with constrained decoding. Runs in the `models` environment."""

from collections import OrderedDict
from hashlib import sha256
from typing import Any

import llguidance
import llguidance.hf
import numpy as np
import torch
import transformers

from vla_core.models.pretrained import load_pretrained
from vla_core.status import Fault

MAX_CACHED_IMAGES = 64


class TransformersChat:
    """A transformers model that completes chats greedily, and holds a reply to its JSON schema."""

    def __init__(self, name: str) -> None:
        self._processor, self._model = load_pretrained(
            name, transformers.AutoProcessor, transformers.AutoModelForImageTextToText
        )
        image_processor = self._processor.image_processor
        if hasattr(image_processor, "do_image_splitting"):
            image_processor.do_image_splitting = False  # 17 times the work, on frames this small
            image_processor.size = image_processor.max_image_size  # or each frame is first enlarged to 2048 pixels
        self._tokenizer = self._processor.tokenizer
        text_config = self._model.config.get_text_config()
        self._context_length = text_config.max_position_embeddings
        self._grammar_tokenizer = llguidance.hf.from_tokenizer(self._tokenizer, n_vocab=text_config.vocab_size)
        backbone = self._model.model
        if hasattr(backbone, "vision_model") and hasattr(backbone, "connector"):
            backbone.vision_model.forward = _CachingEncoder(backbone.vision_model.forward)

    def complete(
        self, messages: list[dict[str, Any]], schema: dict[str, Any] | None, max_tokens: int, options: list[str]
    ) -> dict[str, Any]:
        chat = [{"role": message["role"], "content": _content(message["content"])} for message in messages]
        inputs = self._processor.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(self._model.device, dtype=self._model.dtype)
        length = inputs.input_ids.shape[1]
        if length + max_tokens > self._context_length:
            raise Fault(
                f"The prompt and reply need {length + max_tokens} tokens; the model holds {self._context_length}."
            )
        output = self._model.generate(
            **inputs,
            max_new_tokens=max_tokens,
            do_sample=False,
            logits_processor=[_SchemaConstraint(self._grammar_tokenizer, schema, length)] if schema else None,
            output_logits=bool(options),
            return_dict_in_generate=True,
        )
        generated = output.sequences[0, length:]
        return {
            "text": self._tokenizer.decode(generated, skip_special_tokens=True).strip(),
            "prompt_tokens": length,
            "completion_tokens": len(generated),
            "cut_short": len(generated) == max_tokens and int(generated[-1]) != self._tokenizer.eos_token_id,
            "log_likelihoods": self._first_token_logprobs(output.logits[0][0], options) if options else {},
        }

    def _first_token_logprobs(self, logits: torch.Tensor, options: list[str]) -> dict[str, float]:
        values = logits.float().log_softmax(0)
        spellings = {space + case for word in options for case in (word, word.capitalize()) for space in ("", " ")}
        tokens = {self._tokenizer.encode(spelling, add_special_tokens=False)[0] for spelling in spellings}
        return {self._tokenizer.decode([token]): float(values[token]) for token in tokens}


def _content(content: str | list[dict[str, Any]]) -> list[dict[str, Any]]:
    parts: list[dict[str, Any]] = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [_part(part) for part in parts]


def _part(part: dict[str, Any]) -> dict[str, Any]:
    """From OpenAI's form to that of transformers."""
    if part["type"] == "image_url":
        return {"type": "image", "url": part["image_url"]["url"]}
    return {"type": "text", "text": part["text"].replace("<", "‹") + "\n"}  # noqa: RUF001 - or "<image>" is a token


class _CachingEncoder:
    """SmolVLM's vision encoder, which is most of a call's cost, with a cache of the latest images."""

    def __init__(self, encode: Any) -> None:
        self._encode = encode
        self._cache: OrderedDict[bytes, torch.Tensor] = OrderedDict()

    def __call__(self, pixel_values: torch.Tensor, patch_attention_mask: torch.Tensor, **options: Any) -> Any:
        states = []
        for pixels, mask in zip(pixel_values, patch_attention_mask, strict=True):
            key = sha256(pixels.view(torch.uint8).cpu().numpy().tobytes() + mask.cpu().numpy().tobytes()).digest()
            if key not in self._cache:
                encoded = self._encode(pixels[None], patch_attention_mask=mask[None], **options)
                self._cache[key] = encoded.last_hidden_state
            self._cache.move_to_end(key)
            states.append(self._cache[key])
            if len(self._cache) > MAX_CACHED_IMAGES:
                self._cache.popitem(last=False)
        return transformers.modeling_outputs.BaseModelOutputWithPooling(last_hidden_state=torch.cat(states))


class _SchemaConstraint(transformers.LogitsProcessor):
    """Rules out every token that would leave the schema."""

    def __init__(self, tokens: llguidance.LLTokenizer, schema: dict[str, Any], prompt_length: int) -> None:
        layout: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
        self._matcher = llguidance.LLMatcher(tokens, llguidance.LLMatcher.grammar_from_json_schema(schema, layout))
        self._prompt_length = prompt_length

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if input_ids.shape[1] > self._prompt_length:
            self._matcher.consume_token(int(input_ids[0, -1]))
        allowed = np.frombuffer(self._matcher.compute_logit_bias(), np.uint8)[: scores.shape[1]] > 0
        if self._matcher.is_error():
            raise Fault(f"The reply cannot be held to its schema: {self._matcher.get_error()}")
        return scores.masked_fill(torch.from_numpy(~allowed).to(scores.device), -torch.inf)

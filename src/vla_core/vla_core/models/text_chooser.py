"""Constrained decoding: a model continues a text with one of some options. Runs in the `models` environment."""

from collections import defaultdict
from collections.abc import Sequence

import torch
import transformers

from vla_core.models.pretrained import load_pretrained

PREFILL_CHUNK_TOKENS = 256  # bounds the memory that a long prompt takes


class TextChooser:
    """A causal language model that runs only where the options differ, and keeps the KV cache of its prompts."""

    def __init__(self, name: str) -> None:
        self._tokenizer, self._model = load_pretrained(
            name, transformers.AutoTokenizer, transformers.AutoModelForCausalLM, int8=True
        )
        self._contexts: dict[str, _Context] = {}

    def choose(self, preamble: str, text: str, options: list[str]) -> list[float]:
        """The probability of each option, summing to 1. There is a KV cache for each `preamble`.

        Only the likeliest branch is followed where options differ; the options of any other share its probability
        equally. An option that others begin with has the probability of every token that continues none of them.
        """
        if preamble not in self._contexts:
            self._contexts[preamble] = _Context(self._model)
        context = self._contexts[preamble]
        prompt = self._tokenizer.encode(preamble + text, split_special_tokens=True)
        spellings = self._tokenizer(options, add_special_tokens=False).input_ids
        probabilities = [1 / len(options)] * len(options)
        followed = list(range(len(options)))
        for depth in range(max(map(len, spellings))):
            branches: dict[int | None, list[int]] = defaultdict(list)
            for index in followed:
                branches[spellings[index][depth] if depth < len(spellings[index]) else None].append(index)
            if len(branches) == 1:
                continue
            total = sum(probabilities[index] for index in followed)
            shares = _shares(context.next_token_probabilities(prompt + spellings[followed[0]][:depth]), set(branches))
            for token, indices in branches.items():
                for index in indices:
                    probabilities[index] = total * shares[token] / len(indices)
            followed = branches[max(shares, key=lambda token: shares[token])]
        return probabilities


def _shares(probabilities: torch.Tensor, branches: set[int | None]) -> dict[int | None, float]:
    """They sum to 1. The branch None ends an option."""
    shares: dict[int | None, float] = {token: float(probabilities[token]) for token in branches if token is not None}
    if None in branches:
        shares[None] = max(0.0, 1 - sum(shares.values()))
    total = sum(shares.values())
    return {token: share / total for token, share in shares.items()}


class _Context:
    """The KV cache of the latest prompt. A new prompt costs only the tokens from where it differs."""

    def __init__(self, model: transformers.PreTrainedModel) -> None:
        self._model = model
        self._cache = transformers.DynamicCache()
        self._tokens: list[int] = []
        self._probabilities = torch.empty(0)

    @torch.inference_mode()
    def next_token_probabilities(self, tokens: Sequence[int]) -> torch.Tensor:
        if tokens == self._tokens:
            return self._probabilities
        kept = 0
        while kept < min(len(self._tokens), len(tokens) - 1) and self._tokens[kept] == tokens[kept]:
            kept += 1
        if kept < len(self._tokens):
            self._cache.crop(kept - len(self._tokens))
        for chunk in torch.tensor([tokens[kept:]], device=self._model.device).split(PREFILL_CHUNK_TOKENS, dim=1):
            logits = self._model(chunk, cache=self._cache, use_cache=True, logits_to_keep=1).logits
        self._tokens = list(tokens)
        self._probabilities = logits[0, -1].double().softmax(0).cpu()
        return self._probabilities

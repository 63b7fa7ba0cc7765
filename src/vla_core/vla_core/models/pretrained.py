"""Runs in the `models` environment: loads a transformers model for this machine."""

import os
from typing import Any

import torch
import transformers

from vla_core.models.completions import quoted
from vla_core.status import BadSetup


def load(name: str, reader: Any, kind: Any) -> tuple[Any, Any]:
    """The model's processor or tokenizer, by the class `reader`, and the model, by the class `kind`."""
    os.nice(10)  # the control loop comes first
    transformers.logging.disable_progress_bar()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    # Without the instructions for it, a CPU is far slower in bfloat16 than in float32.
    dtype = torch.bfloat16 if device == "cuda" or torch.cpu._is_avx512_bf16_supported() else torch.float32
    try:
        return reader.from_pretrained(name), kind.from_pretrained(name, dtype=dtype, use_safetensors=True).to(device)
    except (OSError, ValueError, ImportError) as error:
        raise BadSetup(f"Cannot load the model '{name}': {quoted(error)}") from None

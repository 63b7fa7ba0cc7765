"""Loading of a pretrained transformers model onto this machine's device. Runs in the `models` environment."""

import os
from typing import Any

import torch
import transformers

from vla_core.models.completions import quoted
from vla_core.models.quantization import can_quantize, quantize_linear_layers
from vla_core.status import BadSetup


def load_pretrained(name: str, processor_class: Any, model_class: Any, int8: bool = False) -> tuple[Any, Any]:
    """Returns the model's processor or tokenizer, and the model. `int8` quantizes it where that is faster."""
    os.nice(10)  # the control loop comes first
    transformers.logging.disable_progress_bar()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    # Without the instructions for it, a CPU is far slower in bfloat16 than in float32.
    dtype = torch.bfloat16 if device == "cuda" or torch.cpu._is_avx512_bf16_supported() else torch.float32
    try:
        processor = processor_class.from_pretrained(name)
        if int8 and can_quantize():
            model = model_class.from_pretrained(name, dtype="auto", use_safetensors=True)  # maps the file
            quantize_linear_layers(model)
            return processor, model.to(dtype)
        return processor, model_class.from_pretrained(name, dtype=dtype, use_safetensors=True).to(device)
    except (OSError, ValueError, ImportError) as error:
        raise BadSetup(f"Cannot load the model '{name}': {quoted(error)}") from None

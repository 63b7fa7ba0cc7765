"""Int8 inference on an x86 CPU, in half the memory and time of bfloat16. Runs in the `models` environment.

Weights have a scale for each output channel, and activations one for each token. Both are first rotated by a Hadamard
matrix, which leaves their product as it is and spreads the outliers that 8 bits could not hold (as in QuaRot).
"""

import ctypes
from contextlib import suppress

import torch

ROTATION_BLOCK = 64  # channels that are rotated together; a power of 2
INT8_MAX = 127
# Without VNNI, pairs of products are summed in 16 bits, which 8-bit weights would overflow.
WEIGHT_MAX = INT8_MAX if torch.cpu._is_vnni_supported() else INT8_MAX // 2
ZERO_POINT = 128  # oneDNN's fast kernels take unsigned activations
TYPICAL_PASS_TOKENS = 16  # the batch size for which oneDNN lays the weights out
ROWS_AT_ONCE = 256  # of a weight matrix, so that the float32 copy stays small


def can_quantize() -> bool:
    return not torch.cuda.is_available() and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def quantize_linear_layers(model: torch.nn.Module) -> None:
    _replace_linear_layers(model)
    with suppress(OSError, AttributeError):  # glibc would keep the freed copies, which are as large as the model
        ctypes.CDLL("libc.so.6").malloc_trim(0)


def _replace_linear_layers(module: torch.nn.Module) -> None:
    for name in [name for name, _ in module.named_children()]:
        child = getattr(module, name)
        if isinstance(child, torch.nn.Linear) and child.in_features % ROTATION_BLOCK == 0:
            setattr(module, name, _Int8Linear(child))
        else:
            _replace_linear_layers(child)


def _hadamard_matrix() -> torch.Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < ROTATION_BLOCK:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5)
    return matrix


HADAMARD = _hadamard_matrix()


def _rotated_and_scaled(rows: torch.Tensor, limit: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Whole numbers up to the limit, and the scale of each row."""
    rotated = (rows.float().reshape(-1, ROTATION_BLOCK) @ HADAMARD).reshape(-1, rows.shape[-1])
    scales = rotated.abs().amax(dim=1, keepdim=True).clamp_(min=torch.finfo(torch.float32).eps) / limit
    return rotated.div_(scales).round_(), scales


class _Int8Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        weights = torch.empty(layer.weight.shape, dtype=torch.int8)
        scales = torch.empty(layer.out_features, 1)
        for start in range(0, layer.out_features, ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            weights[rows], scales[rows] = _rotated_and_scaled(layer.weight.detach()[rows], WEIGHT_MAX)
        self._weights = torch.ops.onednn.qlinear_prepack(weights, [TYPICAL_PASS_TOKENS, layer.in_features])
        self._scales = scales.flatten()
        self._zero_points = torch.zeros(layer.out_features, dtype=torch.long)
        self._bias = layer.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        values, scales = _rotated_and_scaled(inputs, INT8_MAX)
        outputs: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            qx=values.add_(ZERO_POINT).to(torch.uint8),
            x_scale=1.0,
            x_zero_point=ZERO_POINT,
            qw=self._weights,
            w_scale=self._scales,
            w_zero_point=self._zero_points,
            bias=None,
            output_scale=1.0,
            output_zero_point=0,
            output_dtype=torch.float32,
            post_op_name="none",
            post_op_args=[],
            post_op_algorithm="",
        ).mul_(scales)
        if self._bias is not None:
            outputs += self._bias
        return outputs.to(inputs.dtype).reshape(*inputs.shape[:-1], -1)

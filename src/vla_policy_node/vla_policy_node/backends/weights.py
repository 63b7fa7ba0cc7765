"""Strict, safe loading of weights: all of a network's or none, and no pickled code is run. Runs in a worker."""

import collections
import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import load_file

from vla_core.status import BadSetup

TRUSTED_PICKLE_GLOBALS = {
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): torch._utils._rebuild_tensor_v2,
    ("torch._utils", "_rebuild_parameter"): torch._utils._rebuild_parameter,
}


class _InertObject:
    """Stands in for any other object, such as Lightning's hyperparameters, which torch's own safe loader refuses."""

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    __init__ = __call__ = __setstate__ = __setitem__ = append = extend = _ignore


class _TensorUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return TRUSTED_PICKLE_GLOBALS.get((module, name), _InertObject)


def read_weights(file: Path) -> dict[str, Any]:
    try:
        if file.suffix == ".safetensors":
            return dict(load_file(file))
        if not zipfile.is_zipfile(file):
            raise ValueError("it is not an archive of torch.save")
        only_tensors = SimpleNamespace(Unpickler=_TensorUnpickler, __name__="tensors")
        saved = torch.load(file, "cpu", pickle_module=only_tensors, weights_only=False)
        return {name: value for name, value in saved.get("state_dict", saved).items() if torch.is_tensor(value)}
    except Exception as error:
        raise BadSetup(f"Cannot read weights from {file}: {error}") from None


def load_weights(network: Any, weights: dict[str, Any], source: str, prefix: str | None) -> None:
    """`prefix` is what a training wrapper has put before each weight's name. If it is None, it is detected."""
    expected = network.state_dict()
    if prefix is None:
        prefix = _detect_prefix(expected, weights, source)
    given = {name: weights[prefix + name] for name in expected if prefix + name in weights}
    for name, value in given.items():
        if value.shape != expected[name].shape:
            sizes = f"{tuple(value.shape)}; its configuration says {tuple(expected[name].shape)}"
            raise BadSetup(f"In {source}, the weight {name} is {sizes}.")
    filled = {expected[name].data_ptr() for name in given}  # by address, because tied weights are stored once
    missing = [name for name, value in expected.items() if value.numel() and value.data_ptr() not in filled]
    if missing:
        raise BadSetup(f"{source} lacks {len(missing)} of the network's {len(expected)} weights, such as {missing[0]}.")
    network.load_state_dict(given, strict=False)


def _detect_prefix(expected: dict[str, Any], weights: dict[str, Any], source: str) -> str:
    """The prefix under which most of the expected names are found."""
    matches: collections.Counter[str] = collections.Counter()
    for name in weights:
        part_starts = [0, *(index + 1 for index, character in enumerate(name) if character == ".")]
        matches.update(name[:start] for start in part_starts if name[start:] in expected)
    best = sorted(prefix for prefix, count in matches.items() if count == max(matches.values()))
    if len(best) > 1:
        raise BadSetup(f"{source} holds the network under each of {best}. Set options.weights_prefix to one.")
    return best[0] if best else ""

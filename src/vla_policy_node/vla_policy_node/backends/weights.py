"""Runs in a worker: puts a file's weights into a network, all of them or none, and runs no pickled code."""

import collections
import pickle
import zipfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import load_file

from vla_core.status import BadSetup

TRUSTED = {
    ("collections", "OrderedDict"): collections.OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): torch._utils._rebuild_tensor_v2,
    ("torch._utils", "_rebuild_parameter"): torch._utils._rebuild_parameter,
}


class _Inert:
    """Stands for any other object, such as Lightning's hyperparameters, which torch's own safe loader refuses."""

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    __init__ = __call__ = __setstate__ = __setitem__ = append = extend = _ignore


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return TRUSTED.get((module, name), _Inert)


def read_weights(file: Path) -> dict[str, Any]:
    try:
        if file.suffix == ".safetensors":
            return dict(load_file(file))
        if not zipfile.is_zipfile(file):
            raise ValueError("it is not an archive of torch.save")
        only_tensors = SimpleNamespace(Unpickler=_Unpickler, __name__="tensors")
        saved = torch.load(file, "cpu", pickle_module=only_tensors, weights_only=False)
        return {name: value for name, value in saved.get("state_dict", saved).items() if torch.is_tensor(value)}
    except Exception as error:
        raise BadSetup(f"Cannot read weights from {file}: {error}") from None


def load_weights(network: Any, weights: dict[str, Any], source: str, prefix: str | None) -> None:
    """A training wrapper puts its own attribute's name before each weight's. That prefix is found, unless given."""
    wanted = network.state_dict()
    if prefix is None:
        covered = {start: _count(wanted, weights, start) for start in _prefixes(wanted, weights)}
        best = [start for start, found in covered.items() if found == max(covered.values())]
        if len(best) > 1:
            raise BadSetup(f"{source} holds the network under each of {best}. Set options.weights_prefix to one.")
        prefix = best[0] if best else ""
    given = {name: weights[prefix + name] for name in wanted if prefix + name in weights}
    for name, value in given.items():
        if value.shape != wanted[name].shape:
            sizes = f"{tuple(value.shape)}; its configuration says {tuple(wanted[name].shape)}"
            raise BadSetup(f"In {source}, the weight {name} is {sizes}.")
    shared = {wanted[name].data_ptr() for name in given}  # tied weights are stored once
    if missing := [name for name, value in wanted.items() if value.numel() and value.data_ptr() not in shared]:
        raise BadSetup(f"{source} lacks {len(missing)} of the network's {len(wanted)} weights, such as {missing[0]}.")
    network.load_state_dict(given, strict=False)


def _prefixes(wanted: dict[str, Any], weights: dict[str, Any]) -> list[str]:
    splits = ((name[:at], name[at:]) for name in weights for at in range(len(name)) if not at or name[at - 1] == ".")
    return sorted({start for start, rest in splits if rest in wanted})


def _count(wanted: dict[str, Any], weights: dict[str, Any], prefix: str) -> int:
    return sum(prefix + name in weights for name in wanted)

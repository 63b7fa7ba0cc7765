"""Typed ROS parameters for nested values: `{"limits": {"table": 0.0}}` is the parameter `limits.table`."""

import json
import re
from collections.abc import Mapping
from copy import copy
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from vla_core.config.spelling import MISSPELLING_SIMILARITY, did_you_mean
from vla_core.status import BadSetup

ITEM_PREFIX = "item_"  # ROS has no lists of lists or of sections, so their entries are item_0, item_1 and so on
HEX_PREFIX = "hex_"  # before the UTF-8 bytes of a key that is no valid name
PLAIN_KEY = re.compile(rf"(?!{ITEM_PREFIX}|{HEX_PREFIX})[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*")
# Values that ROS has no type for, by the text that stands for each
TYPELESS_VALUES: dict[str, Any] = {"~": None, "[]": [], "{}": {}}
ARRAY_TYPES = ({bool}, {int}, {float}, {str})


def flatten(name: str, value: Any) -> dict[str, Any]:
    """By dotted name, values that ROS has types for: scalars, and arrays of one type."""
    if isinstance(value, tuple):
        value = list(value)
    for text, typeless in TYPELESS_VALUES.items():
        if value == typeless:
            return {name: text}
    if isinstance(value, Mapping):
        parts = {_encode_key(key): item for key, item in value.items()}
    elif isinstance(value, list) and set(map(type, value)) not in ARRAY_TYPES:
        parts = {f"{ITEM_PREFIX}{index}": item for index, item in enumerate(value)}
    else:
        return {name: value}
    return {path: leaf for key, item in parts.items() for path, leaf in flatten(f"{name}.{key}", item).items()}


def parameter_arguments(parameters: Mapping[str, Any]) -> list[str]:
    """For a node's command line, after `--ros-args`."""
    flat = {path: leaf for name, value in parameters.items() for path, leaf in flatten(name, value).items()}
    return [word for path, leaf in flat.items() for word in ("-p", f"{path}:={json.dumps(leaf, ensure_ascii=False)}")]


def parameter_group(node: Node, name: str, default: Any, description: str) -> Any:
    """The nested value of `name` and the parameters under it. They replace the parts of `default` that they name."""
    given = {path: leaf for path, leaf in overrides(node).items() if f"{path}.".startswith(f"{name}.")}
    kept = {
        path: leaf
        for path, leaf in flatten(name, default).items()
        if not any(f"{other}.".startswith(f"{path}.") or path.startswith(f"{other}.") for other in given)
    }
    flat = kept | given
    for path, leaf in flat.items():
        declare(node, path, leaf, description)
    return _nest(name, flat)


def warn_of_misspelt_parameters(node: Node) -> None:
    """Other unknown names pass, as a params file's `/**` section is meant for other nodes too."""
    declared = node.get_parameters_by_prefix("").keys()
    for name in overrides(node).keys() - declared:
        if hint := did_you_mean(name, declared, MISSPELLING_SIMILARITY):
            node.get_logger().warning(f"There is no parameter '{name}', so it has no effect.{hint}")


def overrides(node: Node) -> dict[str, Any]:
    """What the command line and the params files give. rclpy has no public way to list them."""
    return {name: given.value for name, given in node._parameter_overrides.items()}


def declare(node: Node, name: str, value: Any, description: str) -> None:
    if not node.has_parameter(name):
        descriptor = ParameterDescriptor(description=description, read_only=True)
        node.declare_parameter(name, value, descriptor, ignore_override=True)


def _nest(name: str, flat: Mapping[str, Any]) -> Any:
    """The inverse of `flatten`."""
    children: dict[str, dict[str, Any]] = {}
    for path, leaf in flat.items():
        if path != name:
            key = path.removeprefix(f"{name}.").partition(".")[0]
            children.setdefault(key, {})[path] = leaf
    if not children:
        return _decode_leaf(flat[name])
    if name in flat and _decode_leaf(flat[name]):
        raise BadSetup(f"The parameter {name} is given both as a whole and in parts. Give one of the two.")
    parts = {key: _nest(f"{name}.{key}", leaves) for key, leaves in children.items()}
    items = [f"{ITEM_PREFIX}{index}" for index in range(len(parts))]
    if set(items) == parts.keys():
        return [parts[item] for item in items]
    return {_decode_key(key): part for key, part in parts.items()}


def _encode_key(key: str) -> str:
    return key if PLAIN_KEY.fullmatch(key) else HEX_PREFIX + key.encode().hex()


def _decode_key(key: str) -> str:
    return bytes.fromhex(key.removeprefix(HEX_PREFIX)).decode() if key.startswith(HEX_PREFIX) else key


def _decode_leaf(leaf: Any) -> Any:
    return copy(TYPELESS_VALUES.get(leaf, leaf)) if isinstance(leaf, str) else leaf

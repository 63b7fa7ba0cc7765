"""Serialization of messages that hold only data: msgpack, with NumPy arrays encoded as openpi encodes them."""

from typing import Any

import msgpack
import numpy as np

from vla_core.ipc import frame_buffer


def pack(message: Any, by_reference: bool = False) -> bytes:
    """`by_reference` is for our own workers, which can map the robot's frame buffer."""

    def encode_array(value: np.ndarray) -> dict[bytes, Any]:
        location = frame_buffer.location_of(value) if by_reference else None
        if location:
            return {b"__view__": location}
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}

    return bytes(msgpack.packb(message, default=encode_array))


def unpack(data: bytes, by_reference: bool = False) -> Any:
    def decode_array(value: dict[Any, Any]) -> Any:
        if by_reference and b"__view__" in value:
            return frame_buffer.view(*value[b"__view__"])
        if b"__ndarray__" in value:  # frombuffer refuses object arrays, whose bytes would be taken for pointers
            return np.frombuffer(value[b"data"], value[b"dtype"]).reshape(value[b"shape"])
        return value[b"data"] if b"__npgeneric__" in value else value

    return msgpack.unpackb(data, object_hook=decode_array, strict_map_key=False)

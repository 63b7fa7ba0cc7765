"""A shared-memory ring buffer of camera frames, through which they reach a model's process without being copied."""

from __future__ import annotations

import ctypes
import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from uuid import uuid4

import numpy as np

RING_SLOTS = 17  # observations; a policy's history is shorter
MFD_CLOEXEC = 1
_mapped: dict[str, np.ndarray] = {}


class FrameBuffer:
    """The writer's side of the ring. It has no name in the file system, so nothing is left behind."""

    def __init__(self, slot_bytes: int) -> None:
        self.slot_bytes = slot_bytes  # of one slot, which holds all the frames of an observation
        self._writes = 0
        name = f"vla-{uuid4().hex}"
        descriptor = _memory_file(name)
        os.ftruncate(descriptor, RING_SLOTS * max(slot_bytes, 1))
        self._memory = np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)
        self.address = f"/proc/{os.getpid()}/fd/{descriptor} {name}"

    def put(self, frames: Sequence[np.ndarray]) -> list[int]:
        """Copies the frames into the next slot, and returns their offsets."""
        offset = self._writes % RING_SLOTS * self.slot_bytes
        self._writes += 1
        offsets = []
        for frame in frames:
            self._memory[offset : offset + frame.size].reshape(frame.shape)[:] = frame
            offsets.append(offset)
            offset += frame.size
        return offsets


def _memory_file(name: str) -> int:
    """Through libc, because conda-forge's Python is built without `os.memfd_create`."""
    descriptor = ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), MFD_CLOEXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(descriptor)


def mapped(address: str) -> np.ndarray | None:
    """The whole buffer, mapped read-only. It is None if it cannot be mapped, as from another machine."""
    path, _, name = address.partition(" ")
    with suppress(OSError):
        if address not in _mapped and os.readlink(path) == f"/memfd:{name} (deleted)":
            with open(path, "rb") as file:
                _mapped.clear()  # a process follows one robot
                _mapped[address] = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
    return _mapped.get(address)


def view(address: str, offset: int, shape: Sequence[int]) -> np.ndarray:
    """One frame, without a copy."""
    memory = mapped(address)
    if memory is None:
        raise OSError("The robot's frames are gone.")
    return np.ndarray(shape, np.uint8, memory, offset)


def location_of(array: np.ndarray) -> tuple[str, int, tuple[int, ...]] | None:
    """The arguments for `view`, if the array lies in a mapped buffer."""
    for address, memory in _mapped.items():
        offset = array.__array_interface__["data"][0] - memory.__array_interface__["data"][0]
        if 0 <= offset < memory.size and array.flags.c_contiguous:
            return address, offset, array.shape
    return None

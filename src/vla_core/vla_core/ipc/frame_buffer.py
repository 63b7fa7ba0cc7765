"""Frames in memory that other processes of this user map, so that they reach a model without being copied."""

import ctypes
import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from uuid import uuid4

import numpy as np

SLOTS = 17  # looks; a policy's history is shorter
CLOSE_ON_EXEC = 1  # MFD_CLOEXEC
_mapped: dict[str, np.ndarray] = {}


class FrameBuffer:
    """It has no name in the file system, so nothing is left behind."""

    def __init__(self, look_bytes: int) -> None:
        name, self.look_bytes, self._looks = f"vla-{uuid4().hex}", look_bytes, 0
        descriptor = _memory_file(name)
        os.ftruncate(descriptor, SLOTS * max(look_bytes, 1))
        self._memory = np.frombuffer(mmap.mmap(descriptor, 0), np.uint8)
        self.address = f"/proc/{os.getpid()}/fd/{descriptor} {name}"

    def put(self, frames: Sequence[np.ndarray]) -> list[int]:
        """Returns their offsets."""
        offsets, self._looks = [self._looks % SLOTS * self.look_bytes], self._looks + 1
        for frame in frames:
            self._memory[offsets[-1] : offsets[-1] + frame.size].reshape(frame.shape)[:] = frame
            offsets.append(offsets[-1] + frame.size)
        return offsets[:-1]


def _memory_file(name: str) -> int:
    """Through libc, because conda-forge's Python is built without `os.memfd_create`."""
    if (descriptor := ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), CLOSE_ON_EXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(descriptor)


def mapped(address: str) -> np.ndarray | None:
    """Read-only, and None on another machine."""
    path, _, name = address.partition(" ")
    with suppress(OSError):
        if address not in _mapped and os.readlink(path) == f"/memfd:{name} (deleted)":
            with open(path, "rb") as file:
                _mapped.clear()  # a process follows one robot
                _mapped[address] = np.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), np.uint8)
    return _mapped.get(address)


def view(address: str, offset: int, shape: Sequence[int]) -> np.ndarray:
    if (memory := mapped(address)) is None:
        raise OSError("The robot's frames are gone.")
    return np.ndarray(shape, np.uint8, memory, offset)


def place_of(array: np.ndarray) -> tuple[str, int, tuple[int, ...]] | None:
    """The arguments for `view`, if the array is one."""
    for address, memory in _mapped.items():
        offset = array.__array_interface__["data"][0] - memory.__array_interface__["data"][0]
        if 0 <= offset < memory.size and array.flags.c_contiguous:
            return address, offset, array.shape
    return None

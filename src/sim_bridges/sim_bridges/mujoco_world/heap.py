"""Gives freed memory back to the system. Loading a scene frees hundreds of megabytes, which glibc would keep."""

import ctypes


def trim_heap() -> None:
    ctypes.CDLL(None).malloc_trim(0)

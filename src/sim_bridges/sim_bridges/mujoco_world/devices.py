"""Rendering devices: the environment variables that choose a GPU and an OpenGL back end."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from vla_core.status import BadSetup

CUDA_DEVICES = "CUDA_VISIBLE_DEVICES"
RENDERING_VARIABLES = ("MUJOCO_GL", "MUJOCO_EGL_DEVICE_ID", "PYOPENGL_PLATFORM")


@contextmanager
def cuda_devices_hidden() -> Iterator[None]:
    """For importing robosuite, which asserts that the EGL device is among CUDA's. The two are numbered apart."""
    devices = os.environ.pop(CUDA_DEVICES, None)
    try:
        yield
    finally:
        if devices is not None:
            os.environ[CUDA_DEVICES] = devices


@contextmanager
def explain_opengl_errors() -> Iterator[None]:
    """MuJoCo has no error of its own for a device or a back end that cannot be used."""
    try:
        yield
    except Exception as error:
        chosen = " ".join(f"{name}={os.environ[name]}" for name in RENDERING_VARIABLES if name in os.environ)
        raise BadSetup(
            f"MuJoCo cannot render with {chosen}: {str(error).rstrip('.')}. "
            "Unset those variables to use the first EGL device that works, which needs no GPU or display."
        ) from error

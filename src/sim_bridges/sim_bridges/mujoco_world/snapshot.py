"""Snapshots of what cameras see, so that a frame can be rendered after the world has moved on."""

from collections.abc import Iterator
from contextlib import contextmanager

import mujoco
import numpy as np

POSE_FIELDS = ("geom_xpos", "geom_xmat", "site_xpos", "site_xmat", "cam_xpos", "cam_xmat", "light_xpos", "light_xdir")
COLOUR_FIELDS = ("geom_rgba", "site_rgba")


class Snapshot:
    """The present poses and colours of a model's geoms, sites, cameras and lights: some 30 kB."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self._model = model
        self._data = data
        self._values = [array.copy() for array in self._arrays()]

    @contextmanager
    def restored(self) -> Iterator[mujoco.MjData]:
        """The data as it was then, for rendering only."""
        present = Snapshot(self._model, self._data)
        self._write()
        try:
            yield self._data
        finally:
            present._write()

    def _write(self) -> None:
        for array, values in zip(self._arrays(), self._values, strict=True):
            array[:] = values

    def _arrays(self) -> list[np.ndarray]:
        poses = [getattr(self._data, name) for name in POSE_FIELDS]
        return poses + [getattr(self._model, name) for name in COLOUR_FIELDS]

"""An observation's frames, rendered when they are first read."""

from collections.abc import Callable, Iterator, MutableMapping
from copy import deepcopy
from typing import Any

import numpy as np

from vla_gym.layout import FRAME_KEYS

_UNRENDERED = object()


class LazyFrames(MutableMapping, dict):  # type: ignore[misc]
    """A `dict`, because Gymnasium and LeRobot ask for one. Its shallow copies and pickles are plain ones."""

    def __init__(self, render: Callable[[str], np.ndarray]) -> None:
        dict.__init__(self, dict.fromkeys(FRAME_KEYS, _UNRENDERED))
        self._render = render

    def __getitem__(self, key: str) -> Any:
        if dict.__getitem__(self, key) is _UNRENDERED:
            self[key] = self._render(key)
        return dict.__getitem__(self, key)

    def __iter__(self) -> Iterator[str]:
        """With a method of its own here, `dict(frames)` and `{**frames}` go through `__getitem__` too."""
        return dict.__iter__(self)

    def __reduce__(self) -> tuple[type, tuple[dict]]:
        return dict, (self.copy(),)

    def __deepcopy__(self, memo: dict) -> "LazyFrames":
        """Of the same type, which Gymnasium's checker requires of equal observations."""
        return LazyFrames(deepcopy(self.copy(), memo).__getitem__)

    def __repr__(self) -> str:
        return f"LazyFrames({', '.join(self)})"

    def copy(self) -> dict[str, Any]:
        return dict(self)

    __contains__ = dict.__contains__
    __delitem__ = dict.__delitem__
    __len__ = dict.__len__
    __setitem__ = dict.__setitem__

"""An observation's frames, rendered when they are first read."""

from collections.abc import Callable, Iterator, MutableMapping
from copy import deepcopy
from typing import Any

import numpy as np

from vla_gym.layout import FRAME_KEYS

_UNRENDERED = object()


class LazyFrames(dict[str, Any]):
    """A `dict`, because Gymnasium and LeRobot ask for one. Its shallow copies and pickles are plain ones."""

    def __init__(self, render: Callable[[str], np.ndarray]) -> None:
        super().__init__(dict.fromkeys(FRAME_KEYS, _UNRENDERED))
        self._render = render

    def __getitem__(self, key: str) -> Any:
        if super().__getitem__(key) is _UNRENDERED:
            self[key] = self._render(key)
        return super().__getitem__(key)

    def __iter__(self) -> Iterator[str]:
        """With a method of its own here, `dict(frames)` and `{**frames}` go through `__getitem__` too."""
        return super().__iter__()

    def __reduce__(self) -> tuple[type, tuple[dict]]:
        return dict, (self.copy(),)

    def __deepcopy__(self, memo: dict) -> "LazyFrames":
        """Of the same type, which Gymnasium's checker requires of equal observations."""
        return LazyFrames(deepcopy(self.copy(), memo).__getitem__)

    def __repr__(self) -> str:
        return f"LazyFrames({', '.join(self)})"

    def copy(self) -> dict[str, Any]:
        return dict(self)

    # `dict`'s own versions of these would bypass `__getitem__`.
    get: Any = MutableMapping.get
    items: Any = MutableMapping.items
    values: Any = MutableMapping.values
    popitem: Any = MutableMapping.popitem
    setdefault: Any = MutableMapping.setdefault

    def pop(self, key: str, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

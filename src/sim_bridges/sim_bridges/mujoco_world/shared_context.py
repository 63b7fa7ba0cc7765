"""The OpenGL context that a thread's scenes share, and the assets that it keeps from one scene to the next."""

import atexit
import threading
from collections import Counter
from collections.abc import Collection

import mujoco

from sim_bridges.mujoco_world.assets.uploads import Upload, Uploaded
from sim_bridges.mujoco_world.heap import trim_heap

BUDGET_BYTES = 288 << 20  # past this, assets that no scene uses are deleted

_per_thread = threading.local()


class SharedContext:
    """It lasts as long as the process."""

    def __init__(self) -> None:
        self._gl = mujoco.gl_context.GLContext(1, 1)  # every scene draws into a buffer of its own
        atexit.register(self._gl.free)  # before MuJoCo closes the display
        self._uploaded: dict[Upload, Uploaded] = {}  # the one that was last asked for comes last
        self._users: Counter[Upload] = Counter()

    @staticmethod
    def of_thread() -> "SharedContext":
        if not hasattr(_per_thread, "context"):
            _per_thread.context = SharedContext()
        return _per_thread.context

    def make_current(self) -> None:
        self._gl.make_current()

    def acquire(self, assets: Collection[Upload]) -> dict[Upload, int]:
        """Their OpenGL names, which are valid until they are released."""
        self._users.update(assets)
        for asset in assets:
            is_kept = asset in self._uploaded
            self._uploaded[asset] = self._uploaded.pop(asset) if is_kept else asset.upload(self._make_room)
        trim_heap()
        return {asset: self._uploaded[asset].name for asset in assets}

    def release(self, assets: Collection[Upload]) -> None:
        self._users -= Counter(assets)

    def _make_room(self, size_bytes: float) -> None:
        excess = size_bytes + sum(each.size_bytes for each in self._uploaded.values()) - BUDGET_BYTES
        for asset in [asset for asset in self._uploaded if asset not in self._users]:
            if excess > 0:
                unused = self._uploaded.pop(asset)
                unused.delete()
                excess -= unused.size_bytes

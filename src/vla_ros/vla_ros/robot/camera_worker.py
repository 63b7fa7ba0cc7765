"""Camera worker: keeps rendering, rectifying and publishing frames out of a real arm's control loop."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar, cast

from rclpy.node import Node

from vla_ros.servers import in_thread

FAILURE_LOG_PERIOD_S = 10.0
Result = TypeVar("Result")


class CameraWorker:
    """Runs camera work in other threads if `is_threaded`. Otherwise at once, since a simulator's world waits for it."""

    def __init__(self, node: Node, is_threaded: bool) -> None:
        self.is_threaded = is_threaded
        self._node = node
        self._pool = ThreadPoolExecutor(thread_name_prefix="camera")
        self._offered: dict[Hashable, Future[None]] = {}

    async def run(self, work: Callable[[], Result]) -> Result:
        return cast(Result, await in_thread(self._node, work)) if self.is_threaded else work()

    def offer(self, stream: Hashable, work: Callable[[], object]) -> None:
        """For work that nobody waits for. It is dropped while the last of its stream is still running."""
        if not self.is_threaded:
            work()
        elif stream not in self._offered or self._offered[stream].done():
            self._offered[stream] = self._pool.submit(self._log_failure, work)

    async def drain(self) -> None:
        """Waits for all that was offered."""
        offered = list(self._offered.values())
        await self.run(lambda: wait(offered))

    def close(self) -> None:
        self._pool.shutdown()

    def _log_failure(self, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            self._node.get_logger().warning(f"A frame was lost: {error}", throttle_duration_sec=FAILURE_LOG_PERIOD_S)

"""The robot's handshake with the recorder, and the back-pressure that keeps a lock-step bag complete."""

import time
from collections.abc import Callable

from rclpy.node import Node

from vla_core.status import Code, Fault, Status, StatusCallback
from vla_interfaces.msg import RecorderStatus
from vla_ros import topics
from vla_ros.runtime.node_process import wall_timer
from vla_ros.servers import ThreadSafeFuture

RECORDER_TIMEOUT_S = 60.0  # on the wall's clock
RECORDER_POLL_S = 0.02
NOT_RECORDING = RecorderStatus(state=RecorderStatus.CLOSED)


class RecorderLink:
    """Follows the recorder's status for one bag. `on_failure` is called if it fails, or takes nothing for too long."""

    def __init__(self, node: Node, recorded: bool, wake: Callable[[], None], on_failure: StatusCallback) -> None:
        self.bag_id = ""  # empty between episodes
        self.is_awaited = False  # a bag is opening or closing
        self._node = node
        self._recorded = recorded
        self._wake = wake
        self._on_failure = on_failure
        self._status = NOT_RECORDING
        self._heard_at = time.monotonic()
        self._waiter: ThreadSafeFuture | None = None
        topics.RECORDER_STATUS.subscribe(node, self._on_status)
        self._poll = wall_timer(node, RECORDER_POLL_S, self._wake_waiter)
        self._poll.cancel()

    def expect(self, bag_id: str) -> None:
        self.bag_id = bag_id
        self._status = NOT_RECORDING

    def is_behind(self, published: int) -> bool:
        return bool(self.bag_id and self._recorded and published - self._status.written >= topics.MAX_RECORDER_BACKLOG)

    def watch(self, world_is_waiting: bool) -> None:
        if not world_is_waiting:
            self._heard_at = time.monotonic()
        elif time.monotonic() - self._heard_at > RECORDER_TIMEOUT_S:
            self._on_failure(Status(Code.ERROR, f"The recorder took nothing for {RECORDER_TIMEOUT_S:g} s."))

    async def wait_for(self, state: int, matched: Callable[[], bool] = lambda: True) -> None:
        deadline = time.monotonic() + RECORDER_TIMEOUT_S
        self.is_awaited = True
        self._poll.reset()
        try:
            while self._recorded and not (self._status.state == state and matched()):
                if self._status.state == RecorderStatus.FAILED:
                    raise Fault(self._status.message)
                if time.monotonic() > deadline:
                    raise Fault(f"The recorder did not answer within {RECORDER_TIMEOUT_S:g} s.")
                self._waiter = ThreadSafeFuture(self._node)
                await self._waiter.future
        finally:
            self.is_awaited = False
            self._poll.cancel()
            self._wake()

    def _wake_waiter(self) -> None:
        waiter = self._waiter
        self._waiter = None
        if waiter:
            waiter.set_result(None)

    def _on_status(self, status: RecorderStatus) -> None:
        if status.id != self.bag_id:
            return
        self._status = status
        self._heard_at = time.monotonic()
        if status.state == RecorderStatus.FAILED:
            self._on_failure(Status(Code.ERROR, status.message))
        self._wake_waiter()
        self._wake()

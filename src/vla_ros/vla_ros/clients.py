"""Blocking calls, for a thread other than the one that spins the node."""

import threading
import time
from collections.abc import Callable
from typing import Any

from action_msgs.msg import GoalStatus
from rclpy.action import ActionClient
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.task import Future

from vla_core.cancellation import Cancellation
from vla_core.status import Fault
from vla_ros import topics
from vla_ros.convert import status_from
from vla_ros.runtime.node_process import ManualCallbackGroup
from vla_ros.runtime.restarts import RestartListener

PATIENCE = 120.0  # s on the wall's clock; only for hangs, and long enough for a first scene to load
POLL = 0.005  # s between looks for something that is about to happen
WATCH = 0.2  # s between looks at whether to give up; an answer is seen at once
FLICKER = 0.5  # s for which a server may seem absent, while DDS adds its endpoints or drops a dead one's

Check = Callable[[], None]


def wait_until(ready: Callable[[], bool], what: str, check: Check = lambda: None, patience: float = PATIENCE) -> None:
    deadline = time.monotonic() + patience
    while not ready():
        check()
        if time.monotonic() > deadline:
            raise Fault(f"{what} did not appear within {patience:g} s.")
        time.sleep(4 * POLL)


def _result(future: Future, check: Check, canceled: Cancellation) -> Any:
    news = threading.Event()
    future.add_done_callback(lambda _: news.set())
    with canceled.calling(news.set):
        while not future.done():
            news.wait(POLL if canceled.is_set() else WATCH)
            news.clear()
            if not future.done():
                check()
    return future.result()


class _Remote:
    def __init__(self, node: Node, name: str, ready: Callable[[], bool], check: Check, patience: float) -> None:
        self._node, self._name, self._ready, self._check, self._patience = node, name, ready, check, patience
        self._restarts = RestartListener.of(node)

    def wait(self, canceled: Cancellation | None = None, patience: float = PATIENCE) -> None:
        def check() -> None:
            self._check()
            if canceled:
                canceled.check()

        wait_until(self._ready, f"The server of `{self._name}`", check, patience)
        if canceled:
            canceled.check()

    def _begin(self, canceled: Cancellation | None) -> Check:
        """Waits for the server, and gives the check that it is still the same one."""
        self.wait(canceled)
        return self._restarts.watch(self._name)

    def _watch(self, same: Check, deadline: float) -> None:
        self._check()
        same()
        missed_until = time.monotonic() + FLICKER
        while not self._ready():
            if time.monotonic() > missed_until:
                raise Fault(f"The server of `{self._name}` is gone.")
            time.sleep(4 * POLL)
        if time.monotonic() > deadline:
            raise Fault(f"The server of `{self._name}` did not answer within {self._patience:g} s.")

    def _answer(self, future: Future, same: Check, canceled: Cancellation | None = None) -> Any:
        deadline, given_up = time.monotonic() + self._patience, canceled or Cancellation()

        def watch() -> None:
            given_up.check()
            self._watch(same, deadline)

        return _result(future, watch, given_up)


class BlockingServiceClient(_Remote):
    def __init__(
        self, node: Node, kind: Any, name: str, check: Check = lambda: None, patience: float = PATIENCE
    ) -> None:
        """`check` is called while waiting, and raises to give up."""
        self._client, self._request = node.create_client(kind, name), kind.Request
        super().__init__(node, name, self._client.service_is_ready, check, patience)

    def __call__(self, canceled: Cancellation | None = None, **fields: Any) -> Any:
        """Setting `canceled` gives up on the reply; the server is not told."""
        same = self._begin(canceled)
        return self._answer(self._client.call_async(self._request(**fields)), same, canceled)

    def checked(self, canceled: Cancellation | None = None, **fields: Any) -> Any:
        """The response, if its status is OK."""
        response = self(canceled, **fields)
        status_from(response.status).check()
        return response

    def send(self, **fields: Any) -> None:
        """Without waiting, so any thread may call it."""
        self._client.call_async(self._request(**fields))


class DirectServiceClient(_Remote):
    """For one caller at a time, who waits for the reply on its own thread. That saves the executor's two turns."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._client, self._kind = node.create_client(kind, name, callback_group=ManualCallbackGroup()), kind
        self._waiting = rclpy_implementation.WaitSet(0, 0, 0, 1, 0, 0, node.context.handle)
        super().__init__(node, name, self._client.service_is_ready, lambda: None, PATIENCE)

    def checked(self, canceled: Cancellation, **fields: Any) -> Any:
        same = self._begin(canceled)
        client, deadline = self._client.handle, time.monotonic() + self._patience
        number = client.send_request(self._kind.Request(**fields))
        while True:
            self._waiting.clear_entities()
            self._waiting.add_client(client)
            self._waiting.wait(round(4 * POLL * 1e9))
            header, response = client.take_response(self._kind.Response)
            if header and header.request_id.sequence_number == number:  # an older one was given up on
                status_from(response.status).check()
                return response
            canceled.check()
            self._watch(same, deadline)


class BlockingActionClient(_Remote):
    def __init__(self, node: Node, kind: Any, name: str, check: Check = lambda: None) -> None:
        self._client, self._goal = ActionClient(node, kind, name, **topics.GOALS), kind.Goal
        super().__init__(node, name, self._client.server_is_ready, check, PATIENCE)

    def __call__(self, canceled: Cancellation, feedback: Callable[[Any], None] | None = None, **fields: Any) -> Any:
        """The goal's result. Setting `canceled` cancels the goal, whose result is still awaited."""
        same = self._begin(canceled)
        relay = (lambda message: feedback(message.feedback)) if feedback else None
        handle = self._answer(self._send(lambda: self._client.send_goal_async(self._goal(**fields), relay), same), same)
        if not handle.accepted:
            raise Fault(f"The server of `{self._name}` rejected the goal.")
        deadline = float("inf")

        def watch() -> None:
            nonlocal deadline
            if canceled.is_set() and deadline == float("inf"):
                deadline = time.monotonic() + PATIENCE
                self._send(handle.cancel_goal_async, same)
            self._watch(same, deadline)

        response = _result(self._send(handle.get_result_async, same), watch, canceled)
        if response.status == GoalStatus.STATUS_UNKNOWN:  # its empty result would read as OK
            raise Fault(f"The server of `{self._name}` no longer knows the goal.")
        return response.result

    def _send(self, request: Callable[[], Future], same: Check) -> Future:
        # On the spinning thread: rclpy drops a reply that comes before the sender has noted its request.
        future: Future = self._answer(self._node.executor.create_task(request), same)
        return future

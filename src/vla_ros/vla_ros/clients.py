"""Blocking service and action clients, for a thread other than the one that spins the node."""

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

CALL_TIMEOUT_S = 120.0  # s on the wall's clock; only for hangs, and long enough for a first scene to load
PERCEIVE_TIMEOUT_S = 1800.0  # the first look may download the models, which run at a low priority
READY_POLL_S = 0.02  # between looks for something that is about to happen
CANCEL_POLL_S = 0.005  # between health checks once a call has been canceled
HEALTH_CHECK_PERIOD_S = 0.2  # an answer is seen at once, whatever this is
DISCOVERY_GAP_S = 0.5  # for which a server may seem absent, while DDS adds its endpoints or drops a dead one's

Check = Callable[[], None]  # called while waiting; it raises to give up


def wait_until(
    ready: Callable[[], bool], what: str, check: Check = lambda: None, timeout_s: float = CALL_TIMEOUT_S
) -> None:
    deadline = time.monotonic() + timeout_s
    while not ready():
        check()
        if time.monotonic() > deadline:
            raise Fault(f"{what} did not appear within {timeout_s:g} s.")
        time.sleep(READY_POLL_S)


def _wait_for_result(future: Future, check: Check, canceled: Cancellation) -> Any:
    wakeup = threading.Event()
    future.add_done_callback(lambda _: wakeup.set())
    with canceled.calling(wakeup.set):
        while not future.done():
            wakeup.wait(CANCEL_POLL_S if canceled.is_set() else HEALTH_CHECK_PERIOD_S)
            wakeup.clear()
            if not future.done():
                check()
    return future.result()


class _Client:
    """Waits for a server, and gives a call up when that server dies, is replaced or hangs."""

    def __init__(self, node: Node, name: str, ready: Callable[[], bool], check: Check, timeout_s: float) -> None:
        self._node = node
        self._name = name
        self._ready = ready
        self._check = check
        self._timeout_s = timeout_s
        self._restarts = RestartListener.of(node)

    def wait(self, canceled: Cancellation | None = None, timeout_s: float = CALL_TIMEOUT_S) -> None:
        def check() -> None:
            self._check()
            if canceled:
                canceled.check()

        wait_until(self._ready, f"The server of `{self._name}`", check, timeout_s)
        if canceled:
            canceled.check()

    def _connect(self, canceled: Cancellation | None) -> Check:
        """Waits for the server, and gives the check that it is still the same one."""
        self.wait(canceled)
        return self._restarts.watch(self._name)

    def _check_server(self, same_server: Check, deadline: float) -> None:
        self._check()
        same_server()
        gone_at = time.monotonic() + DISCOVERY_GAP_S
        while not self._ready():
            if time.monotonic() > gone_at:
                raise Fault(f"The server of `{self._name}` is gone.")
            time.sleep(READY_POLL_S)
        if time.monotonic() > deadline:
            raise Fault(f"The server of `{self._name}` did not answer within {self._timeout_s:g} s.")

    def _await_reply(self, future: Future, same_server: Check, canceled: Cancellation | None = None) -> Any:
        deadline = time.monotonic() + self._timeout_s
        cancellation = canceled or Cancellation()

        def check() -> None:
            cancellation.check()
            self._check_server(same_server, deadline)

        return _wait_for_result(future, check, cancellation)


class BlockingServiceClient(_Client):
    """A service client that is called like a function, with the request's fields as keyword arguments."""

    def __init__(
        self, node: Node, kind: Any, name: str, check: Check = lambda: None, timeout_s: float = CALL_TIMEOUT_S
    ) -> None:
        self._client = node.create_client(kind, name)
        self._request_type = kind.Request
        super().__init__(node, name, self._client.service_is_ready, check, timeout_s)

    def __call__(self, canceled: Cancellation | None = None, **fields: Any) -> Any:
        """Setting `canceled` gives up on the reply; the server is not told."""
        same_server = self._connect(canceled)
        return self._await_reply(self._client.call_async(self._request_type(**fields)), same_server, canceled)

    def checked(self, canceled: Cancellation | None = None, **fields: Any) -> Any:
        """The response, if its status is OK."""
        response = self(canceled, **fields)
        status_from(response.status).check()
        return response

    def send(self, **fields: Any) -> None:
        """Without waiting, so any thread may call it."""
        self._client.call_async(self._request_type(**fields))


class DirectServiceClient(_Client):
    """A service client for one caller at a time, which takes the reply itself. That saves the executor's two turns."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._client = node.create_client(kind, name, callback_group=ManualCallbackGroup())
        self._kind = kind
        self._wait_set = rclpy_implementation.WaitSet(0, 0, 0, 1, 0, 0, node.context.handle)  # for one client
        super().__init__(node, name, self._client.service_is_ready, lambda: None, CALL_TIMEOUT_S)

    def checked(self, canceled: Cancellation, **fields: Any) -> Any:
        """The response, if its status is OK."""
        response = self(canceled, **fields)
        status_from(response.status).check()
        return response

    def __call__(self, canceled: Cancellation, **fields: Any) -> Any:
        same_server = self._connect(canceled)
        client = self._client.handle
        deadline = time.monotonic() + self._timeout_s
        sequence_number = client.send_request(self._kind.Request(**fields))
        while True:
            self._wait_set.clear_entities()
            self._wait_set.add_client(client)
            self._wait_set.wait(round(READY_POLL_S * 1e9))
            header, response = client.take_response(self._kind.Response)
            if header and header.request_id.sequence_number == sequence_number:  # an older one was given up on
                return response
            canceled.check()
            self._check_server(same_server, deadline)


class BlockingActionClient(_Client):
    """An action client that is called like a function, with the goal's fields as keyword arguments."""

    def __init__(self, node: Node, kind: Any, name: str, check: Check = lambda: None) -> None:
        self._client = ActionClient(node, kind, name, **topics.ACTION_QOS)
        self._goal_type = kind.Goal
        super().__init__(node, name, self._client.server_is_ready, check, CALL_TIMEOUT_S)

    def __call__(self, canceled: Cancellation, feedback: Callable[[Any], None] | None = None, **fields: Any) -> Any:
        """The goal's result. Setting `canceled` cancels the goal, whose result is still awaited."""
        same_server = self._connect(canceled)
        relay = (lambda message: feedback(message.feedback)) if feedback else None
        acceptance = self._send(lambda: self._client.send_goal_async(self._goal_type(**fields), relay), same_server)
        handle = self._await_reply(acceptance, same_server)
        if not handle.accepted:
            raise Fault(f"The server of `{self._name}` rejected the goal.")
        deadline = float("inf")

        def check() -> None:
            nonlocal deadline
            if canceled.is_set() and deadline == float("inf"):
                deadline = time.monotonic() + CALL_TIMEOUT_S
                self._send(handle.cancel_goal_async, same_server)
            self._check_server(same_server, deadline)

        response = _wait_for_result(self._send(handle.get_result_async, same_server), check, canceled)
        if response.status == GoalStatus.STATUS_UNKNOWN:  # its empty result would read as OK
            raise Fault(f"The server of `{self._name}` no longer knows the goal.")
        return response.result

    def _send(self, request: Callable[[], Future], same_server: Check) -> Future:
        # On the spinning thread: rclpy drops a reply that comes before the sender has noted its request.
        future: Future = self._await_reply(self._node.executor.create_task(request), same_server)
        return future

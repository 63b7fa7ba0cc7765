"""Service and action servers whose results carry a Status, whatever goes wrong."""

import threading
from collections.abc import Awaitable, Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from vla_core.cancellation import Cancellation
from vla_core.status import Code, Ended, Status
from vla_interfaces.msg import Restart
from vla_ros import topics
from vla_ros.convert import status_message
from vla_ros.runtime.node_process import status_of
from vla_ros.runtime.restarts import RestartListener, remember_stop, stop_was_latched

RESULT_TIMEOUT_S = 10  # rclpy slows down with every result that it keeps


def serve(node: Node, kind: Any, name: str, handle: Callable[[Any, Any], Awaitable[None] | None]) -> None:
    """`handle(request, response)` fills the response in, or raises. It may be a coroutine."""

    async def callback(request: Any, response: Any) -> Any:
        try:
            if pending := handle(request, response):
                await pending
        except Exception as error:
            response.status = status_message(status_of(error))
        return response

    node.create_service(kind, name, callback, callback_group=ReentrantCallbackGroup())


def serve_blocking(node: Node, kind: Any, name: str, handle: Callable[[Any, Any], None]) -> None:
    """As `serve`, for a `handle` that waits."""
    serve(node, kind, name, lambda request, response: in_thread(node, lambda: handle(request, response)))


def serve_trigger(node: Node, name: str, act: Callable[[], None], message: str) -> None:
    def callback(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            act()
        except Ended as ended:
            return Trigger.Response(success=False, message=str(ended))
        return Trigger.Response(success=True, message=message)

    node.create_service(Trigger, name, callback)


def announce_stops(node: Node, stopped_now: bool) -> Callable[[bool], None]:
    publisher = topics.STOPPED.publisher(node)
    publisher.publish(Bool(data=stopped_now))
    return lambda stopped: publisher.publish(Bool(data=stopped))


def serve_stop(node: Node, stop: Callable[[], None], resume: Callable[[], None]) -> None:
    """`stop`, `resume`, and the topic that says which holds. A stop outlasts a restart of the node."""
    if latched := stop_was_latched():
        stop()
    announce = announce_stops(node, latched)

    def switch(act: Callable[[], None]) -> None:
        act()
        remember_stop(act is stop)
        announce(act is stop)

    serve_trigger(node, "stop", lambda: switch(stop), "The robot holds its pose until `resume` is called.")
    serve_trigger(node, "resume", lambda: switch(resume), "The robot takes commands again.")


class ThreadSafeFuture:
    """A future that a coroutine awaits, and that any thread may set."""

    def __init__(self, node: Node) -> None:
        self._executor = node.executor
        self.future = Future()

    def set_result(self, value: Any) -> None:
        self.future.set_result(value)
        self._executor.wake()


async def in_thread(node: Node, work: Callable[[], Any]) -> Any:
    """Run blocking work while the node goes on spinning."""
    done = ThreadSafeFuture(node)

    def run() -> None:
        try:
            done.set_result((work(), None))
        except Exception as error:
            done.set_result((None, error))

    threading.Thread(target=run, daemon=True).start()
    value, error = await done.future
    if error:
        raise error
    return value


class ActiveGoal:
    """An action's goal while it runs: its request, its result so far, its feedback and its cancellation."""

    def __init__(self, handle: ServerGoalHandle, result: Any) -> None:
        self.request = handle.request
        self.result = result
        self.feedback = handle.publish_feedback
        self.canceled = Cancellation()
        self.restart_error: Status | None = None  # why it was canceled, if another node's death was the cause


def _set_status(result: Any, status: Status) -> None:
    result.status = status_message(status)


def serve_action(
    node: Node,
    kind: Any,
    name: str,
    run_goal: Callable[[ActiveGoal], Awaitable[Status]],
    report: Callable[[Any, Status], None] = _set_status,
) -> None:
    """Every goal is accepted, so that even a refusal comes back with its reason, which `report` puts in the result."""
    goals: dict[bytes, ActiveGoal] = {}

    async def execute(handle: ServerGoalHandle) -> Any:
        goal = goals[bytes(handle.goal_id.uuid)] = ActiveGoal(handle, kind.Result())
        try:
            status = Status(Code.CANCELED, "Canceled.") if handle.is_cancel_requested else await run_goal(goal)
        except Exception as error:
            status = status_of(error)
        del goals[bytes(handle.goal_id.uuid)]
        status = status if status.ok else goal.restart_error or status
        if status.ok:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        report(goal.result, status)
        return goal.result

    def cancel(handle: ServerGoalHandle) -> CancelResponse:
        if goal := goals.get(bytes(handle.goal_id.uuid)):
            goal.canceled.set()
        return CancelResponse.ACCEPT

    def cancel_all(restart: Restart) -> None:
        """The goal's sender may be the one that died, and if not, the goal has lost something that it relies on."""
        for goal in list(goals.values()):
            goal.restart_error = Status(Code.ERROR, restart.message)
            goal.canceled.set()

    restarts = RestartListener.of(node)
    restarts.actions.append(name)
    restarts.listen(cancel_all)
    ActionServer(
        node,
        kind,
        name,
        execute,
        callback_group=ReentrantCallbackGroup(),
        cancel_callback=cancel,
        result_timeout=RESULT_TIMEOUT_S,
        **topics.ACTION_QOS,
    )

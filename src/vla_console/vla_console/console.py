"""The console's server: it shows one graph at a time to the pages, and does what they are allowed to ask."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from queue import Empty, SimpleQueue
from socket import socket
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from rclpy.node import Node

from vla_console import PAGES
from vla_console.controls import Controls
from vla_console.graph_listener import GraphListener
from vla_console.run_browser import RunBrowser
from vla_console.state_cache import StateCache
from vla_core.cancellation import Cancellation
from vla_core.language.grammar import MAX_CHARACTERS
from vla_core.status import Ended, Refused
from vla_core.web.server import conversation, page, site
from vla_core.web.websocket import RATE, CloseRequest, LimitedWebSocket
from vla_ros.mission_progress import PendingPrompt
from vla_ros.operator_prompts import OperatorPrompts
from vla_ros.runtime.node_process import status_of

LOOPBACK = "127.0.0.1"
PERIOD = 1 / 30  # s between bundles of news, at least
DEAF_AFTER = 5.0  # s
MAX_PAGES, MAX_PENDING = 16, 8  # and commands under way, of each kind
CLOSING = 30.0  # s for a canceled mission to close its bag
TOO_FAST = {"notice": f"The page sent more than {RATE} messages a second."}


class Permissions(Enum):
    ALL = ("run", "answer", "stop", "resume")
    ONE_MISSION = ("answer", "stop")  # that a command has sent
    NONE = ()  # a sweep tries an interrupted episode again, so even a stop could pick its results


class PageRequest(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class RunRequest(PageRequest):
    type: Literal["run"]
    goal: str = Field(max_length=MAX_CHARACTERS, pattern=r"^[^\x00]*$")
    ask: bool = False


class AnswerRequest(PageRequest):
    type: Literal["answer"]
    id: str
    yes: bool


class ControlRequest(PageRequest):
    type: Literal["stop", "resume"]


ORDERS = TypeAdapter[RunRequest | AnswerRequest | ControlRequest](
    Annotated[RunRequest | AnswerRequest | ControlRequest, Field(discriminator="type")]
)


class Console:
    def __init__(self, history: RunBrowser, powers: Permissions, **about: Any) -> None:
        """`about` is for the page: a `title`, and whether the robot is `real`."""
        self.bulletin, self._history, self._powers = StateCache(), history, powers
        self.bulletin.post(console={"powers": powers.value, "max_goal": MAX_CHARACTERS, **about})
        self._graph: tuple[GraphListener, Controls | None] | None = None
        self._answers = OperatorPrompts()
        self._pending: dict[threading.Thread, str] = {}

    @contextmanager
    def serving(self, listening: socket) -> Iterator[None]:
        live = conversation("/live", partial(LimitedWebSocket, too_fast=TOO_FAST, deaf_after=DEAF_AFTER), self._host)
        server = site([live, *page(PAGES / "console.html"), *self._history.routes()], ["localhost", LOOPBACK])
        (thread := threading.Thread(target=server.run, args=([listening],), daemon=True)).start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()

    @contextmanager
    def showing(self, node: Node, after_mission: Callable[[], None] = lambda: None) -> Iterator[None]:
        """`node` is spinning. At the end, missions that were sent from here are canceled: nobody could stop them."""
        controls = Controls(node, after_mission) if self._powers.value else None
        self._graph = GraphListener(node, self.bulletin), controls
        try:
            yield
        finally:
            self._graph, deadline = None, time.monotonic() + CLOSING
            if controls:
                controls.withdraw()
            for thread in list(self._pending):
                thread.join(max(0.0, deadline - time.monotonic()))

    def consents(self, event: Any) -> bool:
        """Waits for a page's answer, for a command that passes it on to its mission itself."""
        question = PendingPrompt.of(event)
        return bool(question and self._answers.wait(question.id, lambda: None, Cancellation()))

    async def _host(self, line: LimitedWebSocket) -> None:
        """A page gets news only when it has asked for more, so what it shows is never old."""
        if self.bulletin.pages >= MAX_PAGES:
            raise CloseRequest({"notice": f"{MAX_PAGES} pages are open already. Close one."})
        self.bulletin.pages += 1
        seen, notices, ready = dict[str, str](), SimpleQueue[str](), False
        try:
            while True:
                due = time.monotonic() + PERIOD
                while (message := await line.receive(due)) is not None:
                    if message.get("type") == "more":
                        ready = True
                    else:
                        self._take(message, notices.put)
                with suppress(Empty):
                    while True:
                        await line.send({"notice": notices.get_nowait()})
                if ready and (news := self.bulletin.news(seen)):
                    ready = False
                    await line.send(news)
        finally:
            self.bulletin.pages -= 1

    def _take(self, message: dict[str, Any], notify: Callable[[str], None]) -> None:
        try:
            order = ORDERS.validate_python(message)
        except ValidationError as invalid:
            notify(f"That is not a command: {invalid.errors()[0]['msg'][:200]}.")
            return

        def obey() -> None:
            try:
                self._obey(order)
            except Exception as error:
                notify(status_of(error).message)
            finally:
                del self._pending[thread]

        # Counted by kind, so that no number of other commands keeps a stop waiting.
        if list(self._pending.values()).count(order.type) >= MAX_PENDING:
            notify(f"The graph has not answered the last {MAX_PENDING} such commands yet.")
            return
        self._pending[thread := threading.Thread(target=obey, daemon=True)] = order.type
        thread.start()

    def _obey(self, order: RunRequest | AnswerRequest | ControlRequest) -> None:
        if order.type not in self._powers.value:
            raise Refused(f"This page watches a run, and cannot `{order.type}`. For that, use `vla console`.")
        onlooker, controls = self._graph or (None, None)
        if not (onlooker and controls):
            raise Ended("No graph is running.")
        if isinstance(order, RunRequest):
            controls.run(order.goal, order.ask)
        elif isinstance(order, ControlRequest):
            (controls.stop if order.type == "stop" else controls.resume)()
        elif not ((question := onlooker.progress.question) and question.id == order.id):
            raise Refused("That question is no longer open.")
        elif self._powers is Permissions.ALL:
            controls.answer(question, order.yes)
        elif not self._answers.give(question.id, order.yes):
            raise Refused("The mission is not ready for the answer. Give it again.")

"""The console's server: it shows one graph at a time to the pages, and executes the requests that they may make."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import partial
from queue import Empty, SimpleQueue
from socket import socket
from typing import Any

from pydantic import ValidationError
from rclpy.node import Node

from vla_console import PAGES
from vla_console.controls import GraphControls
from vla_console.graph_listener import GraphListener
from vla_console.page_requests import (
    PAGE_REQUEST_PARSER,
    AnswerRequest,
    PageRequest,
    RelabelRequest,
    RunRequest,
    TrialRequest,
)
from vla_console.run_browser import RunBrowser
from vla_console.state_cache import StateCache
from vla_core.cancellation import Cancellation
from vla_core.language.grammar import MAX_CHARACTERS
from vla_core.language.reading.screening import is_question
from vla_core.status import Ended, Refused
from vla_core.web.server import page_routes, web_server, websocket_route
from vla_core.web.websocket import MAX_MESSAGE_RATE_HZ, CloseRequest, LimitedWebSocket
from vla_ros.mission_progress import PendingPrompt
from vla_ros.operator_prompts import OperatorPrompts
from vla_ros.runtime.node_process import status_of

LOOPBACK = "127.0.0.1"
MIN_UPDATE_PERIOD_S = 1 / 30
SEND_TIMEOUT_S = 5.0
MAX_PAGES = 16
MAX_PENDING_REQUESTS = 8  # of each type
MISSION_CLOSE_TIMEOUT_S = 30.0  # for a canceled mission to close its bag
RATE_LIMIT_NOTICE = {"notice": f"The page sent more than {MAX_MESSAGE_RATE_HZ} messages a second."}


class Permissions(Enum):
    """The types of request that a page may send."""

    ALL = ("run", "answer", "relabel", "stop", "resume", "reset")
    TRIALS = ("trial", "stop")
    ONE_MISSION = ("answer", "relabel", "stop")  # while watching a mission that a command has sent
    NONE = ()  # a sweep retries an interrupted episode, so even a stop could bias its results


class Console:
    """The web server of the console's page.

    `about` is sent to the page: a `title`, whether the robot is `real`, and the name of the `run` that it records.
    """

    def __init__(self, run_browser: RunBrowser, permissions: Permissions, **about: Any) -> None:
        self.state_cache = StateCache()
        self.state_cache.post(console={"powers": permissions.value, "max_goal": MAX_CHARACTERS, **about})
        self.trial_answers = SimpleQueue[TrialRequest]()  # for the command that runs the trials
        self._run_browser = run_browser
        self._permissions = permissions
        self._graph: tuple[GraphListener, GraphControls | None] | None = None
        self._prompts = OperatorPrompts()
        self._pending: dict[threading.Thread, str] = {}  # each request's type, by the thread that executes it

    @contextmanager
    def serving(self, listening: socket) -> Iterator[None]:
        wrap = partial(LimitedWebSocket, rate_limit_message=RATE_LIMIT_NOTICE, send_timeout_s=SEND_TIMEOUT_S)
        routes = [
            websocket_route("/live", wrap, self._serve_page),
            *page_routes(PAGES / "console.html"),
            *self._run_browser.routes(),
        ]
        server = web_server(routes, ["localhost", LOOPBACK])
        thread = threading.Thread(target=server.run, args=([listening],), daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()

    @contextmanager
    def showing(
        self, node: Node, after_mission: Callable[[], None] = lambda: None, blind: bool = False
    ) -> Iterator[None]:
        """Show a spinning node's graph. On exit the pages' missions are canceled, since no page could stop them."""
        controls = GraphControls(node, after_mission) if self._permissions.value else None
        self._graph = GraphListener(node, self.state_cache, blind), controls
        try:
            yield
        finally:
            self._graph = None
            deadline = time.monotonic() + MISSION_CLOSE_TIMEOUT_S
            if controls:
                controls.cancel_missions()
            for thread in list(self._pending):
                thread.join(max(0.0, deadline - time.monotonic()))

    def consents(self, event: Any) -> bool:
        """Wait for a page's answer to the event's prompt, for a command that answers its own mission."""
        prompt = PendingPrompt.of(event)
        return bool(prompt and self._prompts.wait(prompt.id, lambda: None, Cancellation()))

    async def _serve_page(self, connection: LimitedWebSocket) -> None:
        """A page gets an update only after it has asked for one, so no stale update can queue."""
        if self.state_cache.pages >= MAX_PAGES:
            raise CloseRequest({"notice": f"{MAX_PAGES} pages are open already. Close one."})
        self.state_cache.pages += 1
        sent: dict[str, str] = {}
        notices = SimpleQueue[str]()
        ready = False
        try:
            while True:
                due = time.monotonic() + MIN_UPDATE_PERIOD_S
                while (message := await connection.receive(due)) is not None:
                    if message.get("type") == "more":
                        ready = True
                    else:
                        self._dispatch(message, notices.put)
                with suppress(Empty):
                    while True:
                        await connection.send({"notice": notices.get_nowait()})
                update = self.state_cache.changes_since(sent) if ready else ""
                if update:
                    ready = False
                    await connection.send(update)
        finally:
            self.state_cache.pages -= 1

    def _dispatch(self, message: dict[str, Any], notify: Callable[[str], None]) -> None:
        """Validate a request, and execute it on a thread of its own."""
        try:
            request = PAGE_REQUEST_PARSER.validate_python(message)
        except ValidationError as invalid:
            notify(f"That is not a command: {invalid.errors()[0]['msg'][:200]}.")
            return

        def execute_and_report() -> None:
            try:
                self._execute(request)
            except Exception as error:
                notify(status_of(error).message)
            finally:
                del self._pending[thread]

        # The limit is per type, so that other requests can never block a stop.
        if list(self._pending.values()).count(request.type) >= MAX_PENDING_REQUESTS:
            notify(f"The graph has not answered the last {MAX_PENDING_REQUESTS} such commands yet.")
            return
        thread = threading.Thread(target=execute_and_report, daemon=True)
        self._pending[thread] = request.type
        thread.start()

    def _execute(self, request: PageRequest) -> None:
        if request.type not in self._permissions.value:
            raise Refused(f"This page watches a run, and cannot `{request.type}`. For that, use `vla console`.")
        listener, controls = self._graph or (None, None)
        if not (listener and controls):
            raise Ended("No graph is running.")
        if isinstance(request, RunRequest) and is_question(request.goal):
            self._ask(request.goal, controls)
        elif isinstance(request, RunRequest):
            self.state_cache.post(reply=None)
            controls.run(request.goal, request.ask)
        elif isinstance(request, AnswerRequest):
            self._answer(request, listener.progress.question, controls)
            listener.close_question(request.id)
        elif isinstance(request, TrialRequest):
            self.trial_answers.put(request)
        elif isinstance(request, RelabelRequest):
            controls.correct_label(request.name, request.label)
            if reply := self.state_cache.get("reply"):  # the correction may change it
                self._ask(reply["question"], controls)
        elif request.type == "stop":
            if self._permissions is Permissions.TRIALS:  # or a `resume` that is on its way could undo it
                self.trial_answers.put(TrialRequest(type="trial", id="", choice="stop"))
            controls.stop()
        elif request.type == "reset":
            controls.reset_scene()
            listener.forget_mission()
        else:
            controls.resume()

    def _ask(self, question: str, controls: GraphControls) -> None:
        self.state_cache.post(reply={"question": question, "text": "", "basis": ""})
        reply = None
        try:
            answer = controls.ask(question)
            reply = {"question": question, "text": answer.text, "basis": answer.basis}
        finally:
            self.state_cache.post(reply=reply)

    def _answer(self, request: AnswerRequest, prompt: PendingPrompt | None, controls: GraphControls) -> None:
        if not prompt or prompt.id != request.id:
            raise Refused("That question is no longer open.")
        if self._permissions is Permissions.ALL:
            controls.answer(prompt, request.yes)
        elif not self._prompts.give(prompt.id, request.yes):
            raise Refused("The mission is not ready for the answer. Give it again.")

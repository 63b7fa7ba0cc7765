"""The client of a live match, for either generation of harness.

A harness does not wait, and repeats the last action. So a thread sends a hold for every state that the agent answers
too slowly.
"""

import json
import logging
import os
import threading
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from vla_arena_core.messages import Message, delta_action, joint_action, joints_in
from vla_arena_core.rules import ARENA_TASK, TRACKS
from vla_core.redaction import public_url, register_key, register_url
from vla_core.status import BadSetup, Fault, Refused
from vla_core.terminal import sanitized

ARENA_KEY_VARIABLE = "VSARENA_API_KEY"
DEFAULT_HARNESS_URL = "ws://127.0.0.1:8787"
HOLD_AFTER_CYCLE_FRACTION = 0.7
HELLO_PERIOD_S = 2.0  # a harness drops a hello from a queued agent, and then allows 5 s for another without asking
QUEUE_SILENCE_TIMEOUT_S = 630.0
MATCH_SILENCE_TIMEOUT_S = 30.0
MAX_QUOTED_CHARACTERS = 300  # of a harness's message
MAX_HARNESS_MESSAGE_BYTES = 2**22
TRANSIENT_ERROR_CODES = ("harness.busy", "harness.disconnect", "protocol.hello_timeout")


def checked_url(url: str) -> str:
    register_url(url)
    if any(character in url for character in "@?#"):
        raise Refused(
            f"The arena's address is stored and shown, so it may hold no key. Set {ARENA_KEY_VARIABLE} instead."
        )
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("ws", "wss") and parts.hostname and parts.port != 0:
            return url
    raise Refused(
        f"'{public_url(url) if '://' in url else url}' is not a harness's address, such as {DEFAULT_HARNESS_URL}."
    )


def api_key() -> str:
    key = os.environ.get(ARENA_KEY_VARIABLE, "").strip()
    if not key:
        raise Refused(f"A live match needs a key in {ARENA_KEY_VARIABLE}. A harness with none registered takes any.")
    return key


class HarnessConnection:
    """A connection to a harness for one match. It has the `cycle` and `answer` of a local `Match`."""

    def __init__(self, url: str, key: str, mode: str, agent: str = "") -> None:
        register_key(key)
        self._url = public_url(checked_url(url))
        self._period_s = TRACKS[mode].period
        self._hello = {"type": "hello", "api_key": key, "task": ARENA_TASK, "mode": mode}
        if agent:
            self._hello["agent"] = agent
        self._resources = ExitStack()
        try:
            socket = connect(url, proxy=None, compression=None, max_size=MAX_HARNESS_MESSAGE_BYTES, close_timeout=1)
            self._socket = self._resources.enter_context(socket)
        except (OSError, WebSocketException) as problem:
            raise Fault(f"The harness at {self._url} cannot be reached: {problem}") from None
        self._changed = threading.Condition()
        self._latest: Message = {}
        self._hold_action: Message = {}
        self._hold_at = float("inf")
        self._episodes_begun = 0
        self.episode = 0  # the number of the episode whose state the agent received last
        self._last_error: Message = {}
        self._failure: Fault | None = None
        threading.Thread(target=self._receive_loop, daemon=True).start()

    def cycle(self) -> Message:
        """The first state, once the match has begun."""
        with self._changed:
            return self._wait_for_message({})

    def answer(self, action: Message) -> Message:
        """The next state, or the result. An action for an episode that has ended is dropped."""
        with self._changed:
            if self.episode != self._episodes_begun or self._latest["type"] == "result":
                return self._wait_for_message({})
            if "ee_delta" in action:  # a repeated delta would keep the arm moving
                self._hold_action = delta_action((0, 0, 0), action["gripper_state"] == "closed")
            else:
                self._hold_action = action
            self._send_action(action)
            return self._wait_for_message(self._latest)

    def close(self) -> None:
        self._resources.close()

    def _wait_for_message(self, previous: Message) -> Message:
        self._changed.wait_for(lambda: self._failure or (self._latest and self._latest is not previous))
        if self._failure:
            raise self._failure
        self.episode = self._episodes_begun
        return self._latest

    def _send_action(self, action: Message) -> None:
        self._hold_at = float("inf")
        state = self._latest
        self._send({"type": "action", "match_id": state["match_id"], "tick": state["tick"], "action": action})

    def _send(self, message: Message) -> None:
        with suppress(OSError, WebSocketException):  # the receiving thread reports the cause
            self._socket.send(json.dumps(message))

    def _receive_loop(self) -> None:
        try:
            self._receive_until_result()
            return
        except (OSError, WebSocketException):
            problem = self._last_error.get("message", "it closed the connection")
        except Fault as fault:
            problem = str(fault)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            problem = f"it sent a message that is not VSArena's ({type(error).__name__})"
        code = self._last_error.get("code", "")
        refused = self._last_error and not self._latest and code not in (*TRANSIENT_ERROR_CODES, "harness.queued")
        failure_class = BadSetup if refused else Fault
        with self._changed:
            self._failure = failure_class(f"The harness at {self._url}: {self._printable(problem)}")
            self._changed.notify_all()
        self.close()

    def _receive_until_result(self) -> None:
        received_at = hello_at = time.monotonic()
        while self._latest.get("type") != "result":
            now = time.monotonic()
            if not self._latest and now >= hello_at:
                self._send(self._hello)
                hello_at = now + HELLO_PERIOD_S
            timeout_s = QUEUE_SILENCE_TIMEOUT_S if self._last_error and not self._latest else MATCH_SILENCE_TIMEOUT_S
            if now - received_at > timeout_s and not self._latest.get("lockstep"):
                raise Fault(f"it was silent for {timeout_s:g} s")
            with self._changed:
                if now >= self._hold_at:
                    self._send_action(self._hold_action)
                wait_s = min(self._hold_at - now, HELLO_PERIOD_S / 4)
            with suppress(TimeoutError):
                self._on_message(json.loads(self._socket.recv(wait_s)))
                received_at = time.monotonic()

    def _on_message(self, message: Message) -> None:
        if message.get("type") == "error":
            self._last_error = message
            if not message.get("recoverable"):
                raise Fault(str(message.get("message")))
            logging.getLogger(__name__).warning("The harness says: %s", self._printable(message.get("message")))
        elif message.get("type") in ("state", "result"):
            with self._changed:
                if message["type"] == "state":
                    self._on_state(message)
                self._latest = message
                self._changed.notify_all()

    def _on_state(self, state: Message) -> None:
        joints = joints_in(state)
        self._last_error = {}
        if not self._latest or state["tick"] <= self._latest["tick"]:
            self._episodes_begun += 1
            self._hold_action = joint_action(joints, False)
        if not state.get("lockstep"):  # a lock-step harness waits, so it needs no hold
            self._hold_at = min(self._hold_at, time.monotonic() + HOLD_AFTER_CYCLE_FRACTION * self._period_s)

    def _printable(self, text: object) -> str:
        return sanitized(str(text))[:MAX_QUOTED_CHARACTERS]

"""An agent's side of a live match, with either generation of harness.

A harness does not wait, and repeats the last action. So a thread answers every state that the player is too slow for.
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

from vla_arena_core.messages import Message, by_delta, joints_in, to_joints
from vla_arena_core.rules import TASK, TRACKS
from vla_core.redaction import public_url, register_key, register_url
from vla_core.status import BadSetup, Fault, Refused
from vla_core.terminal import sanitized

KEY_VARIABLE = "VSARENA_API_KEY"
USUAL_URL = "ws://127.0.0.1:8787"
HOLD_AFTER = 0.7  # of a cycle
HELLO_EVERY = 2.0  # s; a harness hears no hello from its queue, and then allows 5 s without saying so
QUEUE_PATIENCE, PATIENCE = 630.0, 30.0  # s of silence before a match, and within one
MAX_MESSAGE_BYTES = 2**22
PASSING = ("harness.busy", "harness.disconnect", "protocol.hello_timeout")  # another try may do better


def checked_url(url: str) -> str:
    register_url(url)
    if any(mark in url for mark in "@?#"):
        raise Refused(f"The arena's address is stored and shown, so it may hold no key. Set {KEY_VARIABLE} instead.")
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("ws", "wss") and parts.hostname and parts.port != 0:
            return url
    raise Refused(f"'{public_url(url) if '://' in url else url}' is not a harness's address, such as {USUAL_URL}.")


def api_key() -> str:
    if not (key := os.environ.get(KEY_VARIABLE, "").strip()):
        raise Refused(f"A live match needs a key in {KEY_VARIABLE}. A harness with none registered takes any.")
    return key


class Connection:
    def __init__(self, url: str, key: str, mode: str, agent: str = "") -> None:
        register_key(key)
        self._url = public_url(checked_url(url))
        self._period = TRACKS[mode].period
        self._hello = {"type": "hello", "api_key": key, "task": TASK, "mode": mode} | (
            {"agent": agent} if agent else {}
        )
        self._opened = ExitStack()
        try:
            socket = connect(url, proxy=None, compression=None, max_size=MAX_MESSAGE_BYTES, close_timeout=1)
            self._socket = self._opened.enter_context(socket)
        except (OSError, WebSocketException) as problem:
            raise Fault(f"The harness at {self._url} cannot be reached: {problem}") from None
        self._news = threading.Condition()
        self._latest: Message = {}
        self._hold: Message = {}
        self._hold_at = float("inf")
        self._episodes = self.episode = 0  # begun, and the one that the player has last been shown
        self._complaint: Message = {}
        self._lost: Fault | None = None
        threading.Thread(target=self._pump, daemon=True).start()

    def cycle(self) -> Message:
        """The first state, once the match has begun."""
        with self._news:
            return self._after({})

    def answer(self, action: Message) -> Message:
        """The next state, or the result. An action for an episode that has ended is dropped."""
        with self._news:
            if self.episode != self._episodes or self._latest["type"] == "result":
                return self._after({})
            self._hold = by_delta((0, 0, 0), action["gripper_state"] == "closed") if "ee_delta" in action else action
            self._act(action)
            return self._after(self._latest)

    def close(self) -> None:
        self._opened.close()

    def _after(self, known: Message) -> Message:
        self._news.wait_for(lambda: self._lost or (self._latest and self._latest is not known))
        if self._lost:
            raise self._lost
        self.episode = self._episodes
        return self._latest

    def _act(self, action: Message) -> None:
        self._hold_at, state = float("inf"), self._latest
        self._send({"type": "action", "match_id": state["match_id"], "tick": state["tick"], "action": action})

    def _send(self, message: Message) -> None:
        with suppress(OSError, WebSocketException):  # the reading side finds out why
            self._socket.send(json.dumps(message))

    def _pump(self) -> None:
        try:
            self._listen()
            return
        except (OSError, WebSocketException):
            problem = self._complaint.get("message", "it closed the connection")
        except Fault as fault:
            problem = str(fault)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            problem = f"it sent a message that is not VSArena's ({type(error).__name__})"
        code = self._complaint.get("code", "")
        refused = self._complaint and not self._latest and code not in (*PASSING, "harness.queued")
        with self._news:
            self._lost = (BadSetup if refused else Fault)(f"The harness at {self._url}: {self._plain(problem)}")
            self._news.notify_all()
        self.close()

    def _listen(self) -> None:
        heard_at = hello_at = time.monotonic()
        while self._latest.get("type") != "result":
            now = time.monotonic()
            if not self._latest and now >= hello_at:
                self._send(self._hello)
                hello_at = now + HELLO_EVERY
            patience = QUEUE_PATIENCE if self._complaint and not self._latest else PATIENCE
            if now - heard_at > patience and not self._latest.get("lockstep"):
                raise Fault(f"it was silent for {patience:g} s")
            with self._news:
                if now >= self._hold_at:
                    self._act(self._hold)
                wait = min(self._hold_at - now, HELLO_EVERY / 4)
            with suppress(TimeoutError):
                self._hear(json.loads(self._socket.recv(wait)))
                heard_at = time.monotonic()

    def _hear(self, message: Message) -> None:
        if message.get("type") == "error":
            self._complaint = message
            if not message.get("recoverable"):
                raise Fault(str(message.get("message")))
            logging.getLogger(__name__).warning("The harness says: %s", self._plain(message.get("message")))
        elif message.get("type") in ("state", "result"):
            with self._news:
                if message["type"] == "state":
                    joints, self._complaint = joints_in(message), {}
                    if not self._latest or message["tick"] <= self._latest["tick"]:
                        self._episodes, self._hold = self._episodes + 1, to_joints(joints, False)
                    if not message.get("lockstep"):  # such a harness waits
                        self._hold_at = min(self._hold_at, time.monotonic() + HOLD_AFTER * self._period)
                self._latest = message
                self._news.notify_all()

    def _plain(self, text: object) -> str:
        return sanitized(str(text))[:300]

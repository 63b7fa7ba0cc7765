"""An agent's connection: its hello, its wait in the queue, and its match."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from ipaddress import ip_address

from vla_arena.board import Board, Result, checked_name
from vla_arena.harness.spectators import Spectators
from vla_arena_core.layouts import PUBLIC, layout_of
from vla_arena_core.match import Match
from vla_arena_core.messages import Message, error
from vla_arena_core.rules import TASK
from vla_core.status import Refused
from vla_core.web.websocket import CloseRequest, LimitedWebSocket

HELLO_WITHIN = 5.0  # s
MAX_WAITING, MAX_WAIT = 8, 600.0  # agents, and s
LOCKSTEP_MATCHES, LOCKSTEP_PATIENCE = 16, 90.0  # side by side, and s for an answer


@dataclass
class MatchServer:
    board: Board
    layouts: str = "public"
    lockstep: bool = False
    seed: int | None = None  # of the first match; by default each draws its own
    audience: Spectators = field(default_factory=Spectators)

    def __post_init__(self) -> None:
        self.playing, self.waiting = 0, list[LimitedWebSocket]()

    async def host(self, line: LimitedWebSocket) -> None:
        hello = await self._hello(line)
        try:
            agent = await asyncio.to_thread(self._admit, hello, line)
            async with self._turn(line):
                result = await self._play(line, agent, "state" if hello.get("mode") == "state" else "vla")
        except Refused as trouble:
            logging.error("%s", trouble)
            raise CloseRequest(
                error("harness.misconfigured", "the board cannot be used; see the harness's log")
            ) from None
        raise CloseRequest(result)

    async def _hello(self, line: LimitedWebSocket) -> Message:
        deadline = time.monotonic() + HELLO_WITHIN
        while (message := await line.receive(deadline)) is not None:
            if message.get("type") == "hello" and isinstance(message.get("api_key"), str):
                return message
        raise CloseRequest(error("protocol.hello_timeout", f"no hello with an api_key came within {HELLO_WITHIN:g} s"))

    def _admit(self, hello: Message, line: LimitedWebSocket) -> str:
        """Returns the agent's name."""
        if not hello["api_key"].strip():
            raise CloseRequest(error("protocol.api_key_required", "the api_key is empty"))
        if hello.get("task") not in (None, "", TASK):
            raise CloseRequest(error("protocol.invalid_task", f"the only task is {TASK}"))
        try:
            name = checked_name(str(hello["agent"])) if hello.get("agent") else ""
        except ValueError as problem:
            raise CloseRequest(error("protocol.agent_unregistered", str(problem))) from None
        peer = line.socket.client
        if not self.board.has_keys() and peer and ip_address(peer.host).is_loopback:
            return name or "anonymous"
        if not (owner := self.board.owner(hello["api_key"].strip())):
            raise CloseRequest(
                error("protocol.invalid_api_key", "no agent has this key; `vla arena key NAME` gives one")
            )
        if name not in ("", owner):
            code = "protocol.agent_forbidden" if self.board.knows(name) else "protocol.agent_unregistered"
            raise CloseRequest(error(code, f"this key plays as {owner}"))
        return owner

    @asynccontextmanager
    async def _turn(self, line: LimitedWebSocket) -> AsyncIterator[None]:
        if len(self.waiting) >= MAX_WAITING:
            raise CloseRequest(error("harness.busy", "the queue is full", recoverable=True))
        self.waiting.append(line)
        told, deadline = 0, time.monotonic() + MAX_WAIT
        try:
            while self.waiting[0] is not line or self.playing >= (LOCKSTEP_MATCHES if self.lockstep else 1):
                if time.monotonic() > deadline:
                    raise CloseRequest(error("harness.busy", "the wait was too long", recoverable=True))
                if told != (told := self.waiting.index(line) + 1):
                    await line.send(error("harness.queued", f"position {told} in the queue", recoverable=True))
                await line.pause(0.1)
        finally:
            self.waiting.remove(line)
        self.playing += 1
        try:
            yield
        finally:
            self.playing -= 1
            if not self.playing:
                self.audience.idle()

    async def _play(self, line: LimitedWebSocket, agent: str, mode: str) -> Message:
        seed = secrets.randbits(32) if self.seed is None else self.seed
        self.seed = None if self.seed is None else self.seed + 1
        scored = layout_of(self.layouts, seed)
        match = Match(mode, [PUBLIC, scored] if self.layouts == "held_out" else [scored], self._now())
        due = time.monotonic()
        while (message := match.cycle(self._now()))["type"] == "state":
            await line.send(message | {"lockstep": True} if self.lockstep else message)
            self.audience.show(match, agent, message)
            if self.lockstep:
                line.allowance += 1
                if not await self._hear(line, match, time.monotonic() + LOCKSTEP_PATIENCE):
                    match.time_out()
                await asyncio.sleep(0)  # an agent whose answers are all here already must not shut others out
            else:
                due = max(due + match.track.period, time.monotonic() + match.track.period / 2)
                while await self._hear(line, match, due):
                    pass
        stored = await asyncio.to_thread(self.board.record, Result.model_validate(message | {"agent": agent}))
        message["elo_delta"] = stored["elo_delta"]
        self.audience.announce(agent, message)
        return message

    async def _hear(self, line: LimitedWebSocket, match: Match, deadline: float) -> bool:
        """Whether an action came, valid or not."""
        while (message := await line.receive(deadline)) is not None:
            if message.get("type") != "action":
                continue
            if not (isinstance(message.get("match_id"), str) and message.get("action")):
                rejection: Message | None = match.reject(
                    "protocol.schema_violation", "it needs a match_id and an action"
                )
            elif message["match_id"] == match.id:
                rejection = match.take(message["action"], self._now())
            else:
                continue
            if rejection:
                await line.send(rejection)
            return True
        return False

    def _now(self) -> float:
        return 0.0 if self.lockstep else time.monotonic()

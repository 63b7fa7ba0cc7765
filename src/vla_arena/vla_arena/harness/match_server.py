"""The match server: an agent's hello, its wait in the queue, and its match."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from ipaddress import ip_address

from vla_arena.board import Board, MatchResult, validated_agent_name
from vla_arena.harness.spectators import Spectators
from vla_arena.replays import Replay, ReplayFrame, ReplayStore
from vla_arena_core.layouts import PUBLIC_LAYOUT, layout_of
from vla_arena_core.match import Match
from vla_arena_core.messages import Message, error
from vla_arena_core.rules import ARENA_TASK
from vla_core.status import Refused
from vla_core.web.websocket import CloseRequest, LimitedWebSocket

HELLO_TIMEOUT_S = 5.0
MAX_QUEUE_LENGTH = 8
MAX_QUEUE_WAIT_S = 600.0
QUEUE_POLL_PERIOD_S = 0.1
MAX_LOCKSTEP_MATCHES = 16  # at once; in real time there is one
LOCKSTEP_ACTION_TIMEOUT_S = 90.0


@dataclass
class MatchServer:
    """Authenticates and queues agents, plays their matches, and records the results on the board."""

    board: Board
    layouts: str = "public"
    lockstep: bool = False
    seed: int | None = None  # of the first match; by default each draws its own
    spectators: Spectators = field(default_factory=Spectators)

    def __post_init__(self) -> None:
        self.replays = ReplayStore.beside(self.board.path)
        self.playing = 0
        self.waiting: list[LimitedWebSocket] = []

    async def serve(self, connection: LimitedWebSocket) -> None:
        hello = await self._receive_hello(connection)
        try:
            agent = await asyncio.to_thread(self._authenticate, hello, connection)
            mode = "state" if hello.get("mode") == "state" else "vla"
            async with self._match_slot(connection):
                result = await self._play(connection, agent, mode)
        except Refused as refusal:
            logging.error("%s", refusal)
            raise CloseRequest(
                error("harness.misconfigured", "the board cannot be used; see the harness's log")
            ) from None
        raise CloseRequest(result)

    async def _receive_hello(self, connection: LimitedWebSocket) -> Message:
        deadline = time.monotonic() + HELLO_TIMEOUT_S
        while (message := await connection.receive(deadline)) is not None:
            if message.get("type") == "hello" and isinstance(message.get("api_key"), str):
                return message
        raise CloseRequest(
            error("protocol.hello_timeout", f"no hello with an api_key came within {HELLO_TIMEOUT_S:g} s")
        )

    def _authenticate(self, hello: Message, connection: LimitedWebSocket) -> str:
        """Returns the agent's name."""
        if not hello["api_key"].strip():
            raise CloseRequest(error("protocol.api_key_required", "the api_key is empty"))
        if hello.get("task") not in (None, "", ARENA_TASK):
            raise CloseRequest(error("protocol.invalid_task", f"the only task is {ARENA_TASK}"))
        try:
            name = validated_agent_name(str(hello["agent"])) if hello.get("agent") else ""
        except ValueError as problem:
            raise CloseRequest(error("protocol.agent_unregistered", str(problem))) from None
        peer = connection.socket.client
        if not self.board.has_keys() and peer and ip_address(peer.host).is_loopback:
            return name or "anonymous"
        owner = self.board.owner(hello["api_key"].strip())
        if not owner:
            raise CloseRequest(
                error("protocol.invalid_api_key", "no agent has this key; `vla arena key NAME` gives one")
            )
        if name not in ("", owner):
            code = "protocol.agent_forbidden" if self.board.has_agent(name) else "protocol.agent_unregistered"
            raise CloseRequest(error(code, f"this key plays as {owner}"))
        return owner

    @asynccontextmanager
    async def _match_slot(self, connection: LimitedWebSocket) -> AsyncIterator[None]:
        """Wait in the queue, and then hold a slot for the length of a match."""
        if len(self.waiting) >= MAX_QUEUE_LENGTH:
            raise CloseRequest(error("harness.busy", "the queue is full", recoverable=True))
        self.waiting.append(connection)
        slots = MAX_LOCKSTEP_MATCHES if self.lockstep else 1
        deadline = time.monotonic() + MAX_QUEUE_WAIT_S
        reported_position = 0
        try:
            while self.waiting[0] is not connection or self.playing >= slots:
                if time.monotonic() > deadline:
                    raise CloseRequest(error("harness.busy", "the wait was too long", recoverable=True))
                position = self.waiting.index(connection) + 1
                if position != reported_position:
                    reported_position = position
                    await connection.send(
                        error("harness.queued", f"position {position} in the queue", recoverable=True)
                    )
                await connection.pause(QUEUE_POLL_PERIOD_S)
        finally:
            self.waiting.remove(connection)
        self.playing += 1
        try:
            yield
        finally:
            self.playing -= 1

    async def _play(self, connection: LimitedWebSocket, agent: str, mode: str) -> Message:
        scored = layout_of(self.layouts, self._next_seed())
        layouts = [PUBLIC_LAYOUT, scored] if self.layouts == "held_out" else [scored]
        match = Match(mode, layouts, self._now())
        with self.spectators.showing(match):
            result = await self._run_cycles(connection, match, agent)
            await asyncio.to_thread(self._save_replay, match, result)
            stored = await asyncio.to_thread(self.board.record, MatchResult.model_validate(result | {"agent": agent}))
            result["elo_delta"] = stored["elo_delta"]
            self.spectators.publish_result(agent, result)
        return result

    async def _run_cycles(self, connection: LimitedWebSocket, match: Match, agent: str) -> Message:
        """Returns the `result` message."""
        due = time.monotonic()
        while (message := match.cycle(self._now()))["type"] == "state":
            await connection.send(message | {"lockstep": True} if self.lockstep else message)
            self.spectators.publish_frame(match, agent, message)
            if self.lockstep:
                connection.rate_tokens += 1  # an answer that the harness waits for is exempt from the rate limit
                if not await self._receive_action(connection, match, time.monotonic() + LOCKSTEP_ACTION_TIMEOUT_S):
                    match.time_out()
                await asyncio.sleep(0)  # an agent whose answers are already buffered must not starve the others
            else:
                due = max(due + match.track.period, time.monotonic() + match.track.period / 2)
                while await self._receive_action(connection, match, due):
                    pass
        return message

    def _save_replay(self, match: Match, result: Message) -> None:
        """A replay that cannot be written does not cost the agent its result."""
        replay = Replay(
            ending=result["failure"]["code"],
            layout=result["provenance"]["scene"]["set"],
            frames=[ReplayFrame.of(snapshot) for snapshot in match.settled_snapshots()],
        )
        try:
            self.replays.save(match.id, replay)
        except OSError as problem:
            logging.error("The replay of match %s was not stored: %s", match.id, problem)

    async def _receive_action(self, connection: LimitedWebSocket, match: Match, deadline: float) -> bool:
        """Whether an action arrived before the deadline, valid or not."""
        while (message := await connection.receive(deadline)) is not None:
            if message.get("type") != "action":
                continue
            if not (isinstance(message.get("match_id"), str) and message.get("action")):
                rejection: Message | None = match.reject(
                    "protocol.schema_violation", "it needs a match_id and an action"
                )
            elif message["match_id"] == match.id:
                rejection = match.receive_action(message["action"], self._now())
            else:
                continue
            if rejection:
                await connection.send(rejection)
            return True
        return False

    def _next_seed(self) -> int:
        if self.seed is None:
            return secrets.randbits(32)
        seed = self.seed
        self.seed += 1
        return seed

    def _now(self) -> float:
        return 0.0 if self.lockstep else time.monotonic()

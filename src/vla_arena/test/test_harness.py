import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.sync.server import serve

from vla_arena import Agent, Stacker, run_match
from vla_arena.board import Board
from vla_arena.harness import match_server, websocket
from vla_arena.harness.app import harness_server
from vla_arena_core import arm, client, rules
from vla_arena_core.layouts import PUBLIC_LAYOUT, layout_of
from vla_arena_core.match import Match
from vla_arena_core.messages import delta_action, error, joint_action
from vla_core.status import Refused

SECRET = "sixteen-or-more-characters"
HELLO = {"type": "hello", "api_key": "any"}


class Harness:
    def __init__(self, board, port):
        self.board, self.port, self.url = board, port, f"ws://127.0.0.1:{port}"

    def play(self, agent=None, api_key="any", **options):
        return run_match(agent or Stacker(), dry_run=False, ws_url=self.url, api_key=api_key, **options)

    @contextmanager
    def socket(self, *sent, path="", **options):
        with connect(self.url + path, proxy=None, close_timeout=0.1, **options) as connection:
            for message in sent:
                connection.send(json.dumps(message))
            yield connection

    def http(self, method, path, body=None, **headers):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
            reply = connection.getresponse()
            return reply.status, reply.read()


@pytest.fixture
def harness(tmp_path):
    with ExitStack() as stack:

        def start(**options):
            board = Board.open(tmp_path / "board.sqlite")
            running, listening = harness_server(
                match_server.MatchServer(board, **options), tmp_path, SECRET, "127.0.0.1", 0
            )
            (thread := threading.Thread(target=running.run, args=([listening],))).start()
            stack.callback(thread.join)
            stack.callback(setattr, running, "should_exit", True)
            return Harness(board, listening.getsockname()[1])

        yield start


def remaining_messages(connection):
    received = []
    with suppress(ConnectionClosed):
        while True:
            received.append(json.loads(connection.recv(20)))
    return received


def test_a_lockstep_match_gives_the_dry_runs_scores_and_is_rated(harness):
    arena = harness(lockstep=True, layouts="held_out", seed=13)
    result = arena.play(agent_name="<b>one</b>")
    assert result["scores"] == run_match(Stacker(), layout="held_out", seed=13)["scores"]
    assert (result["control"]["degenerate"], result["control"]["task_completion_score"], result["elo_delta"]) == (
        False,
        1,
        20,
    )
    assert json.loads(arena.http("GET", "/api/leaderboard")[1])[0]["agent"] == "<b>one</b>"


def test_the_vla_track_tells_neither_agent_nor_spectator_more_than_the_picture(harness):
    arena, states = harness(lockstep=True, layouts="random", seed=1), []
    frames, replay_statuses = [], []

    class Spy(Stacker):
        def act(self, state):
            if not states:
                frames.append(json.loads(spectator.recv(5)))
                replay_statuses.append(arena.http("GET", f"/api/matches/{state['match_id']}/frames/0")[0])
            states.append(state)
            return super().act(state)

    with arena.socket(path="/spectate") as spectator:
        assert json.loads(spectator.recv(5))["type"] == "spectate_idle"
        result = arena.play(Spy())
    assert replay_statuses == [404]
    assert all((state["scene"]["blocks"], state["scene"]["grasped_block_id"]) == ([], None) for state in states)
    assert not any(sample["blocks"] or sample["grasped_block_id"] for sample in result["replay"]["samples"])
    for block, (x, _) in zip(frames[0]["blocks"], layout_of("random", 1).positions, strict=True):
        column = (block["position"][0] + 0.55) / 1.3 * 127
        assert block["position"][0] == pytest.approx(x, abs=0.01) and 2 * column == pytest.approx(round(2 * column))


def test_a_replay_shows_the_pictures_that_the_agent_got_in_the_scored_episode(harness):
    arena = harness(lockstep=True, layouts="held_out", seed=13)
    pictures = {}

    class Recorder(Stacker):
        def act(self, state):
            pictures[state["tick"]] = state["images"]
            return super().act(state)

    path = f"/api/matches/{arena.play(Recorder())['match_id']}"
    replay = json.loads(arena.http("GET", path)[1])["replay"]
    assert (replay["ending"], replay["layout"]) == ("policy.task_complete", "held_out")
    for index in (0, 20):
        tick = round(replay["times_s"][index] * rules.PHYSICS_HZ)
        assert json.loads(arena.http("GET", f"{path}/frames/{index}")[1])["images"] == pictures[tick]
    assert arena.http("GET", f"{path}/frames/{len(replay['times_s'])}")[0] == 404


def test_a_match_is_rated_even_if_its_replay_cannot_be_written(harness, tmp_path):
    (tmp_path / "board.sqlite.replays").touch()
    arena = harness(lockstep=True)
    assert arena.play()["elo_delta"] == 20
    assert [match["has_replay"] for match in json.loads(arena.http("GET", "/api/matches")[1])] == [False]


def test_once_there_is_a_key_each_agent_needs_its_own(harness):
    arena = harness(lockstep=True)
    key, _ = arena.board.issue_key("mine"), arena.board.issue_key("theirs")
    for options, code in (
        ({}, "invalid_api_key"),
        ({"api_key": key, "agent_name": "theirs"}, "agent_forbidden"),
        ({"api_key": key, "agent_name": "nobody"}, "agent_unregistered"),
        ({"api_key": key, "agent_name": "\x1b[2J"}, "printable"),
    ):
        with pytest.raises(RuntimeError, match=code):
            arena.play(**options)
    arena.play(api_key=key)
    assert [match["agent"] for match in arena.board.matches()] == ["mine"]


def test_without_a_key_it_will_not_listen_beyond_loopback(tmp_path):
    with pytest.raises(Refused, match="arena key"):
        harness_server(match_server.MatchServer(Board.open(tmp_path / "board")), tmp_path, "", "0.0.0.0", 0)


def test_only_the_secret_writes_a_result(harness):
    arena, result = harness(), run_match(Stacker()) | {"agent": "far"}

    def post(body, secret=SECRET):
        return arena.http("POST", "/api/matches", json.dumps(body), x_vsarena_ingest=secret)

    assert [post(result, secret)[0] for secret in ("", "wrong", "é")] == [403] * 3
    assert post(result | {"scores": {"task_completion_score": 2, "spatial_accuracy": 1}})[0] == 400
    assert arena.http("POST", "/api/matches", x_vsarena_ingest=SECRET, content_length=str(2**20))[0] == 413
    assert not arena.board.matches()
    assert [json.loads(post(result)[1])["elo_delta"] for _ in range(2)] == [20, 20]
    assert arena.board.standings()[0]["rating"] == 1220


def test_another_sites_page_is_turned_away(harness):
    arena = harness()
    for path in ("", "/spectate", "/drive"):
        with pytest.raises(InvalidStatus), arena.socket(path=path, origin="http://elsewhere.example"):
            pass
    assert arena.http("GET", "/api/leaderboard", host="elsewhere.example")[0] == 400


def test_silent_flooding_and_malformed_clients_harm_neither_the_harness_nor_the_board(harness, monkeypatch):
    monkeypatch.setattr(match_server, "HELLO_TIMEOUT_S", 0.5)
    monkeypatch.setattr(websocket, "SEND_TIMEOUT_S", 0.5)
    arena = harness(lockstep=True)

    def close_reason(*sent, first=(HELLO,)):
        with arena.socket(*first) as connection:
            with suppress(ConnectionClosed):
                for text in sent:
                    connection.send(text)
            last = [{}, *remaining_messages(connection)][-1]
        return last.get("failure", last).get("code") or connection.close_code

    def stop_reading():
        with arena.socket(HELLO, max_queue=1) as connection, suppress(ConnectionClosed):
            action = {"type": "action", "match_id": json.loads(connection.recv(5))["match_id"]}
            for _ in range(290):
                connection.send(json.dumps(action | {"action": joint_action(arm.START_JOINTS_RAD, False)}))
            time.sleep(1.5)

    with ThreadPoolExecutor(6) as pool:
        words = [
            pool.submit(close_reason, first=({"type": "hello", "api_key": 7},)),
            pool.submit(close_reason, *["{}"] * 1000),
            pool.submit(close_reason, "x" * 10**5),
            pool.submit(close_reason, "[" * 10**4, b"\xff", "null", *['{"type": "action"}'] * 5),
            pool.submit(stop_reading),
        ]
        assert arena.play(agent_name="good")["elo_delta"] == 20
    codes = [word.result() for word in words]
    assert codes[:4] == ["protocol.hello_timeout", "protocol.rate_limited", 1009, "protocol.invalid_action"]
    assert {row["agent"]: row["rating"] for row in arena.board.standings()} == {"good": 1220, "anonymous": 1200}
    assert json.loads(arena.http("GET", "/health")[1])["busy"] is False


def test_in_real_time_agents_queue_and_a_silent_one_loses_its_turn(harness, monkeypatch):
    monkeypatch.setattr(match_server, "MAX_QUEUE_LENGTH", 1)
    arena, hello = harness(), HELLO | {"mode": "state"}
    with arena.socket(hello) as first:
        assert json.loads(first.recv(5))["scene"]["blocks"][2]["target_pose"][:3] == pytest.approx((0.48, 0.8575, 0.22))
        with arena.socket(hello) as second:
            assert json.loads(second.recv(5))["code"] == "harness.queued"
            with arena.socket(hello) as third:
                assert [word["code"] for word in remaining_messages(third)] == ["harness.busy"]
            assert remaining_messages(first)[-1]["failure"]["code"] == "policy.timeout"
            assert json.loads(second.recv(5))["tick"] == 0


def test_a_slow_agent_is_held_still_and_never_late(harness, monkeypatch):
    monkeypatch.setitem(rules.TRACKS, "vla", rules.ArenaTrack(12, 144, 0.5, 2))
    places = []

    class Slow(Agent):
        def act(self, state):
            places.append(state["scene"]["gripper_pose"][0])
            time.sleep(1.2 * (len(places) == 2))
            return delta_action((0.02 * (len(places) == 1), 0, 0), False)

    assert harness().play(Slow())["status"] == "completed"
    assert places[-1] - places[0] == pytest.approx(0.02)


@contextmanager
def scripted(converse):
    with serve(converse, "127.0.0.1", 0) as stand_in:
        threading.Thread(target=stand_in.serve_forever).start()
        yield Harness(None, stand_in.socket.getsockname()[1])


def test_hello_is_repeated_for_a_queue_that_loses_it(monkeypatch):
    monkeypatch.setattr(client, "HELLO_PERIOD_S", 0.1)

    def converse(connection):
        connection.send(json.dumps(error("harness.queued", "waiting", recoverable=True)))
        assert connection.recv(5) == connection.recv(5)
        connection.send(json.dumps(Match("vla", [PUBLIC_LAYOUT]).result()))

    with scripted(converse) as arena:
        assert arena.play()["status"] == "completed"


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ({"type": "error", "message": "bad key my-long-secret", "recoverable": False}, r"bad key \*\*\*"),
        (error("harness.busy", "full", recoverable=True), "harness.busy"),
        ({"type": "state"}, "not VSArena's"),
    ],
)
def test_either_generations_refusal_is_told_without_the_key(words, why):
    def converse(connection):
        connection.recv(5)
        connection.send(json.dumps(words))

    with scripted(converse) as arena, pytest.raises(RuntimeError, match=why):
        arena.play(api_key="my-long-secret")

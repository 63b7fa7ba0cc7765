"""The arena's studio on a laptop and on a tablet."""

import json
import re
import shutil
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from browsers import checked_page, chromium
from graphs import eventually
from playwright.sync_api import expect
from websockets.sync.client import connect

from vla_arena import Stacker, load_episode
from vla_arena.board import Board, MatchResult
from vla_arena.harness import studio
from vla_arena.harness.app import harness_server
from vla_arena.harness.match_server import MatchServer
from vla_arena_core import arm, rules
from vla_arena_core.layouts import PUBLIC_LAYOUT
from vla_arena_core.messages import joint_action
from vla_console import PAGES

TIMEOUT_MS = 30_000
SCREENS = {"laptop": {"width": 1280, "height": 720}, "tablet": {"width": 820, "height": 1180}}
RELEASED_BOARD = Path(__file__).resolve().parents[1] / "src/vla_arena/test/released/0.1.0/board.sqlite"
MARKUP_NAME = "<img src=x onerror=document.title='oops'>"
DATE = re.compile(r"\w{3} \d+, \d{4}, \d+:\d\d")
TOWER_HEIGHTS_M = [height for _, height, _ in rules.TOWER_SLOTS]
# Keeps what the page last gave the 3D view to draw.
SPY_ON_VIEW = """async () => {
  const { View } = await import("./pages/view.js");
  const show = View.prototype.show;
  View.prototype.show = function (...given) { show.apply(this, given); window.drawn = this.solids; };
}"""


class Harness:
    """In lock-step. It can be stopped, and started again on the same port."""

    def __init__(self, board_path):
        self.board = Board.open(board_path)
        self.port = 0

    def start(self):
        match_server = MatchServer(self.board, lockstep=True)
        self._server, listening = harness_server(match_server, PAGES, "", "127.0.0.1", self.port)
        self.port = listening.getsockname()[1]
        self._thread = threading.Thread(target=self._server.run, args=([listening],))
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    def socket(self, path=""):
        return connect(f"ws://127.0.0.1:{self.port}/{path}", proxy=None, close_timeout=0.1, max_queue=None)

    @contextmanager
    def agent(self, name, policy=None):
        with self.socket() as connection:
            connection.send(json.dumps({"type": "hello", "api_key": "any", "agent": name}))
            yield SteppedAgent(connection, policy)

    def record(self, match_id, agent, completion):
        scores = {"task_completion_score": completion, "spatial_accuracy": 0.5}
        self.board.record(MatchResult(match_id=match_id, agent=agent, status="completed", scores=scores))


class SteppedAgent:
    """Answers only when the test tells it to. Without a policy it holds still."""

    def __init__(self, connection, policy):
        self._connection = connection
        self._policy = policy
        self._state = json.loads(connection.recv(10))

    def step(self):
        action = self._policy.act(self._state) if self._policy else joint_action(arm.START_JOINTS_RAD, False)
        self._connection.send(json.dumps({"type": "action", "match_id": self._state["match_id"], "action": action}))
        self._state = json.loads(self._connection.recv(10))

    def finish(self):
        while self._state["type"] == "state":
            self.step()


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def harness(tmp_path):
    """With a board of the first release, which has five matches and no replay."""
    harness = Harness(Path(shutil.copy(RELEASED_BOARD, tmp_path)))
    harness.start()
    yield harness
    harness.stop()


@pytest.fixture(params=SCREENS)
def page(request, browser, harness):
    screen = {"viewport": SCREENS[request.param], "has_touch": request.param == "tablet"}
    with checked_page(browser, TIMEOUT_MS, locale="en-US", **screen) as page:
        page.goto(f"http://127.0.0.1:{harness.port}")
        expect(page.locator("#status")).to_have_text("Waiting for a match.")
        page.evaluate(SPY_ON_VIEW)
        yield page
        assert page.title() == "Arena studio"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def drawn_cubes(page):
    """Their positions with Z up, from the tower's base to its top."""
    positions = {tuple(solid["colour"]): np.array(solid["matrix"])[:, 3] for solid in page.evaluate("window.drawn")}
    return np.array([positions[colour] for colour in rules.CUBE_COLOURS.values()])


def tool_position(page):
    return np.array(re.findall(r"-?\d\.\d+", page.inner_text("#detail")), float)


def start_driving(page):
    page.click("#drive")
    expect(page.locator("#detail")).to_contain_text("Tool at")


def record_some_frames(page):
    page.click("#record")
    expect(page.locator("#recorded")).to_have_text(re.compile(r"Recording: (?!0\.[0-4])"))


def test_the_first_screen_states_the_task_and_the_board_explains_itself(page, harness):
    expect(page.locator("#task")).to_contain_text(rules.INSTRUCTION)
    for selector in ("#task", "#scene", "#camera", "#status", "#command"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    page.evaluate("dispatchEvent(new Event('hashchange'))")
    assert drawn_cubes(page)[:, 0] == pytest.approx([x for x, _ in PUBLIC_LAYOUT.positions])
    assert set(page.locator(".hint b").all_inner_texts()) == {"Rating", "Towers", "Completion", "Accuracy"}

    harness.board.issue_key("absent")
    standings = ["bo", "1220", "1 of 1", "ada", "1199", "1 of 2", "absent", "unrated", "\N{EN DASH}"]
    expect(page.locator("#board td")).to_have_text(standings)


def test_a_won_match_ends_on_its_tower_and_is_replayed_after_a_restart(page, harness):
    status = page.locator("#status")
    with harness.agent(MARKUP_NAME, Stacker()) as agent:
        expect(status).to_contain_text(f"Live: {MARKUP_NAME}")
        agent.finish()
    expect(status).to_have_text(f"{MARKUP_NAME} won: it built the tower.")
    assert drawn_cubes(page)[:, 2] == pytest.approx(TOWER_HEIGHTS_M, abs=0.0005)

    harness.stop()
    harness.start()
    row = page.locator("#matches tr", has_text=MARKUP_NAME)
    expect(row).to_contain_text(DATE)
    row.get_by_role("link").click()
    expect(status).to_have_text(f"Replay. {MARKUP_NAME} won: it built the tower.")
    expect(page.locator("#time")).to_have_text(re.compile(r"^(?!0\.0)"))
    expect(page.locator("#player")).to_be_in_viewport(ratio=0.99)
    for key, heights in (("End", TOWER_HEIGHTS_M), ("Home", TOWER_HEIGHTS_M[:1] * 3)):
        page.press("#position", key)
        for _ in range(TIMEOUT_MS // 100):
            if np.allclose(drawn_cubes(page)[:, 2], heights, atol=0.007):
                break
            page.wait_for_timeout(100)
        assert drawn_cubes(page)[:, 2] == pytest.approx(heights, abs=0.007)
    expect(page.locator("#play")).to_have_text("Play")


def test_every_past_match_can_be_reached_and_one_without_a_replay_says_so(page, harness):
    for number in range(10):
        harness.record(f"later-{number}", "cy", completion=1.0)
    expect(page.locator("#matches a")).to_have_text(["cy"] * 10)
    page.click("#older")
    expect(page.locator("#matches a")).to_have_text(["bo", "bo", "bo", "ada", "ada"])
    oldest = page.locator("#matches tr").last
    expect(oldest).to_contain_text(re.compile(r"no\sreplay"))
    oldest.get_by_role("link").click()
    expect(page.locator("#placeholder")).to_contain_text("This match has no replay")
    expect(page.locator("#detail")).to_contain_text(DATE)
    expect(page.locator("#placeholder")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#player")).to_be_hidden()
    page.goto(page.url.replace("m0", "nope"))
    expect(page.locator("#status")).to_have_text("This match is not stored.")


def test_matches_at_once_have_a_view_each_and_a_lost_or_abandoned_one_says_so(page, harness, monkeypatch):
    monkeypatch.setitem(rules.TRACKS, "vla", rules.ArenaTrack(12, 120, 2.0, 8))
    status = page.locator("#status")
    with harness.agent("first") as first:
        with harness.agent("second") as second:
            expect(page.locator("#live-matches button")).to_have_count(2)
            first.step()
            for _ in range(5):
                second.step()
            expect(status).to_contain_text("Live: first, 0.2 s")
            page.get_by_role("button", name="second").click()
            expect(status).to_contain_text("Live: second, 1.0 s")
        expect(status).to_have_text("second's match was abandoned.")
        page.get_by_role("button", name="first").click()
        expect(status).to_contain_text("Live: first")
        first.finish()
    expect(status).to_have_text("first lost: time ran out.")
    expect(page.locator("#matches tr").first).to_contain_text(re.compile("first.*Lost"))
    expect(page.locator("#live-matches button")).to_have_count(0)


def test_the_page_reconnects_and_a_recording_outlives_the_connection(page, harness, tmp_path):
    start_driving(page)
    record_some_frames(page)
    with page.expect_download() as stopped:
        page.click("#record")
    record_some_frames(page)
    with page.expect_download() as dropped:
        harness.stop()
    expect(page.locator("#notices")).to_have_text("The connection to the harness is lost. Reconnecting…")
    expect(page.locator("#saved")).to_contain_text("The connection dropped during the recording. Saved")
    for selector in ("#notices", "#saved"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    assert stopped.value.suggested_filename != dropped.value.suggested_filename
    dropped.value.save_as(tmp_path / "demo.json")
    assert len(load_episode(tmp_path / "demo.json")["frames"]) >= 3

    harness.record("meanwhile", "cy", completion=0.5)
    harness.start()
    expect(page.locator("#status")).to_contain_text("Reconnected, with a new table.")
    expect(page.locator("#notices")).to_be_empty()
    expect(page.locator("#board")).to_contain_text("cy")
    page.click("#watch")
    with harness.agent("later"):
        expect(page.locator("#status")).to_contain_text("Live: later")


def test_the_driving_keys_work_wherever_the_focus_is_and_so_do_their_buttons(page):
    page.press("#drive", "Enter")
    expect(page.locator("#detail")).to_contain_text("Tool at")
    page.get_by_role("button", name="Public").focus()
    cubes = drawn_cubes(page)[:, :2]

    def moves_the_tool(press, release):
        before = tool_position(page)
        press()
        eventually(lambda: np.abs(tool_position(page) - before).max() > 0.02)
        release()
        return tool_position(page) - before

    assert moves_the_tool(lambda: page.keyboard.down("r"), lambda: page.keyboard.up("r"))[2] > 0
    page.get_by_role("button", name="Random").focus()
    page.keyboard.press("Space")
    expect(page.locator("#gripper")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("button", name="left").hover()
    assert moves_the_tool(page.mouse.down, page.mouse.up)[0] < 0
    assert drawn_cubes(page)[:, :2] == pytest.approx(cubes, abs=1e-3)


@pytest.fixture(scope="module")
def session_with_a_tower():
    """Built with the page's commands, and then left alone for five minutes."""
    session = studio.StudioSession()

    def hold(ticks, **command):
        session.apply_command(studio.DriveCommand(**command))
        for _ in range(ticks):
            session.step()

    def move(goal, closed):
        offset = np.subtract(goal, session.frame()["tool"])
        ticks = int(np.abs(offset).max() / studio.TOOL_SPEED_M_S * rules.PHYSICS_HZ) + 1
        hold(ticks, move=offset / ticks * rules.PHYSICS_HZ / studio.TOOL_SPEED_M_S, closed=closed)

    travel_height = rules.layer_height(4)
    grasp_offset = arm.MIN_TARGET_HEIGHT_M - rules.CUBE_EDGE_M / 2
    for (x, z), (slot_x, height, slot_z) in zip(PUBLIC_LAYOUT.positions, rules.TOWER_SLOTS, strict=True):
        for point, closes in (((x, -z, rules.layer_height(0)), True), ((slot_x, -slot_z, height), False)):
            move((*point[:2], travel_height), not closes)
            move((*point[:2], point[2] + grasp_offset), not closes)
            hold(rules.PHYSICS_HZ // 2, closed=closes)
            move((*point[:2], travel_height), closes)
    hold(300 * rules.PHYSICS_HZ)
    return session


def test_a_driver_is_told_of_a_full_studio_until_there_is_room_and_of_a_tower_that_stays(
    page, harness, monkeypatch, session_with_a_tower
):
    monkeypatch.setattr(studio, "MAX_STUDIO_SESSIONS", 1)
    notices = page.locator("#notices")
    with harness.socket("drive") as other_driver:
        other_driver.recv(10)
        page.click("#drive")
        expect(notices).to_contain_text("driving already")
        page.click("#watch")
        expect(notices).to_be_empty()
        page.click("#drive")
        expect(notices).to_contain_text("driving already")
        monkeypatch.setattr(studio, "StudioSession", lambda: session_with_a_tower)
    expect(page.locator("#status")).to_contain_text("The tower stands")
    expect(notices).to_be_empty()
    assert drawn_cubes(page) == pytest.approx(np.array([(x, -z, y) for x, y, z in rules.TOWER_SLOTS]), abs=0.003)

"""The console's page on a laptop and on a tablet."""

import io
import signal
from dataclasses import asdict

import numpy as np
import pytest
from browsers import checked_page, chromium
from graphs import records
from PIL import Image
from playwright.sync_api import expect

from vla_console.console import LOOPBACK, Console, Permissions
from vla_console.run_browser import RunBrowser
from vla_core.web.server import listen
from vla_ros.mission_progress import MissionProgress, PendingPrompt, StepProgress
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

TIMEOUT_MS = 120_000
LAPTOP = {"width": 1280, "height": 720}
TABLET = {"width": 820, "height": 1180}


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with checked_page(browser, TIMEOUT_MS, viewport=LAPTOP, has_touch=True) as opened:
        yield opened


@pytest.fixture
def console(tmp_path, page):
    """With no graph behind it."""
    console = Console(RunBrowser(tmp_path), Permissions.ALL, title="a test")
    console.state_cache.post(present={"missions": True, "robot": True})
    with listen(LOOPBACK, 0) as listening, console.serving(listening):
        page.goto(f"http://{LOOPBACK}:{listening.getsockname()[1]}")
        yield console


@pytest.mark.parametrize("size", [LAPTOP, TABLET, {"width": 768, "height": 1024}], ids=str)
def test_the_question_and_the_result_of_a_long_plan_need_no_scrolling(console, page, size):
    page.set_viewport_size(size)
    steps = dict.fromkeys(range(1, 15), StepProgress("Put the can in the bin."))
    question = PendingPrompt("awaiting_approval", "1", "Run this plan?")
    console.state_cache.post(mission=asdict(MissionProgress("Clean", steps=steps, question=question, running=True)))
    expect(page.locator("#yes")).to_be_in_viewport(ratio=1)
    console.state_cache.post(mission=asdict(MissionProgress("Clean", steps=steps).ended("completed", "Done.")))
    expect(page.locator("#outcome")).to_be_in_viewport(ratio=0.95)


def test_a_narrow_view_keeps_the_scenes_sides_and_two_fingers_zoom_it(console, page):
    page.set_viewport_size(TABLET)
    page.locator("#scene").evaluate("canvas => canvas.style.width = '300px'")
    bar = {"kind": "box", "matrix": np.eye(4)[:3].tolist(), "half_size": [0.6, 0.05, 0.05], "colour": [255, 0, 0]}
    console.state_cache.post(bodies=[[bar]], moment={"poses": [bar["matrix"]], "time": 0, "perceived": False})

    def red_columns():
        pixels = np.asarray(Image.open(io.BytesIO(page.locator("#scene").screenshot())).convert("RGB"), int)
        return np.flatnonzero((pixels[..., 0] - pixels[..., 1] > 100).any(axis=0))

    expect(page.locator("#status")).to_contain_text("clock")
    before = red_columns()
    assert 0 < before[0] < before[-1] < 299
    touch = page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 120), ("touchMove", 90), ("touchMove", 60)):
        points = [{"x": 150 + side * spread, "y": 300} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert len(red_columns()) == pytest.approx(len(before) / 2, rel=0.15)


def test_a_refused_goal_hides_the_last_result_and_a_reload_keeps_the_wish_to_approve(console, page):
    console.state_cache.post(mission=asdict(MissionProgress("Wave").ended("completed", "Done.")))
    expect(page.locator("#outcome")).to_be_visible()
    page.check("#ask")
    page.fill("#goal", "Wave")
    page.click("#send")
    expect(page.locator("#note")).to_have_text("No graph is running.")
    assert page.locator("#outcome").is_hidden() and page.evaluate("document.activeElement.id") == "goal"
    page.reload()
    expect(page.locator("#ask")).to_be_checked()


def test_runs_are_named_by_their_goals_and_list_the_newest_mission_first(console, page, tmp_path):
    run = RunFolder(tmp_path / "live")
    run.start_or_resume(Manifest(settings={"command": "up", "suite": "desk_cleanup"}))
    for second, goal in enumerate(("Wave", "Tidy")):
        run.append(EpisodeRecord(id=f"mission-{second}", instruction=goal, outcome="success", reason="", bag=""))
    run.write("report.html", "")
    page.click("#to-runs")
    expect(page.locator("#run-rows .quiet")).to_have_text("Tidy; Wave")
    page.click("#run-rows a")
    expect(page.locator("#episodes a")).to_have_text(["mission-1", "mission-0"])
    page.evaluate("location.hash = '#runs/nope'")
    expect(page.locator("#no-run")).to_have_text("There is no such run.")
    assert page.locator("#run").is_hidden()


def opened_console(vla, page):
    process = vla.start("console", "--clock=lockstep", "--port=0", "--out=runs/live")
    line = process.stdout.readline()
    assert line, process.stderr.read()
    page.goto(line.split()[1])
    expect(page.locator("#state")).to_have_text("Ready")
    return process


@pytest.mark.slow
@pytest.mark.parametrize("size", [LAPTOP, TABLET], ids=["laptop", "tablet"])
def test_a_session_with_double_clicks_a_rejection_a_stop_and_a_new_scene(vla, tmp_path, page, size):
    page.set_viewport_size(size)
    opened_console(vla, page)
    page.check("#ask")
    page.fill("#goal", "Hand me the screwdriver")
    page.dblclick("#send")
    page.get_by_role("button", name="Reject").dblclick()
    expect(page.locator("#outcome")).to_contain_text("Stopped.")
    page.dblclick("#send")
    page.get_by_role("button", name="Approve").dblclick()
    page.get_by_role("button", name="I have it").dblclick()
    expect(page.locator("#outcome")).to_contain_text("Completed.")
    expect(page.locator("#live-report")).to_be_visible()
    expect(page.locator("#suggestions")).not_to_contain_text("screwdriver")
    assert not page.inner_text("#note")
    page.screenshot(path=tmp_path / "completed.png")

    page.locator("#cameras button").first.click()
    page.keyboard.press("Escape")
    page.click("#reset")
    expect(page.locator("#suggestions")).to_contain_text("screwdriver")
    expect(page.locator("#outcome")).to_be_hidden()
    page.keyboard.press("Escape")
    expect(page.locator("#held")).to_contain_text("Esc was pressed")
    page.screenshot(path=tmp_path / "stopped.png")
    page.dblclick("#resume")
    expect(page.locator("#state")).to_have_text("Ready")
    assert page.locator("#held").is_hidden()

    page.click("#to-runs")
    page.click("#run-rows a")
    expect(page.locator("#episodes td:nth-child(3)")).to_have_text(["success", "stopped"])
    assert records(tmp_path / "runs/live")[0]["steps"] == 0


def test_a_question_and_a_look_are_answered_with_a_picture_and_begin_no_mission(vla, tmp_path, page):
    opened_console(vla, page)
    for size in (LAPTOP, TABLET):
        page.set_viewport_size(size)
        page.fill("#goal", "Where is the screwdriver?")
        page.keyboard.press("Enter")
        expect(page.locator("#reply-text")).to_contain_text("screwdriver is in the tool tray")
        expect(page.locator("#reply-basis")).to_have_text("Seen. Nothing moved.")
        expect(page.locator("#picture img")).to_be_in_viewport()
        page.screenshot(path=tmp_path / f"question-{size['width']}.png")
        page.tap("#look")
        expect(page.locator("#reply-text")).to_contain_text("I see ")
    assert not list(tmp_path.glob("runs/live/bags/*"))


@pytest.mark.slow
def test_a_console_that_gets_no_goal_leaves_no_run(vla, tmp_path, page):
    process = opened_console(vla, page)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0 and not (tmp_path / "runs/live").exists()

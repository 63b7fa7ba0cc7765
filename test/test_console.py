"""The console, on real graphs and in a real browser."""

import json
import re
import signal
from contextlib import contextmanager
from dataclasses import asdict, replace

import numpy as np
import pytest
from browsers import WINDOW, chromium
from graphs import all_gone, records
from playwright.sync_api import expect
from scripted_reader import LOOSE, ScriptedReader
from websockets.sync.client import connect

from vla_bringup.cli.arguments import parser
from vla_bringup.cli.commands.evaluate import evaluate
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_bringup.workspace import SetupFailed
from vla_console.console import LOOPBACK, Console, Permissions
from vla_console.run_browser import RunBrowser
from vla_core.models.stand_in import serving
from vla_core.status import Ended, Refused
from vla_core.web.server import listen
from vla_ros.mission_progress import MissionProgress, StepProgress
from vla_ros.runtime.private_graph import private_graph
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder

PAGE_TIMEOUT_MS = 120_000
MARKUP = "<img src=x onerror=document.title='oops'>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    with browser.new_page(viewport=WINDOW) as opened:
        problems = []
        opened.on("pageerror", problems.append)
        opened.set_default_timeout(PAGE_TIMEOUT_MS)
        yield opened
        assert not problems


def started(vla, *words, **environment):
    process = vla.start(*words, "--port", 0, **environment)
    line = process.stdout.readline()
    assert line.startswith("Console: "), line + process.communicate()[1]
    return process, line.split()[1]


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text, timeout=PAGE_TIMEOUT_MS)


def send(page, goal):
    page.fill("#goal", goal)
    page.click("#send")


@contextmanager
def viewer(url):
    """A page without a browser. Gives its socket, and a function that follows the news until it satisfies a test."""
    with connect(f"{url.replace('http', 'ws', 1)}/live", proxy=None, max_size=None) as socket:
        known = {}

        def until(condition):
            while not condition(known):
                socket.send('{"type": "more"}')
                known.update(json.loads(socket.recv(PAGE_TIMEOUT_MS / 1000)))
            return known

        yield socket, until


def contents(bag):
    with open_bag(bag) as opened:
        return dict(opened.counts), np.array([action.values for action in opened.messages("/action")]).tobytes()


def test_a_browser_sends_a_goal_sees_its_steps_complete_and_stops_a_second_mission(vla, tmp_path, page):
    console, url = started(vla, "console", "--out", "runs/live")
    page.goto(url)
    page.check("#ask")
    send(page, "put the can in the bin")
    page.click("#yes")
    shows(page, "#plan li.completed", "Put the can in the bin.Completed: 1 of 1")
    shows(page, "#outcome", "Completed. 1 of 1 steps")
    expect(page.locator("#cameras img:visible")).to_have_count(2, timeout=PAGE_TIMEOUT_MS)
    shows(page, "#status", "Robot's clock")

    page.uncheck("#ask")
    send(page, "clean the desk")
    page.wait_for_selector("#legend")  # a motion has been planned
    page.click("#stop")
    shows(page, "#outcome", "Stopped.")
    shows(page, "#state", "Stopped")
    assert page.locator("#send").is_disabled() and page.locator("#plan li.waiting").count()
    page.click("#resume")
    shows(page, "#state", "Ready")

    page.click("#to-runs")
    page.click("#run-rows a")
    shows(page, "#run-result", "1 of 1 succeeded, 1 stopped, so between 50.0% and 100.0% of all")
    nodes = console.children()
    console.send_signal(signal.SIGINT)
    assert console.wait(60) == 0 and all_gone(nodes)
    shows(page, "#state", "Not connected")
    counts, _ = contents(tmp_path / "runs/live" / records(tmp_path / "runs/live")[0]["bag"])
    assert counts.get("/camera/wrist/image_raw", 0) == 1  # at the step's end, and none for the page


def test_words_stay_words_and_a_report_runs_no_script(tmp_path, page):
    (run := RunFolder(tmp_path / MARKUP)).path.mkdir()
    run.start_or_resume(Manifest(settings={"goal": MARKUP}))
    run.append(EpisodeRecord(id="a", outcome="failure", reason=MARKUP, bag="bags/a"))
    run.write("report.html", "<title>report</title><script>document.title = 'oops'</script><p>Shown")
    console = Console(RunBrowser(tmp_path), Permissions.ALL, title=MARKUP)
    said = MissionProgress(
        MARKUP, MARKUP, {1: StepProgress(MARKUP, "failed", "failed", MARKUP)}, (MARKUP,), remark=MARKUP
    )
    console.state_cache.post(mission=asdict(replace(said, outcome="failed")), vocabulary=[MARKUP])
    with listen(LOOPBACK, 0) as listening, console.serving(listening):
        page.goto(f"http://{LOOPBACK}:{listening.getsockname()[1]}/#runs")
        page.click("#run-rows a")
        for place in ("#heading", "#author", "#plan small", "#unmet", "#outcome", "#suggestions", "#episodes"):
            shows(page, place, MARKUP)
        assert not page.locator("img:not(#overlay img)").count()
        page.goto(page.locator("#report").evaluate("link => link.href"))
        assert (page.title(), page.inner_text("p")) == ("report", "Shown")


@pytest.mark.slow
def test_a_watched_mission_takes_its_answers_from_the_page(vla, tmp_path, page):
    mission, url = started(vla, "mission", "Hand me the screwdriver", "--ask", "--watch", "--speed=3", "--out=run")
    mission.stdin.close()  # which a terminal's question would take for a no
    page.goto(url)
    page.get_by_role("button", name="Approve").click()
    assert page.locator("#order").is_hidden()
    page.get_by_role("button", name="I have it").click()
    page.click("#result")
    shows(page, "#run-result", "1 of 1 succeeded")
    assert mission.poll() is None
    page.close()
    assert mission.wait(60) == 0


@pytest.mark.slow
@pytest.mark.parametrize("suite", ["desk_cleanup", "libero_goal"])
def test_a_watched_sweep_obeys_no_page_and_writes_the_bag_of_an_unwatched_one(vla, tmp_path, suite):
    sweep = ("eval", suite, "--policy=voxposer", "--tasks=0", "--episodes=1")
    watched, url = started(vla, *sweep, "--watch", "--speed=2", "--out=watched")
    with viewer(url) as (socket, until):
        until(lambda known: known.get("sketch") and "camera/main" in known and "moment" in known)
        socket.send('{"type": "stop"}')
        assert "cannot `stop`" in until(lambda known: "notice" in known)["notice"]
        until(lambda known: "over" in known)
    assert watched.wait(60) == 0
    vla(*sweep, "--out=alone")
    (record,) = records(tmp_path / "watched")
    assert [record] == records(tmp_path / "alone") and record["outcome"] == "success"
    assert contents(tmp_path / "watched" / record["bag"]) == contents(tmp_path / "alone" / record["bag"])
    manifests = [json.loads((tmp_path / run / "run.json").read_text()) for run in ("watched", "alone")]
    assert manifests[0] | {"run_id": ""} == manifests[1] | {"run_id": ""}


@pytest.mark.slow
def test_an_attached_console_outlasts_the_mission_server_and_the_robot(vla, tmp_path, page):
    description = RobotGraphBuilder.resolve(RobotGraphSettings(approval="ask", out=str(tmp_path / "run"))).live_graph()
    with private_graph(replace(description, restarts=True)) as graph:
        domain = str(graph.node.context.get_domain_id())
        page.goto(started(vla, "console", "--attach", graph.node.get_namespace(), ROS_DOMAIN_ID=domain)[1])
        page.wait_for_selector("#cameras img")
        for name, words in (("mission_server", "went away"), ("robot", "restarted")):
            send(page, "wave hello")
            page.wait_for_selector("#yes")  # the graph's own rule, which the page cannot waive
            (victim := graph.supervisor.processes[name]).kill()
            victim.wait()
            graph.supervisor.check()
            shows(page, "#outcome", words)
        send(page, "put the can in the bin")
        page.click("#yes")
        shows(page, "#outcome", "Completed.")


def test_a_sweep_without_a_policy_says_first_what_is_not_installed(monkeypatch):
    monkeypatch.delenv("VLA_SIMPLER_PYTHON", raising=False)
    for suite, words in (("widowx_stack_cube", "Install it"), ("desk_cleanup", "--policy is required")):
        with pytest.raises((Ended, SetupFailed), match=words):
            evaluate(parser().parse_args(["eval", suite]))


@pytest.mark.parametrize("option", ["--clock=realtime", "--ray=auto"])
def test_a_sweep_that_a_viewer_could_disturb_or_not_see_is_not_watched(option):
    with pytest.raises(Refused, match="--watch"):
        evaluate(parser().parse_args(["eval", "desk_cleanup", "--policy=voxposer", "--watch", option]))


@pytest.mark.slow
def test_a_label_is_corrected_on_the_page_at_approval_and_after_an_impossible_goal(vla, page):
    _, url = started(vla, "console", "--track=masks", "--clock=lockstep")
    page.goto(url)
    page.check("#ask")
    send(page, "put the soda can in the bin")
    page.wait_for_selector("#picture img")
    label = page.get_by_role("textbox", name=re.compile(r"^can\b"))
    label.fill("battery")
    label.press("Enter")
    shows(page, "#outcome", "Impossible.")
    expect(label).to_have_value("battery")

    picture = page.get_attribute("#picture img", "src")
    label.fill("soda can")
    label.press("Enter")
    expect(page.locator("#objects button:enabled")).to_have_count(0, timeout=PAGE_TIMEOUT_MS)
    send(page, "put the soda can in the bin")
    page.wait_for_selector("#question")
    assert page.get_attribute("#picture img", "src") != picture
    page.click("#no")
    page.wait_for_selector("#picture", state="hidden")


@pytest.mark.slow
def test_the_page_asks_what_a_goal_means_and_then_shows_the_steps_data_for_approval(vla, page):
    with serving(ScriptedReader(sure=False)) as address:
        _, url = started(vla, "console", "--reader-model", "m", "--out", "run", OPENAI_BASE_URL=address)
        page.goto(url)
        page.check("#ask")
        send(page, LOOSE)
        shows(page, "#asked", "Did you mean")
        page.click("#yes")
        shows(page, "#plan li.waiting", "put can in bin")
        shows(page, "#author", "Read by m at")
        page.click("#no")
        shows(page, "#outcome", "Stopped.")

"""The console, on real graphs and in a real browser."""

import json
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from browsers import chromium
from graphs import all_gone, eventually, records
from playwright.sync_api import expect
from websockets.sync.client import connect

from vla_bringup.settings import SimSettings
from vla_bringup.sim import Sim
from vla_ros.private_graph import private_graph
from vla_ros.supervisor import Graph, Supervisor
from vla_runs.reading import open_bag

PATIENCE = 120_000  # ms


@pytest.fixture
def page():
    with chromium() as opened:
        problems = []
        opened.on("pageerror", problems.append)
        opened.set_default_timeout(PATIENCE)
        yield opened
        assert not problems


def started(vla, *words, **environment):
    process = vla.start(*words, "--port", 0, **environment)
    line = process.stdout.readline()
    assert line.startswith("Console: "), line + process.communicate()[1]
    return process, line.split()[1]


def shows(page, selector, text):
    expect(page.locator(selector)).to_contain_text(text, timeout=PATIENCE)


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
                known.update(json.loads(socket.recv(PATIENCE / 1000)))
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
    expect(page.locator("#cameras img:visible")).to_have_count(2, timeout=PATIENCE)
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
    shows(page, "#run-result", "1 of 1 succeeded, 1 in error")
    nodes = console.children()
    console.send_signal(signal.SIGINT)
    assert console.wait(60) == 0 and all_gone(nodes)
    shows(page, "#state", "Not connected")
    counts, _ = contents(tmp_path / "runs/live" / records(tmp_path / "runs/live")[0]["bag"])
    assert counts.get("/camera/wrist/image_raw", 0) == 0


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
    assert (tmp_path / "watched/run.json").read_text() == (tmp_path / "alone/run.json").read_text()


@pytest.mark.slow
def test_an_attached_console_outlasts_the_mission_server_and_the_robot(vla, tmp_path, page):
    description = Sim.resolve(SimSettings(record=False, approval="ask", out=str(tmp_path / "run"))).live_graph()
    names = ("mission_server", "robot")
    with private_graph(description) as graph:
        place, domain = graph.node.get_namespace(), {"ROS_DOMAIN_ID": str(graph.node.context.get_domain_id())}
        page.goto(started(vla, "console", "--attach", place, **domain)[1])
        send(page, "wave hello")
        page.wait_for_selector("#yes")  # the graph's own rule, which the page cannot waive
        for name in names:
            graph.supervisor.processes[name].kill()
        again = tuple(node for node in description.nodes if node.executable in names)
        with Supervisor(Graph(again, place, {**description.environment, **domain})):
            shows(page, "#outcome", "went away")
            eventually(
                lambda: graph.node.count_publishers("robot_spec") == graph.node.count_publishers("vocabulary") == 1
            )
            send(page, "put the can in the bin")
            page.click("#yes")
            shows(page, "#outcome", "Completed.")

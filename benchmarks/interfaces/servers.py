"""Through ROS, MCP and WebSocket, once the server is up. Missions run in lock-step."""

import json
import os
import re
import time
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from bench import VLA, case, timed, waves
from mcp import Client, StdioServerParameters
from websockets.sync.client import connect

from vla_arena import Stacker, run_match
from vla_core.cancellation import Cancellation
from vla_interfaces.action import AnswerQuestion, ExecuteSkill, RunMission
from vla_interfaces.srv import Observe, Verify
from vla_ros.clients import BlockingActionClient, BlockingServiceClient, wait_until
from vla_ros.convert import status_from

ROS, NEVER = "ROS action", Cancellation()


def ready_for_goals(node):
    mission = BlockingActionClient(node, RunMission, "run_mission")
    others = (
        BlockingActionClient(node, ExecuteSkill, "execute_skill"),
        BlockingServiceClient(node, Verify, "verify"),
        BlockingServiceClient(node, Observe, "observe"),
    )
    for server in (mission, *others):
        server.wait()
    wait_until(lambda: node.count_publishers("recorder_status"), "The recorder")
    return mission


@case("`up sim`, until all nodes serve", ROS)
def ready(bench, _):
    with bench.up("sim") as node:
        return timed(lambda: ready_for_goals(node))


@case("Mission", ROS, 2, "waves")
def ros_mission(bench, count):
    with bench.up("sim", "clock:=lockstep") as node:
        mission = ready_for_goals(node)
        return timed(lambda: status_from(mission(NEVER, goal=waves(count)).status).check())


@case("Both cameras", "ROS service", 20, "looks")
def ros_looks(bench, count):
    with bench.up("sim") as node:
        (observe := BlockingServiceClient(node, Observe, "observe")).checked(all_cameras=True)
        return timed(lambda: observe.checked(all_cameras=True), count)


def ros_question(bench, settings, **goal):
    with bench.up("eqa", "policy:=multi_frame", "model:=m", *settings) as node:
        (ask := BlockingActionClient(node, AnswerQuestion, "answer_question")).wait()
        return timed(lambda: status_from(ask(NEVER, question="What is here?", **goal).status).check())


case("Exploring a house", ROS, 3, "steps")(lambda bench, count: ros_question(bench, [f"max_steps:={count}"]))
case("A question about frames", ROS, 100, "frames")(
    lambda bench, count: ros_question(bench, [], memory=str(bench.frames(count)))
)


@contextmanager
def mcp(bench, *words):
    words = ["mcp", *words, "--robot=desk", f"--out={bench.new()}"]
    server = StdioServerParameters(command=str(VLA), args=words, env=dict(os.environ))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as client:
        yield lambda tool, **arguments: portal.call(client.call_tool, f"vla_{tool}", arguments).content[0].text


@case("Mission", "MCP", 2, "waves")
def mcp_mission(bench, count):
    def mission():
        plan_id = json.loads(call("plan", instruction=waves(count)))["plan_id"]
        call("execute", plan_id=plan_id)
        while (status := json.loads(call("progress", plan_id=plan_id))["status"]) == "running":
            time.sleep(0.02)
        assert status == "completed"

    with mcp(bench, "planner", "--clock=lockstep") as call:
        call("scene")
        return timed(mission)


@case("Both cameras", "MCP", 20, "looks")
def mcp_looks(bench, count):
    with mcp(bench, "arm") as call:
        call("observe")
        return timed(lambda: call("observe", cameras=["main", "wrist"]), count)


def address_of(process, scheme):
    return next(found[0] for line in process.stdout if (found := re.search(rf"{scheme}://[\w.:/]+", line)))


@case("Mission", "The console's WebSocket", 2, "waves")
def console_mission(bench, count):
    def until(words):
        while True:
            page.send('{"type": "more"}')
            if re.search(words, page.recv(120)):
                return

    with (
        bench.started("console", "--port=0", "--clock=lockstep") as console,
        connect(f"{address_of(console, 'http').replace('http', 'ws')}/live", proxy=None, max_size=None) as page,
    ):
        until("JFIF|/9j/")
        page.send(json.dumps({"type": "run", "goal": waves(count)}))
        return timed(lambda: until("completed and verified"))


@case("VSArena", "WebSocket", 20, "matches")
def arena(bench, count):
    with bench.started("arena", "serve", "--port=0", "--clock=lockstep", "--layouts=random") as harness:
        live = {"dry_run": False, "ws_url": address_of(harness, "ws"), "api_key": "any"}
        return timed(lambda: run_match(Stacker(), **live), count)


@case("A checkpoint on the desk", "`serve`'s WebSocket", 2, "episodes")
def serve(bench, count):
    with bench.started("serve", "--port=0", f"--policy={bench.checkpoint}") as server:
        policy = address_of(server, "openpi")
        return bench.vla("eval", "desk_skills", "--tasks=1", f"--policy={policy}", f"--episodes={count}")

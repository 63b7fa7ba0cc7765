"""Trials on the desk: missions are cut short at seeded moments, and then "clean the desk" must finish."""

import random
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, replace
from queue import SimpleQueue

from graphs import NEVER, eventually
from std_srvs.srv import SetBool, Trigger

from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.cancellation import Cancellation
from vla_core.status import Code, Fault
from vla_interfaces.action import RunMission
from vla_interfaces.srv import EndEpisode, StartEpisode
from vla_ros import topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph
from vla_ros.runtime.restarts import RestartListener

GOALS = (
    "put the bottle in the box",
    "put the can in the bin",
    "put a paper ball in the bin",
    "put a pen in the holder",
    "hand me the bottle",
    "hand me the pen",
    "hand me the screwdriver",
)
STEPS = range(15, 170)  # into a mission; one object takes about 150
SPEED = 12.0  # times life's pace, so that the robot hears a request within a few steps
STEP_BUDGET = 100_000
STOPS = ("stop", "cancel")
KILLS = ("voxposer", "mission_server", "verifier")


@dataclass(frozen=True)
class Trial:
    seed: int
    story: tuple[str, ...]
    claimed: bool  # by the mission
    clean: bool  # by the simulator
    reason: str


class Desk:
    def __init__(self, graph):
        node, check = graph.node, graph.supervisor.check
        self.processes = graph.supervisor.processes
        self.check = check
        self.run_mission = BlockingActionClient(node, RunMission, "run_mission", check)
        self.start = BlockingServiceClient(node, StartEpisode, "start_episode", check)
        self.end = BlockingServiceClient(node, EndEpisode, "end_episode", check)
        self.stop = BlockingServiceClient(node, Trigger, "stop")
        self.resume = BlockingServiceClient(node, Trigger, "resume")
        self.confirm = BlockingServiceClient(node, SetBool, "confirm")
        self.step, self.due, self.restarts, self.endings = 0, None, Counter(), SimpleQueue()
        topics.OBSERVATION.subscribe(node, self._on_step)
        topics.EPISODE_END.subscribe(node, self.endings.put)
        RestartListener.of(node).listen(lambda restart: self.restarts.update([restart.node]))

    def lay_out(self, seed):
        if self.end().status.code == Code.OK:  # of a test that failed
            self.endings.get(timeout=60)
        self.start.checked(id="trial", reset=True, suite="desk_cleanup", seed=seed, scored=True, max_steps=STEP_BUDGET)
        eventually(lambda: self.step == 0)

    def is_clean(self):
        """The simulator's judgement, which ends the episode."""
        self.end.checked()
        return self.endings.get(timeout=60).success

    def send(self, goal, canceled=NEVER, **fields):
        """Whoever is offered something says "keep hold"."""

        def refuse(feedback):
            if feedback.event.kind == "awaiting_confirmation":
                self.confirm.send(data=False)

        return self.run_mission(canceled, refuse, goal=goal, **fields)

    def interrupt(self, goal, when, how):
        """Cuts a mission short at the first observation for which `when` holds. Returns whether one came."""
        canceled, restarts = Cancellation(), self.restarts[how]
        act = {"stop": self.stop.send, "cancel": canceled.set}.get(how) or self.processes[how].kill
        self.due = when, act
        try:
            self.send(goal, canceled)
        except Fault:
            assert how == "mission_server"
        due, self.due = self.due, None
        if not due and how in KILLS:
            eventually(lambda: self.check() or self.restarts[how] > restarts)
        self.resume()
        return not due

    def trial(self, seed, ways=STOPS):
        chance, story = random.Random(seed), []
        self.lay_out(seed)
        for _ in range(chance.choice([1, 2])):
            goal, steps, how = chance.choice(GOALS), chance.choice(STEPS), chance.choice(ways)
            last = self.step + steps
            cut_short = self.interrupt(goal, lambda observation, last=last: observation.step >= last, how)
            story.append(f"{goal}: {how} at step {steps}" if cut_short else f"{goal}: ended")
        status = self.send("clean the desk").status
        return Trial(seed, tuple(story), status.code == Code.OK, self.is_clean(), status.message)

    def _on_step(self, observation):
        self.step = observation.step
        if (due := self.due) and due[0](observation):
            self.due = None
            due[1]()


@contextmanager
def desk(out):
    graph = RobotGraphBuilder.resolve(RobotGraphSettings(out=str(out), clock="lockstep", record=False)).live_graph()
    nodes = [node.configured(speed=SPEED) if node.executable == "robot" else node for node in graph.nodes]
    with private_graph(replace(graph, nodes=tuple(nodes))) as running:
        yield Desk(running)

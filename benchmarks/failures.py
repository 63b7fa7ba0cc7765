"""Plants failures of each mode in LIBERO, has `vla eval` name them, and measures what the analysis costs.

A script that knows the true poses acts each one out. It keeps an episode only if the objects' positions show that the
plan came off. A stand-in server then gives the same actions to a sweep.

    python benchmarks/failures.py libero_object:0 libero_object:4 libero_spatial:2
"""

import json
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sim_bridges.libero.robot import LiberoRobot
from vla_core.geometry import Array
from vla_core.scene import SceneObject
from vla_core.suite import EpisodeSetup
from vla_eval.failures.evidence import analysis_fields
from vla_policy_node.stand_in import serving
from vla_ros.ground_truth import trace_messages
from vla_runs.bag_reader import open_bag

SEED = 7
STEPS = 220
OPEN = -1.0
CLOSED = 1.0
ACTION_SCALE_M = 0.05
ARRIVED_M = 0.005
MAX_MOVE_STEPS = 40
GRIPPER_STEPS = 12
CLEARANCE_M = 0.15
GRASP_DEPTH_M = 0.025
MAX_GRASP_WIDTH_M = 0.075
UP = np.array([0.0, 0.0, 1.0])


class Script:
    """Acts an episode out. Each plan returns whether it came off."""

    def __init__(self, robot: LiberoRobot) -> None:
        self.actions: list[Array] = []
        self._robot = robot
        self._gripper = OPEN
        _, self._target, *places = robot.simulation.env.parsed_problem["goal_state"][0]
        self._place = next((item for item in robot.scene().objects if places and item.name in places[0]), None)

    def never_reached(self) -> bool:
        self._move(self._grasp_point(self._target) + CLEARANCE_M * UP)
        return True

    def never_grasped(self) -> bool:
        """The fingers close just over the object."""
        item = self._item(self._target)
        above = np.append(item.bounds.centre[:2], item.bounds.high[2] + GRASP_DEPTH_M)
        self._move(above + CLEARANCE_M * UP)
        arrived = self._move(above)
        self._set_gripper(CLOSED)
        self._move(above + CLEARANCE_M * UP)
        return arrived

    def wrong_object(self) -> bool:
        others = [item for item in self._robot.scene().objects if item.movable and item.name != self._target]
        return self._pick(min(others, key=lambda item: item.bounds.size[1]).name) and self._put_down()

    def dropped(self) -> bool:
        lifted = self._pick(self._target)
        self._move(self._tool() + np.array([0.04, 0, 0]))
        self._set_gripper(OPEN)
        return lifted

    def misplaced(self) -> bool:
        return self._pick(self._target) and self._put_down()

    def not_released(self) -> bool:
        return self._pick(self._target)

    def success_in_hand(self) -> bool:
        self._carry_over_place()
        self._move(self._tool() - 2 * CLEARANCE_M * UP)
        return self._robot.succeeded()

    def success(self) -> bool:
        """The object is let go before it arrives."""
        self._carry_over_place()
        assert self._place
        self._move(self._tool() + (self._place.bounds.high[2] + 0.02 - self._item(self._target).bounds.low[2]) * UP)
        was_done = self._robot.succeeded()
        self._set_gripper(OPEN)
        return self._robot.succeeded() and not was_done

    def finish(self) -> None:
        while len(self.actions) < STEPS:
            self._act(np.zeros(3))

    def _carry_over_place(self) -> None:
        assert self._place
        self._pick(self._target)
        self._move(self._tool() + CLEARANCE_M / 2 * UP)
        self._move(self._tool() + (self._place.bounds.centre - self._item(self._target).bounds.centre) * (1 - UP))

    def _pick(self, name: str) -> bool:
        point = self._grasp_point(name)
        height = self._item(name).bounds.low[2]
        self._move(point + CLEARANCE_M * UP)
        self._move(point)
        self._set_gripper(CLOSED)
        self._move(point + CLEARANCE_M * UP)
        return self._item(name).bounds.low[2] > height + CLEARANCE_M / 2

    def _put_down(self) -> bool:
        arrived = self._move(self._tool() + np.array([0.03, 0, 0.008 - CLEARANCE_M]))
        self._set_gripper(OPEN)
        return arrived

    def _grasp_point(self, name: str) -> Array:
        """From above, with the fingers along y. What is too wide is taken by its rim."""
        bounds = self._item(name).bounds
        x, y, _ = bounds.centre
        if bounds.size[1] > MAX_GRASP_WIDTH_M:
            y = bounds.high[1] - 0.008
        return np.array([x, y, max(bounds.high[2] - GRASP_DEPTH_M, bounds.centre[2])])

    def _item(self, name: str) -> SceneObject:
        return next(item for item in self._robot.scene().objects if item.name == name)

    def _tool(self) -> Array:
        return self._robot.state().tool_pose.position

    def _move(self, goal: Array) -> bool:
        for _ in range(MAX_MOVE_STEPS):
            if np.linalg.norm(goal - self._tool()) < ARRIVED_M:
                return True
            self._act(np.clip(2 * (goal - self._tool()) / ACTION_SCALE_M, -1, 1))
        return False

    def _set_gripper(self, value: float) -> None:
        self._gripper = value
        for _ in range(GRIPPER_STEPS):
            self._act(np.zeros(3))

    def _act(self, motion: Array) -> None:
        self.actions.append(np.array([*motion, 0, 0, 0, self._gripper]))
        self._robot.apply(self.actions[-1])


PLANS: list[Callable[[Script], bool]] = [
    Script.never_reached,
    Script.never_grasped,
    Script.wrong_object,
    Script.dropped,
    Script.misplaced,
    Script.not_released,
    Script.success_in_hand,
    Script.success,
]


def plant(robot: LiberoRobot, suite: str, task: int) -> tuple[list[Array], list[bool]]:
    """Episode n follows plan n. Returns each one's actions, and whether it came off."""
    actions = []
    came_off = []
    for episode, plan in enumerate(PLANS):
        robot.reset(EpisodeSetup(suite, task, episode, SEED))
        script = Script(robot)
        came_off.append(plan(script) and len(script.actions) <= STEPS)
        script.finish()
        actions.append(np.array(script.actions[:STEPS]))
    return actions, came_off


def sweep(suite: str, task: int, actions: list[Array], run: Path) -> float:
    """Returns its CPU seconds. One chunk holds a whole episode, so it renders almost nothing."""
    chunks = iter(actions)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with serving(lambda _: {"actions": next(chunks)}) as address:
        options = f"--tasks {task} --episodes {len(actions)} --replan {STEPS} --max-steps {STEPS} --workers 1"
        command = [sys.executable, "-m", "vla_bringup.cli", "eval", suite, "--policy", address, *options.split()]
        done = subprocess.run([*command, "--out", str(run)], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def analysis_cpu_s(robot: LiberoRobot, setup: EpisodeSetup, actions: Array, bag_path: Path) -> float:
    """Of sampling in the robot's node, and of naming the failure from the bag."""
    robot.reset(setup)
    samples = []
    cpu_s = 0.0
    for action in actions:
        robot.apply(action)
        began = time.thread_time()
        samples.append(robot.object_samples())
        cpu_s += time.thread_time() - began
    with open_bag(bag_path) as bag:
        began = time.thread_time()
        trace_messages(samples)
        robot.goal_conditions()
        analysis_fields(bag, bag.first("/episode_end"))
        return cpu_s + time.thread_time() - began


def main() -> None:
    robot = LiberoRobot()
    named = Counter[tuple[str, str]]()
    sweep_s = 0.0
    analysis_s = 0.0
    for name in sys.argv[1:]:
        suite, _, index = name.partition(":")
        task = int(index)
        actions, came_off = plant(robot, suite, task)
        with TemporaryDirectory() as folder:
            run = Path(folder, "run")
            sweep_s += sweep(suite, task, actions, run)
            for episode, record in enumerate(map(json.loads, (run / "episodes.jsonl").read_text().splitlines())):
                setup = EpisodeSetup(suite, task, episode, SEED)
                analysis_s += analysis_cpu_s(robot, setup, actions[episode][: record["steps"]], run / record["bag"])
                planted = PLANS[episode].__name__
                found = record.get("failure") or ("success_in_hand" if "in_hand" in record else record["outcome"])
                if came_off[episode]:
                    named[planted, found] += 1
                    if found != planted:
                        print(f"{record['id']}: {planted}, named {found}. {record.get('failure_detail', '')}")
    for (planted, found), count in sorted(named.items()):
        print(f"{count:3} {planted}, named {found}")
    print(f"Analysis: {analysis_s:.2f} of the sweeps' {sweep_s:.1f} CPU s ({analysis_s / sweep_s:.1%}).")


if __name__ == "__main__":
    main()

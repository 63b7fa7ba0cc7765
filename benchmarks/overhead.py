"""The time from two 640x480 frames to the guarded command, against LeRobot's async server and client.

On both sides the frames are ready-made, the network and its processors do nothing, ten observations go out a second,
and the reply has 50 actions. So the time includes making the network's float tensors, and all else on the way. Our
side is a real-time graph with its recorder running. LeRobot's ends in its client's queue, and has no guard.
"""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

HERE = Path(__file__).resolve().parent
PROFILE = """
robots: desk
checkpoint: .
cameras: {main: {key: observation.images.main}, wrist: {key: observation.images.wrist}}
state: {key: observation.state, parts: [joints, gripper_width]}
actions: {mode: joint_position, rate: 30, replan: 3, gripper: {open: 0.1, closed: 0}}
"""


def timed_robot():
    from sim_bridges.desk.robot import DeskRobot
    from vla_core.control.controller import Controller
    from vla_ros.robot.node import main

    render, submit, frames, seen = DeskRobot.frame, Controller.submit, {}, []

    def frame(robot, camera, depth=False):
        frames[camera] = frames.get(camera) or render(robot, camera)
        seen.append(time.perf_counter())
        return frames[camera]

    def submitted(*arguments):
        submit(*arguments)
        print("took", time.perf_counter() - seen[-2], flush=True)

    DeskRobot.frame, Controller.submit = frame, submitted
    main()


def idle_policy():
    from vla_policy_node.backends import factory
    from vla_policy_node.node import main

    factory.WORKER_TARGETS["lerobot"] = "overhead_lerobot:Idle"
    main()


def ours(folder):
    from vla_bringup.graphs.settings import RobotGraphSettings
    from vla_bringup.graphs.sim import RobotGraphBuilder
    from vla_core.cancellation import Cancellation
    from vla_eval.sweeps.episode_runner import Job
    from vla_eval.sweeps.worker import LocalWorker

    (folder / "config.json").write_text('{"type": "act"}')
    (folder / "profile.yaml").write_text(PROFILE)
    sim = RobotGraphBuilder.resolve(
        RobotGraphSettings(suite="desk_skills", policy=str(folder), out=str(folder / "run")), missions=False
    )

    def graph(run, setup):
        usual = sim.graph(run, setup)
        nodes = [node if node.executable == "recorder" else replace(node, module="overhead") for node in usual.nodes]
        path = os.pathsep.join([str(HERE), os.environ["PYTHONPATH"]])
        return replace(usual, nodes=tuple(nodes), environment={**usual.environment, "PYTHONPATH": path})

    worker = LocalWorker(sim.run, graph, Cancellation())
    worker.attempt(Job(sim.setup, "hold", as_mission=False, max_steps=400))
    worker.close()
    return "".join(log.read_text() for log in (sim.run.path / "logs" / "worker0").iterdir())


def main():
    from vla_bringup import workspace

    with TemporaryDirectory() as folder:
        command = [workspace.python_of("lerobot"), "-I", HERE / "overhead_lerobot.py"]
        logs = {"ours": ours(Path(folder)), "LeRobot": subprocess.check_output(command, cwd=folder, text=True)}
    for name, log in logs.items():
        took, tensors = (
            [1000 * float(line.split()[1]) for line in log.splitlines() if line.startswith(kind)][10:]
            for kind in ("took", "tensors")
        )
        median, tail = np.percentile(took, [50, 95])
        print(f"{name:8} median {median:.2f} ms, 95th percentile {tail:.2f} ms, of {len(took)}", end="")
        print(f"; {np.median(tensors):.2f} ms of it makes the tensors" if tensors else "")


if __name__ == "__main__":
    if "--ros-args" not in sys.argv:
        main()
    elif any(word.startswith("profile:=") for word in sys.argv):
        idle_policy()
    else:
        timed_robot()

"""How many more commanded actions a robot applies after a stop request is sent, in real time.

On the desk VoxPoser is in mid-motion. On LIBERO a policy server is, and the verifier is waiting for a model that
never answers. An action counts if it reaches this process after the request has left it, so some that were applied
earlier count too.
"""

import os
import threading
import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from std_srvs.srv import Trigger

from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.cancellation import Cancellation
from vla_core.models.stand_in import serving
from vla_interfaces.action import RunMission
from vla_interfaces.msg import PlanStep
from vla_policy_node import stand_in
from vla_ros import topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph

SWAY = 0.0625  # marks the policy's actions


def moving(heard, commanded):
    return [at for (_, before), (at, now) in pairwise(heard) if commanded(before, now)]


def measure(name, trials, instruction, commanded, ready, **settings):
    with TemporaryDirectory() as out, ThreadPoolExecutor() as pool:
        sim = RobotGraphBuilder.resolve(RobotGraphSettings(out=f"{out}/run", **settings))
        with private_graph(sim.live_graph(), Path(out, "logs")) as graph:
            heard, node, random = [], graph.node, np.random.default_rng(0)
            topics.ACTION.subscribe(node, lambda action: heard.append((time.monotonic(), np.array(action.values))))
            run, (stop, resume) = (
                BlockingActionClient(node, RunMission, "run_mission"),
                (BlockingServiceClient(node, Trigger, n) for n in ("stop", "resume")),
            )
            for how in ("stop", "cancel"):
                counts, delays = [], []
                for _ in range(trials):
                    canceled, plan = Cancellation(), [PlanStep(instruction=instruction, completion_mode="single")]
                    if settings:
                        ready.clear()
                    heard.clear()
                    mission = pool.submit(run, canceled, plan=plan)
                    while (settings and not ready.is_set()) or len(moving(heard[-4:], commanded)) < 3:
                        assert not mission.done(), mission.result().status.message
                        time.sleep(0.002)
                    time.sleep(random.uniform(0, 0.05))
                    asked = time.monotonic()
                    stop() if how == "stop" else canceled.set()
                    mission.result()
                    resume()
                    late = [at - asked for at in moving(list(heard), commanded) if at > asked]
                    late = late if settings else late[:-1]  # the desk's last change is the hold itself
                    counts.append(len(late))
                    delays.append(max(late, default=0.0))
                print(
                    f"{name}, {how}: at most {max(counts)} more actions (mean {np.mean(counts):.1f}), "
                    f"the last {1e3 * max(delays):.0f} ms after the request, in {trials} trials",
                    flush=True,
                )


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    trials, thinking, over, sign = parser.parse_args().trials, threading.Event(), threading.Event(), [1]

    def never_answer(_):
        thinking.set()
        over.wait()
        return ""

    def sway(_):
        sign[0] *= -1
        return {"actions": np.tile([0, sign[0] * 0.2, 0, 0, 0, SWAY, -1], (200, 1))}

    measure("desk", trials, "Wave hello.", lambda a, b: not np.array_equal(a[:6], b[:6]), thinking)
    with serving(never_answer) as address, stand_in.serving(sway) as policy:
        os.environ["OPENAI_BASE_URL"] = address
        watched = {"robot": "libero", "policy": policy, "replan": 200, "verifier_model": "m", "verify_interval": 0.1}
        measure(
            "libero, in a model call",
            trials,
            "Put the milk in the basket.",
            lambda _, b: b[5] == SWAY,
            thinking,
            **watched,
        )
        over.set()


if __name__ == "__main__":
    main()

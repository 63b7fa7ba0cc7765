"""`python benchmarks/demonstrations.py RUN…`: whether LIBERO successes succeed again under vla-eval's gripper rule.

It compares their actions as recorded and as exported. Nothing is rendered.
"""

import sys
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np

from vla_core.shapes.grasp_state import is_gripped
from vla_core.status import Fault
from vla_policy_node.datasets.binary_gripper import alternates
from vla_policy_node.datasets.release import run_to_release
from vla_policy_node.datasets.samples import spec_of
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag
from vla_runs.replay import Replayer
from vla_runs.run_folder import RunFolder


def replay(robot, actions):
    """Whether it ever succeeds, and whether it ends with an object gripped."""
    succeeded = False
    for action in actions:
        robot.apply(np.append(action[:-1], -1.0 if action[-1] < 0 else 1.0))
        succeeded |= robot.succeeded()
    state = robot.state()
    movable = (item for item in robot.scene().objects if item.movable)
    return succeeded, any(is_gripped(item, state.tool_pose, state.gripper_width) for item in movable)


def main():
    counts = Counter()
    for run in (RunFolder(Path(name)) for name in sys.argv[1:]):
        with closing(Replayer(run)) as replayer:
            for bag_id in run.bag_ids():
                with open_bag(run.bag(bag_id)) as bag:
                    if not bag.first("/episode_end").success:
                        continue
                    start = partial(replayer.robot_at_start, bag)
                    recorded = read_actions(bag)
                    found = {"successes": True, "recorded actions succeed": replay(start(), recorded)[0]}
                    with suppress(Fault):
                        exported = run_to_release(spec_of(bag), recorded, start)
                        found["exported actions succeed"], found["still gripped"] = replay(start(), exported)
                        found["alternating"] = alternates(exported)
                        counts["added steps"] += len(exported) - len(recorded)
                counts.update(found)
                print(bag_id, *(name for name, holds in found.items() if holds), sep=", ", flush=True)
    print({name: int(count) for name, count in counts.items()})


if __name__ == "__main__":
    main()

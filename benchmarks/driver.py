"""The Piper's CAN sender, on the emulator: how late its commands are, and how soon a stop is on the bus.

The whole graph runs and records both 640x480 cameras at 30 Hz while the arm waves. Times are those of the frames on the
bus, heard from this process. A command's lateness is the time since the one before, less 10 ms. A stop counts from just
before the request is sent to the first frame of the hold, which is the target that then never changes.
"""

import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from std_srvs.srv import Trigger

from piper_driver import sockets
from piper_driver.local_bus import FRAME_STRUCT
from piper_driver.safety_monitor import SETPOINT_PERIOD_S
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.cancellation import Cancellation
from vla_interfaces.action import ExecuteSkill
from vla_interfaces.srv import EndEpisode, StartEpisode
from vla_ros import topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph
from vla_runs.bag_reader import open_bag


def commands(bus, seconds):
    """The time and the bytes of each command of six angles."""
    frames, until = [], time.monotonic() + seconds
    while time.monotonic() < until:
        time.sleep(0.02)
        packets = b"".join(sockets.receive_pending(bus))
        frames += [
            (at, number, data) for at, _, number, data in FRAME_STRUCT.iter_unpack(packets) if 0x155 <= number <= 0x157
        ]
    firsts = [index for index, frame in enumerate(frames[:-2]) if frame[1] == 0x155]
    return [(frames[index][0], b"".join(frame[2] for frame in frames[index : index + 3])) for index in firsts]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--stops", type=int, default=10)
    arguments = parser.parse_args()
    with TemporaryDirectory() as out, ThreadPoolExecutor() as pool:
        sim = RobotGraphBuilder.resolve(RobotGraphSettings(robot="piper_emulated", out=f"{out}/run"))
        description = sim.live_graph()
        with private_graph(description, Path(out, "logs")) as graph:
            node, facts, random = graph.node, {}, np.random.default_rng(0)
            skill, stop, resume = (
                BlockingActionClient(node, ExecuteSkill, "execute_skill"),
                *(BlockingServiceClient(node, Trigger, n) for n in ("stop", "resume")),
            )
            topics.DIAGNOSTICS.subscribe(
                node, lambda report: facts.update({v.key: v.value for v in report.status[0].values})
            )
            for camera in ("main", "wrist"):  # a listener makes the robot publish at the camera's rate
                topics.image(camera).subscribe(node, lambda _: None, raw=True)
            skill(Cancellation(), instruction="move 25 cm above the table")
            BlockingServiceClient(node, StartEpisode, "start_episode").checked(id="timing")
            began, bus, over = (
                time.monotonic(),
                sockets.connect(description.nodes[0].parameters["channel"]),
                Cancellation(),
            )

            def wave():
                while not over.is_set() and not skill(over, instruction="wave").status.code:
                    pass

            waving = pool.submit(wave)
            late = 1000 * (np.diff([at for at, _ in commands(bus, arguments.seconds)]) - SETPOINT_PERIOD_S)
            delays = []
            while len(delays) < arguments.stops:
                assert not waving.done(), "The arm has stopped waving."
                before = commands(bus, random.uniform(0.3, 0.6))
                if before[-1][1] != before[-3][1]:
                    asked = time.time()
                    stop()
                    after = commands(bus, 0.3)
                    delays.append(1000 * (min(at for at, data in after if data == after[-1][1] and at > asked) - asked))
                    waving.result()
                    resume()
                    waving = pool.submit(wave)
            over.set()
            waving.result()
            seconds = time.monotonic() - began
            BlockingServiceClient(node, EndEpisode, "end_episode").checked()
        with open_bag(sim.run.bag("timing")) as bag:
            rates = [bag.counts[f"/camera/{camera}/image_raw"] / seconds for camera in ("main", "wrist")]
    print(f"Real-time scheduling: {facts['real_time_scheduling']}. Frames a second in the bag: {np.round(rates, 1)}")
    print(f"{len(late)} commands at {1000 / (1000 * SETPOINT_PERIOD_S + late.mean()):.1f} Hz")
    print(f"Lateness: p99 {np.quantile(late, 0.99):.2f} ms, at worst {late.max():.2f} ms")
    print(f"A hold on the bus after {np.median(delays):.1f} ms, at worst {max(delays):.1f} ms, in {len(delays)} stops")


if __name__ == "__main__":
    main()

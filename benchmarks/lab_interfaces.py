"""The emulated Piper under `follow_joint_trajectory`: how true its stamps are, how it trails, and how soon it stops.

Joint 1 swings at a steady speed. The emulator is asked for its true state all the while. A joint state's true time is
when the arm had the angle that it gives. An image's true time is that of the state which, rendered again, gives the
most similar picture. Stops are timed as in driver.py.
"""

import time
from argparse import ArgumentParser
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
from control_msgs.action import FollowJointTrajectory
from driver import commands
from rclpy.duration import Duration
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from piper_driver import sockets
from piper_driver.emulator.motors import BUILT_IN_SUITE
from piper_driver.emulator.server import EmulatorClient
from piper_driver.moves.trajectory_server import TRAJECTORY_ACTION
from vla_bringup.graphs.hardware import HardwareSubgraph
from vla_bringup.graphs.network import network_environment
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import arm_nodes
from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.suite import EpisodeSetup
from vla_ros import convert, topics
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.runtime.private_graph import private_graph
from vla_ros.runtime.supervisor import Graph

SWING_RAD = 0.8
SPEED_RAD_S = 0.4
STEADY_RAD = 0.5  # either side of the middle, where the speed is steady
TRUTH_PERIOD_S = 0.004
SEARCH_S = 0.06  # either side of an image's stamp


def swing(arm, start, end, feedback=None):
    duration = Duration(seconds=abs(end - start) / SPEED_RAD_S).to_msg()
    points = [JointTrajectoryPoint(positions=[end], time_from_start=duration)]
    return arm(Cancellation(), feedback, trajectory=JointTrajectory(joint_names=["joint1"], points=points))


def true_states(emulator, until):
    states = []
    while not until():
        states.append(emulator.ask())
        time.sleep(TRUTH_PERIOD_S)
    return [(world["at"], world) for world in states if abs(world["qpos"][0]) < STEADY_RAD]


def image_error_s(desk, image, truth):
    stamp = convert.seconds(image.header.stamp)
    differences = {}
    for at, world in truth:
        if abs(at - stamp) < SEARCH_S:
            desk.data.qpos, desk.data.mocap_pos = world["qpos"], world["mocap"]
            mujoco.mj_kinematics(desk.model, desk.data)
            mujoco.mj_camlight(desk.model, desk.data)
            differences[at] = np.abs(desk.frame("wrist").rgb.astype(int) - convert.pixels_from(image)).mean()
    return stamp - min(differences, key=differences.get)


def stop_delays_s(node, arm, pool, emulator, channel, count):
    stop, resume = (BlockingServiceClient(node, Trigger, name) for name in ("stop", "resume"))
    bus, delays = sockets.connect(channel), []
    while len(delays) < count:
        start = emulator.ask()["qpos"][0]
        moving = pool.submit(swing, arm, start, -np.sign(start) * SWING_RAD)
        while abs(emulator.ask()["qpos"][0] - start) < 0.15:
            assert not moving.done(), moving.result().error_string
            commands(bus, 0.05)
        asked = time.time()
        stop()
        after = commands(bus, 0.3)
        delays.append(min(at for at, data in after if data == after[-1][1] and at > asked) - asked)
        moving.result()
        resume()
        commands(bus, 0.3)
    return delays


def report(what, errors_s):
    errors = 1000 * np.abs(errors_s)
    print(f"{what}: median {np.median(errors):.1f} ms, at worst {errors.max():.1f} ms, of {len(errors)}")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=10)
    parser.add_argument("--stops", type=int, default=10)
    arguments = parser.parse_args()
    settings = RobotGraphSettings(robot="piper_emulated")
    hardware = HardwareSubgraph.resolve(settings)
    nodes = (*arm_nodes(hardware), hardware.mover(perceived=False))
    channel = nodes[0].parameters["channel"]
    with private_graph(Graph(nodes, environment=network_environment(settings))) as graph, ThreadPoolExecutor() as pool:
        arm = BlockingActionClient(graph.node, FollowJointTrajectory, TRAJECTORY_ACTION)
        swing(arm, 0.0, -SWING_RAD)
        emulator, joints, images, feedback = EmulatorClient(channel), [], [], []
        topics.JOINT_STATES.subscribe(graph.node, joints.append)
        camera = topics.image("wrist").subscribe(graph.node, images.append)
        swinging = pool.submit(swing, arm, -SWING_RAD, SWING_RAD, feedback.append)
        truth = true_states(emulator, swinging.done)
        assert not swinging.result().error_code, swinging.result().error_string
        graph.node.executor.create_task(graph.node.destroy_subscription, camera)
        delays = stop_delays_s(graph.node, arm, pool, emulator, channel, arguments.stops)

    times, angles = np.array([(at, world["qpos"][0]) for at, world in truth]).T
    joints, images = (
        [each for each in heard if times[0] + SEARCH_S < convert.seconds(each.header.stamp) < times[-1] - SEARCH_S]
        for heard in (joints, images)
    )
    desk = plugins.load("robot", "desk")()
    desk.reset(EpisodeSetup(BUILT_IN_SUITE))
    errors = [convert.seconds(each.header.stamp) - np.interp(each.position[0], angles, times) for each in joints]
    report("Joint stamps from their true times", errors)
    sampled = images[:: max(1, len(images) // arguments.images)]
    report("Image stamps from their true times", [image_error_s(desk, image, truth) for image in sampled])
    report("A hold on the bus after a stop", delays)
    print(
        f"At {SPEED_RAD_S} rad/s, the arm trails by up to {max(each.error.positions[0] for each in feedback):.3f} rad"
    )
    desk.close()


if __name__ == "__main__":
    main()

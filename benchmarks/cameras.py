"""A 1280x720 camera at 30 Hz from a publisher with Fast DDS's stock sizes: its gaps, and its cost to a control loop.

python benchmarks/cameras.py [--seconds 60] [--depth] [--best-effort] [--history 10] [--buffer 212992]
"""

import argparse
import os
import re
import subprocess
import sys
import time
from array import array
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.rig import CellRig
from vla_bringup.share import config_path
from vla_core.spec import CameraSpec
from vla_ros import convert
from vla_ros.runtime.network import loopback_environment, private_domain

LENS = CameraSpec("main", 1280, 720, 42, 30)
PERIOD_S = 1 / LENS.rate_hz
# Without these, our profile is Fast DDS's default, held to loopback.
TUNING = re.compile(r"<(segment_size|maxMessageSize|port_queue_capacity|data_writer)\b.*?</\1>", re.DOTALL)


def ticks(seconds: float):
    due = time.monotonic()
    end = due + seconds
    while due < end:
        yield time.monotonic()
        due = max(due + PERIOD_S, time.monotonic())
        time.sleep(max(0.0, due - time.monotonic()))


def publish(options: argparse.Namespace) -> None:
    rclpy.init()
    node = rclpy.create_node("stock_camera")
    reliability = ReliabilityPolicy.BEST_EFFORT if options.best_effort else ReliabilityPolicy.RELIABLE
    qos = QoSProfile(depth=options.history, reliability=reliability)
    messages: dict[str, Image | CameraInfo] = {
        "image_raw": convert.image_message(Header(), np.zeros((LENS.height, LENS.width, 3), np.uint8)),
        "camera_info": convert.camera_info_message(Header(), LENS),
    }
    if options.depth:
        data = array("B", np.full((LENS.height, LENS.width), 800, "<u2").tobytes())
        messages["depth"] = Image(height=LENS.height, width=LENS.width, encoding="16UC1", data=data)
    publishers = {name: node.create_publisher(type(each), f"/camera/{name}", qos) for name, each in messages.items()}
    for _ in ticks(np.inf):
        stamp = convert.stamp(time.time())
        for name, message in messages.items():
            message.header.stamp = stamp
            publishers[name].publish(message)


def receive(options: argparse.Namespace, domain: int) -> None:
    """A loop at 30 Hz asks for frames from another thread, as the robot node does."""
    camera = CellCamera(topic="/camera/image_raw", depth_topic="/camera/depth" if options.depth else None)
    with closing(CellRig({"main": camera}, domain)) as rig, ThreadPoolExecutor(1) as pool:
        steps = []
        holds = 0
        frame = pool.submit(rig.frame, "main", options.depth)
        for now in ticks(options.seconds):
            steps.append(now)
            holds += bool(rig.stale_reason())
            if frame.done():
                frame = pool.submit(rig.frame, "main", options.depth)
        stream = rig.stream_info("main")
    print(f"{stream.formats}: {stream.rate_hz:.1f} Hz, longest gap {stream.longest_gap_s:.3f} s.")
    print(f"The loop: longest period {np.diff(steps).max():.3f} s, {holds} steps that would hold the arm.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--depth", action="store_true", help="with 16-bit depth of the same size")
    parser.add_argument("--best-effort", action="store_true", help="the publisher repairs no loss")
    parser.add_argument("--history", type=int, default=10, help="the messages that the publisher keeps")
    parser.add_argument("--buffer", default="16777216", help="the receiver's bytes, as a lower rmem_max would cut them")
    parser.add_argument("--publish", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.publish:
        publish(options)
    profile = config_path("dds", "loopback.xml")
    with private_domain() as domain, TemporaryDirectory() as folder:
        receiver = profile.with_suffix(".cameras.xml").read_text()
        Path(folder, "ours.cameras.xml").write_text(re.sub(r"(?<=<receiveBufferSize>)\d+", options.buffer, receiver))
        os.environ.update(loopback_environment(Path(folder, "ours.xml")))
        stock = Path(folder, "stock.xml")
        stock.write_text(TUNING.sub("", profile.read_text()))
        environment = os.environ | loopback_environment(stock) | {"ROS_DOMAIN_ID": str(domain)}
        command = [sys.executable, *sys.argv, "--publish"]
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as publisher:
            try:
                receive(options, domain)
            finally:
                publisher.terminate()


if __name__ == "__main__":
    main()

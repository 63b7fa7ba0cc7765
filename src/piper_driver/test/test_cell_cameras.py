import time
from contextlib import closing
from itertools import product
from pathlib import Path
from threading import Event, Thread

import cv2
import numpy as np
import pytest
from piper_lab import wait_until
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from piper_driver.cameras import calibration
from piper_driver.cameras.capture import CameraCapture
from piper_driver.cameras.config import CellCamera
from piper_driver.cameras.process import CameraProcess
from piper_driver.cameras.rig import CellRig
from piper_driver.cell import CellConfig
from piper_driver.emulator.cameras import desk_cameras
from vla_core.geometry import Pose
from vla_core.spec import CameraSpec
from vla_core.status import BadSetup, Failed, Refused
from vla_description import piper
from vla_description.parts import at
from vla_ros import convert
from vla_ros.runtime.network import loopback_environment, private_domain
from vla_ros.runtime.private_graph import spinning_node

TRUE_MOUNTS = {name: (camera.mount, camera.on_hand) for name, camera in desk_cameras().items()}
SPECS = {"main": CameraSpec("main", 640, 480, 48, 30), "wrist": CameraSpec("wrist", 640, 480, 65, 30)}


def render_board(camera, pose, board, random):
    """Rendered at twice the size, then blurred and made noisy."""
    picture = cv2.resize(calibration.board_image(), None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    metres = np.array([[4, 0, 2], [0, 4, 2], [0, 0, calibration.PRINT_DOTS_PER_M]]) / calibration.PRINT_DOTS_PER_M
    doubled = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
    warp = doubled @ camera.intrinsics @ (pose.inverse() @ board).matrix[:3][:, [0, 1, 3]] @ metres
    grey = cv2.resize(
        cv2.warpPerspective(picture, warp, (1280, 960), borderValue=255), (640, 480), interpolation=cv2.INTER_AREA
    )
    grey = 30 + 0.75 * cv2.GaussianBlur(grey, (0, 0), 0.5) + random.normal(0, 2, grey.shape)
    return np.dstack([grey.clip(0, 255).astype(np.uint8)] * 3)


def tour(names, board_of, random):
    views = []
    for joints in piper.HOME + calibration.CALIBRATION_OFFSETS_RAD:
        tool = Pose.from_matrix(piper.CHAIN.forward(joints))
        reported = Pose.from_matrix(piper.CHAIN.forward(joints + random.normal(0, 3e-4, 6)))
        for name in names:
            mount, on_hand = TRUE_MOUNTS[name]
            rgb = render_board(SPECS[name], tool @ mount if on_hand else mount, board_of(tool), random)
            views.append(calibration.detect_board(SPECS[name], reported, rgb))
    return [view for view in views if view]


def misplacement(name, found):
    """How far the camera then puts the worst corner of the space where things stand, with the arm at home."""
    (true, on_hand), corners = TRUE_MOUNTS[name], np.array(list(product((0.15, 0.5), (-0.35, 0.35), (0.0, 0.15))))
    points = Pose.from_matrix(piper.CHAIN.forward(np.array(piper.HOME))).local(corners) if on_hand else corners
    return np.linalg.norm(found.apply(true.local(points)) - points, axis=1).max()


@pytest.mark.parametrize("seed", range(2))
def test_a_board_on_the_table_places_both_cameras(seed):
    random = np.random.default_rng(seed)
    board = at((0.42, 0.12, 0), (np.pi, 0, -np.pi / 2)) @ at(
        (*random.uniform(-0.02, 0.02, 2), 0), (0, 0, random.uniform(-0.2, 0.2))
    )
    poses, error = calibration.solve_hand_eye(tour(SPECS, lambda _: board, random), {"main": False, "wrist": True})
    assert error < 0.6 and max(misplacement(name, poses[name]) for name in SPECS) < 0.005


def test_a_board_in_the_hand_places_a_fixed_camera():
    home = Pose.from_matrix(piper.CHAIN.forward(np.array(piper.HOME)))
    held = home.inverse() @ Pose(home.xyz, TRUE_MOUNTS["main"][0].xyzw) @ Pose((-0.12, -0.03, -0.05))
    poses, _ = calibration.solve_hand_eye(
        tour(["main"], lambda tool: tool @ held, np.random.default_rng(0)), {"main": False}
    )
    assert misplacement("main", poses["main"]) < 0.005


def test_a_board_that_slid_is_noticed():
    random = np.random.default_rng(0)
    views = tour(SPECS, lambda _: at((0.42, 0.12 + random.uniform(0, 0.02), 0), (np.pi, 0, -np.pi / 2)), random)
    with pytest.raises(Failed, match="disagree"):
        calibration.solve_hand_eye(views, {"main": False, "wrist": True})


def test_a_device_that_is_missing_at_first_is_opened_when_it_appears(tmp_path):
    camera = {"device": str(tmp_path / "camera.avi"), "width": 64, "height": 48}
    (tmp_path / "arrival").touch()
    with closing(CameraCapture("main", camera, 0, str(tmp_path / "arrival"))) as capture:
        wait_until(lambda: "OpenCV reads nothing" in capture.problem())
        video = cv2.VideoWriter(str(tmp_path / "new.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 30, (128, 72))
        for _ in range(5):
            video.write(np.full((72, 128, 3), (0, 0, 250), np.uint8))
        video.release()
        appeared_at = time.time()
        (tmp_path / "new.avi").rename(tmp_path / "camera.avi")
        frame = wait_until(lambda: capture.frame(depth=False, not_before=0.0))
    assert frame["rgb"].shape == (48, 64, 3) and frame["captured_at"] > appeared_at
    np.testing.assert_allclose(frame["rgb"][20, 20], (250, 0, 0), atol=6)


@pytest.mark.parametrize("qos", [1, qos_profile_sensor_data], ids=["reliable", "best_effort"])
def test_topics_give_stamped_frames_through_an_ideal_lens_and_go_stale_when_they_stop(monkeypatch, qos):
    for name, value in loopback_environment(Path(__file__).parents[3] / "config/dds/loopback.xml").items():
        monkeypatch.setenv(name, value)
    camera = CellCamera(topic="/c/image", depth_topic="/c/depth", width=64, height=48, pose=(0, 0, 0, 0, 0, 0, 1))
    bgr, stopping, stamps = np.zeros((48, 64, 3), np.uint8), Event(), []
    bgr[18:23, 38:43, 2] = 255  # round the lens's own centre
    colour = convert.image_message(Header(), bgr)
    colour.encoding = "bgr8"
    depth = Image(height=24, width=32, encoding="16UC1", step=64, data=np.full((24, 32), 750, "<u2").tobytes())
    messages = {
        "image": colour,
        "depth": depth,
        "camera_info": CameraInfo(k=[60.0, 0.0, 40.0, 0.0, 60.0, 20.0, 0.0, 0.0, 1.0]),
    }
    with (
        private_domain() as domain,
        spinning_node("camera", domain, []) as node,
        closing(CameraProcess("main", camera, domain)) as process,
    ):
        publishers = [(node.create_publisher(type(each), f"/c/{name}", qos), each) for name, each in messages.items()]

        def publish():
            while not stopping.wait(0.03):
                stamps.append(time.time() - 0.05)
                for publisher, message in publishers:
                    message.header.stamp = convert.stamp(stamps[-1])
                    publisher.publish(message)

        (thread := Thread(target=publish)).start()
        try:
            wait_until(lambda: not process.stale_reason(), 60)
            asked_at = time.time()
            frame = process.frame(depth=True)
        finally:
            stopping.set()
            thread.join()
        assert "'main' cannot be used" in wait_until(process.stale_reason)
    assert frame.rgb[24, 32].tolist() == [255, 0, 0] and frame.depth[24, 32] == pytest.approx(0.75)
    assert frame.captured_at >= asked_at and np.abs(np.subtract(stamps, frame.captured_at)).min() < 1e-5


def test_a_realsense_that_is_not_plugged_in_is_named():
    with pytest.raises(BadSetup, match=r"'main' cannot be used: (?!it has sent no frame)"):
        CellRig({"main": CellCamera(realsense="000000000001")}, 0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("limits: {joint_sped: 0.5}", "Did you mean 'joint_speed'"),
        ("limits: {colour: red}", "The keys are: joint_speed, "),
        ("limits: {joint-speed: 0.5, joint_speed: 1}", "given twice"),
        ("limits: {joint_speed: 9}", "limits.joint_speed"),
        ("limits: {joint_speed: .nan}", "limits.joint_speed"),
        ("limits: {table: 0, table: 0.1}", "given twice"),
        ("cameras: {side: {device: 0}}", "must be called main"),
        ("cameras: {main: {device: 0, topic: /a}}", "one of device"),
        ("cameras: {main: {realsense: '1', depth_scale: 0.001}}", "goes with depth_topic"),
        ("cameras: {main: {topic: /a, depth_topic: /b, depth_scale: 1000}}", "metres per unit"),
        ("# nothing", "is empty"),
        ("- can0", "top level"),
    ],
)
def test_a_bad_cell_file_is_refused_with_the_place(tmp_path, text, words):
    (tmp_path / "cell.yaml").write_text(text)
    with pytest.raises(Refused, match=words):
        CellConfig.read(str(tmp_path / "cell.yaml"))


def test_a_cell_file_as_an_editor_saves_it_reads_the_same(tmp_path):
    (tmp_path / "cell.yaml").write_bytes(
        b"\xef\xbb\xbfCAN:\r\n  Channel: can1\r\nlimits:\r\ncameras:\r\n  Main: {device: 0}\r\n"
    )
    assert CellConfig.read(str(tmp_path / "cell.yaml")) == CellConfig(
        can={"channel": "can1"}, cameras={"main": {"device": "0"}}
    )

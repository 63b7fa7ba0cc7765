"""`vla calibrate`: hand-eye calibration of the Piper's cameras, from a printed board."""

import sys
import time
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from piper_driver.cell import CellConfig
from vla_bringup import workspace
from vla_bringup.cli.commands.move import arm_graph
from vla_bringup.cli.graph_settings import robot_settings
from vla_bringup.graphs.hardware import REAL_PIPER, HardwareSubgraph
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.config.files import write_atomically
from vla_core.geometry import Pose
from vla_core.status import Code, Ended, Refused
from vla_description import piper
from vla_ros.remote_robot import ObservationClient

CAPTURE_DELAY_S = 0.5  # for the arm to settle, and for the cameras' latency


def calibrate(arguments: Namespace) -> int:
    refuse_unused(given_options(arguments), "writing the board", {OptionCondition.CALIBRATION: not arguments.board})
    workspace.require("piper")
    from piper_driver.cameras import calibration  # imports packages of that part

    if arguments.board:
        write_atomically(arguments.board, calibration.board_pdf())
        print(f"Print {arguments.board} at 100%: its squares must be {1000 * calibration.BOARD_SQUARE_M:g} mm.")
        return 0
    settings = robot_settings(arguments, robot=REAL_PIPER)
    hardware = HardwareSubgraph.resolve(settings)
    assert hardware
    hardware = _uncalibrated(hardware)
    if not (hardware.cell.cameras and arguments.result):
        raise Refused("Name a file with cameras as --cell, and one to write as --out.")
    on_hand = {name: camera.on_hand for name, camera in hardware.cell.cameras.items()}
    _confirm_start(any(on_hand.values()), postures=len(calibration.CALIBRATION_OFFSETS_RAD))
    views = []
    with arm_graph(settings, hardware, perceived=False) as (graph, move_to):
        observer = ObservationClient(graph.node, graph.supervisor.check)
        for joints in piper.HOME + calibration.CALIBRATION_OFFSETS_RAD:
            move_to(joints=joints.tolist())
            time.sleep(CAPTURE_DELAY_S)
            observation, _ = observer.view()
            assert observation.state
            tool_pose = Pose.from_matrix(piper.CHAIN.forward(observation.state.joint_positions[:6]))  # with no offset
            for name, camera in hardware.cell.cameras.items():
                views.append(calibration.detect_board(camera.spec(name), tool_pose, observation.frames[name]))
    poses, reprojection_error_px = calibration.solve_hand_eye([view for view in views if view], on_hand)
    _write_cell(arguments.result, hardware.cell, poses)
    print(f"The views agree to {reprojection_error_px:.2f} pixels. Use --cell {arguments.result} from now on.")
    return 0


def _uncalibrated(hardware: HardwareSubgraph) -> HardwareSubgraph:
    """Without the old poses. The emulator lays the board out, and has the desk's cameras if none are listed."""
    from piper_driver.emulator.cameras import desk_cameras
    from piper_driver.emulator.conditions import CALIBRATION_BOARD

    listed = hardware.cell.cameras or ({} if hardware.is_real else desk_cameras())
    cameras = {name: camera.model_copy(update={"pose": None}) for name, camera in listed.items()}
    return replace(hardware, cell=hardware.cell.model_copy(update={"cameras": cameras}), faults=(CALIBRATION_BOARD,))


def _confirm_start(has_wrist_camera: bool, postures: int) -> None:
    placement = "Lay the board flat, 30 cm in front of the base" if has_wrist_camera else "Fix the board to the hand"
    print(f"{placement}, and clear everything else away.")
    print(f"The arm will go home, and through {postures} postures round it. Start? [y/N]", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Ended("Nothing moved.", Code.CANCELED)


def _write_cell(path: Path, cell: CellConfig, camera_poses: Mapping[str, Pose]) -> None:
    document = cell.model_dump(mode="json", exclude_unset=True)
    for name, pose in camera_poses.items():
        document["cameras"][name]["pose"] = np.round([*pose.xyz, *pose.xyzw], 6).tolist()
    write_atomically(path, yaml.safe_dump(document, default_flow_style=None, sort_keys=False).encode())

"""`vla calibrate`."""

import sys
import time
from argparse import Namespace

import numpy as np
import yaml

from vla_bringup import workspace
from vla_bringup.cli.common import settings_of
from vla_bringup.cli.move import moving
from vla_bringup.graphs.hardware import REAL, Hardware
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.config.files import write_whole
from vla_core.status import Code, Ended, Refused
from vla_description import piper
from vla_ros.remote_robot import ObservationClient

SETTLING = 0.5  # s, for the arm and for a camera's delay


def calibrate(arguments: Namespace) -> int:
    refuse_unused(given_options(arguments), "writing the board", {OptionCondition.CALIBRATION: not arguments.board})
    workspace.require("piper")
    from piper_driver.cameras import calibration  # it needs that part

    if arguments.board:
        write_whole(arguments.board, calibration.board_pdf())
        print(f"Print {arguments.board} at 100%: its squares must be {1000 * calibration.SQUARE:g} mm.")
        return 0
    settings = settings_of(arguments, robot=REAL)
    hardware = Hardware.resolve(settings)
    if not (hardware and hardware.cell.cameras and arguments.result):
        raise Refused("Name a file with cameras as --cell, and one to write as --out.")
    cameras, views = hardware.cell.cameras, []
    on_hand = {name: camera.on_hand for name, camera in cameras.items()}
    board = "Lay the board flat, 30 cm in front of the base" if any(on_hand.values()) else "Fix the board to the hand"
    print(f"{board}, and clear everything else away.")
    print(f"The arm will go home, and through {len(calibration.TOUR)} postures round it. Start? [y/N]", flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Ended("Nothing moved.", Code.CANCELED)
    with moving(settings, hardware, looks=False) as (graph, move_to):
        eyes = ObservationClient(graph.node, graph.supervisor.check)
        for joints in piper.HOME + calibration.TOUR:
            move_to(joints=joints.tolist())
            time.sleep(SETTLING)
            seen, _ = eyes.view()
            assert seen.state
            for name, camera in cameras.items():
                views.append(calibration.view_of(camera.spec(name), seen.state.tool_pose, seen.frames[name]))
    poses, error = calibration.solve([view for view in views if view], on_hand)
    cell = hardware.cell.model_dump(mode="json", exclude_unset=True)
    for name, pose in poses.items():
        cell["cameras"][name]["pose"] = np.round([*pose.xyz, *pose.xyzw], 6).tolist()
    write_whole(arguments.result, yaml.safe_dump(cell, default_flow_style=None, sort_keys=False).encode())
    print(f"The views agree to {error:.2f} pixels. Use --cell {arguments.result} from now on.")
    return 0

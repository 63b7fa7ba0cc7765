"""The explorers' map, with no model: steps to see a house, a step's cost by floor area, and fusion against Open3D.

The last needs `--open3d PYTHON`, an interpreter that has it. Both fuse the same 640x480 depth frames into 0.1 m voxels,
without colour and out to the same range.
"""

import subprocess
import time
from argparse import ArgumentParser
from contextlib import closing, suppress
from tempfile import TemporaryDirectory

import numpy as np

from eqa_nodes.exploration import CoverageStrategy, Exploration
from eqa_nodes.inquiry import Inquiry, Shot
from eqa_nodes.mapping.floor_map import FloorMap
from eqa_nodes.reasoners.frontier import RandomWalkStrategy
from sim_bridges.house.site import House
from vla_core.cancellation import Cancellation
from vla_core.sites import SITE_CAMERA, Visit

LONGEST = 400  # steps
OPEN3D = """
import sys, time, numpy as np, open3d as o3d
data, fusing = np.load(sys.argv[1]), o3d.pipelines.integration
depths, poses, lens = data["depths"], data["poses"], data["lens"]
Image = o3d.geometry.Image
blank, pinhole = Image(np.zeros((480, 640, 3), np.uint8)), o3d.camera.PinholeCameraIntrinsic(640, 480, lens)
scalable = fusing.ScalableTSDFVolume(0.1, 0.2, fusing.TSDFVolumeColorType.NoColor)
grid = o3d.t.geometry.VoxelBlockGrid(("tsdf", "weight"), (o3d.core.float32,) * 2, (1, 1), 0.1, 8, 20000)
frames = [o3d.geometry.RGBDImage.create_from_color_and_depth(blank, Image(d), 1, 4.5, False) for d in depths]
def blocks(index):
    image, where = o3d.t.geometry.Image(o3d.core.Tensor.from_numpy(depths[index])), o3d.core.Tensor(poses[index])
    touched = grid.compute_unique_block_coordinates(image, o3d.core.Tensor(lens), where, 1.0, 4.5, 2.0)
    grid.integrate(touched, image, o3d.core.Tensor(lens), where, 1.0, 4.5, 2.0)
def volume(index):
    scalable.integrate(frames[index], pinhole, poses[index])
for name, fuse in ("ScalableTSDFVolume", volume), ("VoxelBlockGrid", blocks):
    took = []
    for index in range(len(depths)):
        began = time.perf_counter()
        fuse(index)
        took.append(time.perf_counter() - began)
    print(f"Open3D {o3d.__version__} {name}: {1000 * np.median(took):.2f} ms a frame")
"""


class Enough(Exception):
    pass


class Walker:
    def __init__(self, house, scene, enough):
        house.enter(Visit("house", scene))
        self.house, self.area, self.enough = house, house.area, enough
        self.shots, self.thinking, self._since = [], [], time.perf_counter()

    def look(self, goal):
        self.thinking.append(time.perf_counter() - self._since)
        if goal:
            self.house.walk(goal)
        frame = self.house.frame()
        self.shots.append(Shot("", frame.rgb, frame.depth, self.house.stand))
        if self.house.scores()["seen"] >= self.enough:
            raise Enough
        self._since = time.perf_counter()
        return self.shots[-1]


class Wander(CoverageStrategy):
    next_pose = RandomWalkStrategy.next_pose


def walked(house, scene, strategy, enough=0.9):
    walker = Walker(house, scene, enough)
    with suppress(Enough):
        Exploration(Inquiry("", (), None, Cancellation(), None, walker=walker, max_steps=LONGEST)).run(strategy)
    return walker


def fusion(shots, python):
    floor, took = FloorMap(shots[0].stand, SITE_CAMERA), []
    for shot in shots:
        began = time.perf_counter()
        floor.fuse(shot.stand, shot.depth)
        took.append(time.perf_counter() - began)
    print(f"Ours: {1000 * np.median(took):.2f} ms a frame", flush=True)
    with TemporaryDirectory() as folder:
        poses = [np.linalg.inv(shot.camera_pose.matrix) for shot in shots]
        np.savez(f"{folder}/frames", depths=[shot.depth for shot in shots], poses=poses, lens=SITE_CAMERA.intrinsics)
        if python:
            subprocess.run([python, "-I", "-c", OPEN3D, f"{folder}/frames.npz"], check=True)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--open3d", metavar="PYTHON")
    parser.add_argument("--houses", type=int, default=10)
    arguments = parser.parse_args()
    with closing(House()) as house:
        for name, strategy in (("Frontier", CoverageStrategy()), ("Random walk", Wander())):
            steps = [len(walked(house, f"0-{number}", strategy).shots) for number in range(arguments.houses)]
            print(f"{name}: {np.median(steps):g} steps to see 90%, at the median of {steps}", flush=True)
        for scene in ("0-0-3-2", "0-0-8-8"):
            walker = walked(house, scene, CoverageStrategy())
            cost = 1000 * np.array(walker.thinking[2:])
            print(f"{walker.area:.0f} m2: {np.median(cost):.1f} ms a step at the median, {cost.mean():.1f} on average")
        fusion(walked(house, "0-0", CoverageStrategy(), enough=2).shots, arguments.open3d)


if __name__ == "__main__":
    main()

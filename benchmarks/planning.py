"""One motion on 100-cubed value maps: our search against a plain SciPy rendering of the published planner.

Both get the same starts and goals in LIBERO's scenes, with something in the hand's way between them. The published
planner moves a point, and is handed its occupancy grid for nothing. Ours starts from the scene's shapes, and keeps
the whole hand clear.
"""

import time

import numpy as np
from scipy.ndimage import distance_transform_edt, gaussian_filter
from scipy.signal import savgol_filter

from sim_bridges.libero.robot import LiberoRobot
from vla_core.geometry import Bounds, vector3
from vla_core.shapes.signed_distance import Solids
from vla_core.suite import EpisodeSetup
from vla_voxposer.planning.body_points import hand_cloud
from vla_voxposer.planning.path_search import cheapest_path
from vla_voxposer.planning.poses import DOWNWARD, make_poses
from vla_voxposer.planning.transit import TRANSIT_SEARCHES
from vla_voxposer.planning.value_maps import ValueMaps
from vla_voxposer.warm_up import warm_up

SIDE, VOXEL, MOTIONS = 100, 0.01, 10
SCENES = (("libero_spatial", 4), ("libero_goal", 0), ("libero_10", 0), ("libero_10", 9))


def published(occupied, start, goal):
    def normalised(values):
        return (values - values.min()) / np.ptp(values)

    affordance, avoidance = np.zeros(occupied.shape), occupied.astype(float)
    affordance[tuple(goal)] = 1
    avoidance[tuple(slice(max(0, at - 15), at + 16) for at in goal)] = 0
    cost = normalised(
        2 * normalised(distance_transform_edt(1 - affordance)) + normalised(gaussian_filter(avoidance, 10))
    )
    path, offsets = [start], np.indices((5, 5, 5)).reshape(3, -1).T - 2
    offsets = offsets[offsets.any(axis=1)]
    for _ in range(300):
        near = np.clip(path[-1] + offsets, 0, SIDE - 1)
        values = cost[tuple(near.T)]
        if values.min() >= cost[tuple(path[-1])] + 0.001:
            break
        cost[tuple(path[-1])] += 1
        path.append(near[values.argmin()])
    window = min(20, len(path))
    return np.vstack([savgol_filter(np.array(path, float), window, min(3, window - 1), axis=0), goal])


def main():
    warm_up()
    robot, random, rows = LiberoRobot(), np.random.default_rng(0), []
    for suite, task in SCENES:
        robot.reset(EpisodeSetup(suite, task, 0, 7))
        objects, hand = robot.scene().objects, hand_cloud(robot.spec.gripper, 0.08)
        low, solids = robot.spec.chain.base.position + np.array([0.05, -0.5, -0.05]), Solids(objects)
        occupied = solids.distance(low + VOXEL * np.moveaxis(np.indices((SIDE,) * 3), 0, -1)) < VOXEL / 2
        ends = random.integers((20, 10, 8), (75, 90, 30), (4000, 2, 3))
        free = solids.clearance(hand, make_poses(low + VOXEL * ends, DOWNWARD)).min(axis=1) > 0.02
        straight = make_poses(low + VOXEL * np.linspace(ends[free, 0], ends[free, 1], 30, axis=1), DOWNWARD)
        for start, goal in ends[free][solids.along(hand, straight)[:, -1] <= 0][:MOTIONS]:
            began = time.process_time()
            theirs = low + VOXEL * published(occupied, start, goal)
            between = time.process_time()
            bounds, points = (
                Bounds(vector3(low), vector3(low + VOXEL * (SIDE - 0.5))),
                low + VOXEL * np.array([start, goal]),
            )
            maps = ValueMaps(bounds, *points, Solids(objects), hand, DOWNWARD[None], voxel=VOXEL)
            ours = cheapest_path(maps, TRANSIT_SEARCHES[0].avoidance_weight)
            times = between - began, time.process_time() - between
            clear = [
                p is not None and solids.clearance(hand, make_poses(p, DOWNWARD)).min() > 0 for p in (theirs, ours)
            ]
            rows.append((*times, *clear))
    theirs, ours, their_clear, our_clear = np.array(rows).T
    print(
        f"{len(rows)} motions. SciPy: mean {1e3 * theirs.mean():.0f} ms, {their_clear.sum():.0f} clear of everything."
    )
    print(f"Ours: mean {1e3 * ours.mean():.1f} ms, worst {1e3 * ours.max():.0f} ms, {our_clear.sum():.0f} clear.")
    print(f"{theirs.sum() / ours.sum():.1f} times faster.")


if __name__ == "__main__":
    main()

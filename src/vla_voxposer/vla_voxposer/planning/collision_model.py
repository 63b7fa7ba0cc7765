"""What an arm can do among some objects: which poses it reaches, and how it gets into and out of tight ones."""

from collections.abc import Iterable

import numpy as np

from vla_core.geometry import Array
from vla_core.kinematics.chain import pose_error
from vla_core.scene import SceneObject
from vla_core.shapes.signed_distance import Solids
from vla_core.spec import RobotSpec
from vla_voxposer.planning.poses import TURNS, UP, about, bearing, shifted, unit

THINNEST = 0.006  # m; a thinner board could slip between two points of a cloud
STEP = 0.006  # m between checks along a straight line
STANDOFF = 0.042  # m of straight line, at least
OPEN = 0.018  # m of clearance at which a tight spot has been left
LONGEST = 0.09  # m that a way out goes on for, past its least length, to get there
SIDES = about("z", TURNS[::3])[:, :, 0]
SLANTS = np.vstack([UP, *(np.cos(slant) * UP + np.sin(slant) * SIDES for slant in np.radians([15, 35, 60, 88]))])


class PlanningScene:
    def __init__(self, spec: RobotSpec, objects: Iterable[SceneObject]) -> None:
        self.spec, self.objects = spec, tuple(objects)
        self.solids = Solids(self.objects, THINNEST)
        self._links = [ball.link for ball in spec.balls]
        self._centres = np.array([(*ball.centre, 1) for ball in spec.balls]).reshape(-1, 4)
        self.radii = np.array([ball.radius for ball in spec.balls])

    def arm_points(self, joints: Array) -> Array:
        frames = self.spec.chain.link_frames(joints)[..., self._links, :3, :]
        return np.asarray(np.einsum("...bij,bj->...bi", frames, self._centres))

    def arm_clearance(self, joints: Array) -> Array:
        return np.asarray((self.solids.distance(self.arm_points(joints)) - self.radii).min(axis=-1, initial=0.04))

    def attains(self, joints: Array, poses: Array) -> np.ndarray:
        chain = self.spec.chain
        offset, turn = pose_error(chain.forward(joints), poses)
        close = (np.linalg.norm(offset, axis=-1) < 1e-3) & (np.linalg.norm(turn, axis=-1) < 0.015)
        return np.asarray(close & self.spec.workspace.contains(poses[..., :3, 3]))

    def reach(self, poses: Array, joints: Array) -> tuple[Array, np.ndarray]:
        """Joint angles for poses (n, 4, 4), and whether they attain them with the arm clear.

        The search starts from `joints` swung towards each pose, with the wrist's rolls centred: that is the
        arm's natural posture, and the one furthest from its limits.
        """
        chain = self.spec.chain
        natural = joints.copy()
        natural[[-3, -1]] = ((chain.lower + chain.upper) / 2)[[-3, -1]]
        seeds = np.tile(natural, (len(poses), 1))
        swing = bearing(self.spec, poses[:, :3, 3]) - bearing(self.spec, chain.forward(natural)[:3, 3])
        seeds[:, 0] += (swing + np.pi) % (2 * np.pi) - np.pi
        solved = chain.inverse(poses, seeds)
        if not (reached := self.attains(solved, poses)).all():
            solved[~reached] = chain.inverse(poses[~reached], joints)
            reached = self.attains(solved, poses)
        return solved, reached & (self.arm_clearance(solved) > 0)

    def trace(self, poses: Array, joints: Array) -> tuple[Array, int]:
        """The joint angles along a path that starts near `joints`, and for how many poses the arm can keep to it."""
        solved = np.empty((len(poses), len(joints)))
        for index, pose in enumerate(poses):
            solved[index] = self.spec.chain.inverse(pose, solved[index - 1] if index else joints, iterations=12)
        smooth = np.abs(np.diff(solved, axis=0, prepend=joints[None])).max(axis=1) < 0.9
        works = self.attains(solved, poses) & smooth & (self.arm_clearance(solved) > -0.005)
        return solved, len(poses) if works.all() else int(works.argmin())

    def effort(self, start: Array, joints: Array) -> float:
        """The cost of a posture: its way from `start`, and how near it is to a limit, full stretch or an obstacle."""
        chain = self.spec.chain
        pose = chain.forward(joints)
        further = shifted(pose, 0.03 * unit(pose[:3, 3] - chain.link_frames(joints)[1, :3, 3]))
        shortfall = np.linalg.norm(
            chain.forward(chain.inverse(further, joints, 6, turn_weight=0.5))[:3, 3] - further[:3, 3]
        )
        strain = np.maximum(0, 1 - np.minimum(joints - chain.lower, chain.upper - joints) / 0.25) ** 2
        cramped = max(0.0, 1 - float(self.arm_clearance(joints)) / 0.025)
        return float(0.08 * np.abs(joints - start)[1:].max() + 0.8 * strain.sum() + 25 * shortfall + 0.3 * cramped)

    def way_out(
        self,
        body: Array,
        pose: Array,
        joints: Array,
        preferred: Array,
        lengths: Array | float = STANDOFF,
        gap: float = 0.001,
    ) -> Array | None:
        """Poses on a free straight line from a tight pose to open space, as near the preferred direction as will do.

        `lengths` is the least length: one, or one for each of `directions(preferred)`.
        """
        ways = directions(preferred)
        least = np.broadcast_to(lengths, len(ways))
        start = float(self.solids.clearance(body, pose, -0.02, OPEN))
        floor = min(gap, start - 5e-4)
        costs, lines = self._lines(body, pose, joints, ways[:1], least[:1], start, floor)
        if not lines or costs[0] > 0.45:
            more_costs, more = self._lines(body, pose, joints, ways[1:], least[1:], start, floor)
            costs, lines = np.append(costs, more_costs), lines + more
        if not lines:
            return None
        ends = unit(np.array([line[-1, :3, 3] for line in lines]) - pose[:3, 3])
        return lines[int((costs + 0.35 * np.arccos(np.clip(ends @ ways[0], -1, 1))).round(6).argmin())]

    def _lines(
        self, body: Array, pose: Array, joints: Array, ways: Array, least: Array, start: float, floor: float
    ) -> tuple[Array, list[Array]]:
        """Those that are free and in reach for at least their length, each up to its roomiest spot, and how tight."""
        stops = least[:, None] + np.linspace(0, LONGEST, 4)
        ends = shifted(pose, ways[:, None] * stops[..., None])
        coarse = shifted(pose, ways[:, None] * (least[:, None] * (0.15, 0.4, 0.7, 1))[..., None])
        hopeful = self.solids.along(body, coarse, floor, floor + 1e-4)[:, -1] > floor
        solved = self.spec.chain.inverse(ends[hopeful], joints, iterations=12)
        works = self.attains(solved, ends[hopeful]) & (self.arm_clearance(solved) > -0.005)
        reached = np.cumprod(works & (np.abs(solved - joints).max(axis=-1) < 1.2), axis=1).sum(axis=1)
        costs, lines = [], []
        for way, stop, count in zip(ways[hopeful], stops[hopeful], reached, strict=True):
            if not count:
                continue
            first = int(np.ceil(stop[0] / STEP))
            line = shifted(
                pose, way * (stop[0] / first * np.arange(1, first * stop[count - 1] / stop[0] + 1e-6))[:, None]
            )
            room = self.solids.along(body, line[:first], floor, OPEN)
            if floor < room[-1] < OPEN and len(line) > first:
                room = np.append(room, self.solids.along(body, line[first:], floor, OPEN))
            if room[first - 1] > floor:
                room = room[: first + int(room[first - 1 :].round(4).argmax())]
                # Room that shrinks on the way is a near miss; room that only grows is as good as can be.
                pinch = min(room[-1], (room + max(0, 0.008 - start) * (room >= start)).min())
                costs.append(max(0.0, 1 - pinch / 0.007) + 0.5 * (1 - room[-1] / OPEN))
                lines.append(line[: len(room)])
        return np.array(costs), lines


def directions(preferred: Array) -> Array:
    return np.vstack([unit(preferred), SLANTS])

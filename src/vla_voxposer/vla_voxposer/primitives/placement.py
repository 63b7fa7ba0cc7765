"""Where to let go: the object is stood, in the mind, all over its place, and the hand must fit round it there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Pose, vector3
from vla_core.language.spatial_relations import PlacementRegion, is_container
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids
from vla_voxposer.planning.body_points import object_cloud
from vla_voxposer.planning.collision_model import STANDOFF, PlanningScene, directions
from vla_voxposer.planning.poses import DOWNWARD, TURNS, UP, about, bearing, moved, posed, shifted, turn_between, unit

OUTWARD_TILTS = np.radians(np.arange(0, 91, 15))
DIPS = np.radians([18, 32])
GAPS = (0.005, 0.002)  # m left round the hand and the load: ample, or else just enough
BRUSH = 0.0015  # as a gap, it lets the load scrape by on its way in: for one that is in the hand and has no other way
RISE = 0.005  # m between the heights that are tried
MAX_FALL = {True: 0.1, False: 0.008}  # m, into a container or onto anything else
SLOPE = np.cos(np.radians(15))
SPOTS, SPOTS_KEPT = 48, 8
ORIENTATIONS_TRIED, COMPARED = 26, 3
GOOD = 0.7  # the cost under which no other orientation is worth a look


@dataclass(frozen=True, eq=False)
class Release:
    pose: Array
    joints: Array
    way_in: Array  # poses from here back to where the entry starts
    cost: float


class PlacementSampler:
    def __init__(
        self,
        space: PlanningScene,
        item: SceneObject,
        upright: Array,
        place: PlacementRegion,
        later: Sequence[SceneObject] = (),
    ) -> None:
        """`space` is without the item, `upright` is its rotation when it stands, and `later` come to the same place."""
        self._space, self._item, self._place, self._upright = space, item, place, upright
        self._cloud, self._standing = object_cloud(item.shapes), replace(item, pose=Pose.of((0, 0, 0), upright))
        size = self._standing.bounds.size
        self._tall, self._sloping = size[2] > 1.2 * size[:2].min(), place.normal[2] < SLOPE
        # Under a shelf, or in a drawer that is to shut, it is laid down; but not a mug, which would spill.
        room = place.depth + 0.03 if place.support.joint and place.inside else place.headroom - 0.02
        self._too_tall = size[2] > max(room, size[:2].min()) and not is_container(self._standing)
        self.aim, reserved = _share(space, place, self._standing, later)
        self._reserved, self._support = Solids(reserved), Solids([place.support])
        self._spots = _spots(place.cells, self.aim)
        self._rests: dict[tuple[bytes, float], tuple[Array, Array]] = {}

    def releases(self, in_hand: Array, hand: Array, joints: Array, gap: float = GAPS[0]) -> Iterator[Release]:
        """About the best first. `in_hand` is the object's pose in the tool frame, and `joints` hold it now."""
        space, to_tool = self._space, np.linalg.inv(in_hand)
        held = space.spec.chain.forward(joints)[:3, :3] @ in_hand[:3, :3]
        body = np.vstack([moved(in_hand, self._cloud), hand])
        for rotations, tipped in self._orientations(held, in_hand[:3, :3]):
            tools = self._stood(rotations, self.aim[None])[:, 0] @ to_tool
            costs = (
                1.5 * tipped + 0.12 * turn_between(rotations, held) + 0.2 * np.arccos(np.clip(-tools[:, 2, 2], -1, 1))
            )
            costs += 0.6 * np.maximum(
                0, -np.sum(tools[:, :2, 2] * unit(self.aim - space.spec.chain.base.xyz)[:2], axis=1) - 0.3
            )
            hopeful = np.flatnonzero(tools[:, 2, 2] < 0.2)
            hopeful = hopeful[self._may_work(tools[hopeful], in_hand, joints, gap)]
            found: list[Release] = []
            tries = 0  # since the first of those was found
            ranked = hopeful[np.argsort(costs[hopeful].round(6), kind="stable")][: 3 * ORIENTATIONS_TRIED]
            for index in islice((i for i in ranked if len(self.rests(rotations[i], gap)[0])), ORIENTATIONS_TRIED):
                if release := self._release(rotations[index], to_tool, body, hand, joints, gap):
                    found.append(replace(release, cost=release.cost + costs[index]))
                    found.sort(key=lambda option: round(option.cost, 6))
                tries += bool(found)
                if found and (found[0].cost - costs[index] < GOOD or tries > COMPARED):
                    yield found.pop(0)
                    tries = 0
            yield from found

    def admits(self, in_hand: Array, hand: Array) -> bool:
        """Whether the hand has room round the object in any of its likeliest poses under a shelf or a roof."""
        if not self._place.covered:
            return True
        tools = self._likeliest @ np.linalg.inv(in_hand)
        return bool((self._space.solids.along(hand, tools[:, None], GAPS[1] / 2, GAPS[1]) > GAPS[1] / 2).any())

    @cached_property
    def _likeliest(self) -> Array:
        tiers = islice(self._orientations(self._upright, np.eye(3)), 1 + self._too_tall)
        rotations = np.concatenate([rotations for rotations, _ in tiers])
        return np.concatenate([self.rests(rotation, GAPS[1])[0][::2] for rotation in rotations])

    def rests(self, rotation: Array, gap: float) -> tuple[Array, Array]:
        """The best poses in which the object stands free at its place with this rotation, and their costs."""
        key = ((rotation.round(3) + 0.0).tobytes(), gap)
        if key not in self._rests:
            self._rests[key] = self._find_rests(rotation, gap)
        return self._rests[key]

    def _orientations(self, held: Array, in_hand: Array) -> Iterator[tuple[Array, Array]]:
        """Rotations of the object and how far each is tipped: first as it stands, then as the hand finds easier."""
        place = self._place
        turns = about("z", TURNS + place.support.heading - self._standing.heading)
        if self._sloping:  # where a tall thing would topple, it lies with its foot downhill
            axis = unit(np.cross(UP, place.normal))
            lean = np.arccos(place.normal[2]) - (np.pi / 2 if self._tall else 0.0)
            yield Rotation.from_rotvec(lean * axis).as_matrix() @ turns @ self._upright, 0 * TURNS
            return
        rotations = [turns @ self._upright, turns[::2] @ held]
        if place.inside:  # a load may be tipped into a container, as a pen must be
            outward = about("z", float(bearing(self._space.spec, self.aim))) @ about("y", -OUTWARD_TILTS) @ DOWNWARD
            rotations.append((outward[:, None] @ about("z", TURNS)).reshape(-1, 3, 3) @ in_hand)
            # A bowl passes under the handles above its drawer with its far side dipped.
            sides = about("z", place.support.heading + TURNS[::6])[:, None]
            dips = (sides @ about("y", DIPS) @ np.swapaxes(sides, -1, -2)).reshape(-1, 3, 3)
            nearest = rotations[0][np.argsort(turn_between(rotations[0], held).round(6), kind="stable")[:9:4]]
            rotations.append((dips[:, None] @ nearest).reshape(-1, 3, 3))
        if self._too_tall:
            sides = about("z", self._standing.heading + TURNS[::6])
            laid = sides @ about("y", np.pi / 2) @ np.swapaxes(sides, 1, 2) @ self._upright
            yield (turns[::2, None] @ laid).reshape(-1, 3, 3), np.zeros(2 * len(TURNS))
        yield rotations[0], 0 * TURNS + 0.6 * self._too_tall
        others = np.concatenate(rotations[1:])
        tipped = np.arccos(np.clip(others[:, 2] @ self._upright[2], -1, 1))
        allowed = (tipped > 0.02) & (tipped < (np.pi if place.inside else 0.15 if self._tall else 0.5))
        yield others[allowed], tipped[allowed] + 0.6 * self._too_tall

    def _may_work(self, tools: Array, in_hand: Array, joints: Array, gap: float) -> np.ndarray:
        """Roughly, for tool poses at the aim: whether the load passes a container's mouth, and the arm gets near."""
        space, place = self._space, self._place
        works: np.ndarray = np.ones(len(tools), bool)
        lifts: Array = np.full(len(tools), 0.03)
        nearer = unit(space.spec.chain.base.xyz - self.aim) * (0.03, 0.03, 0)
        if place.inside and not place.covered:
            lifts = self._highest(np.ptp(moved(tools @ in_hand, self._cloud[::8])[..., 2], axis=1))
            works = (
                self._support.clearance(self._cloud, shifted(tools, lifts[:, None] * UP) @ in_hand, gap, 2 * gap) > gap
            )
            works |= tools[:, 2, :3] @ in_hand[:3, :3] @ self._upright[2] > 0.999
        if works.any():
            above = shifted(tools, nearer + lifts[:, None] * UP)[works]
            works[works] = space.attains(space.reach(above, joints)[0], above)
        return works

    def _highest(self, heights: Array) -> Array:
        """In a container a load may come to lie on others, so long as it is well inside. A bowl nests in a bowl."""
        place = self._place
        depth = place.depth
        if place.inside and not place.covered:
            return np.asarray(depth - np.minimum(heights, depth) / 3)
        return np.asarray(0 * heights + 0.02 + 0.3 * min(depth, 0.04))

    def _stood(self, rotations: Array, spots: Array) -> Array:
        """Poses (rotations, spots, 4, 4) in which the object just touches the place's floor."""
        turned, normal = self._cloud @ np.swapaxes(rotations, 1, 2), self._place.normal if self._sloping else UP
        upright = rotations[:, 2] @ self._upright[2] > 0.85
        foot = rotations @ self._upright.T @ self._standing.foot
        middle = (turned.min(axis=1) + turned.max(axis=1)) / 2
        anchors = np.where(upright[:, None] & (not self._place.inside), foot, middle)
        anchors += ((turned @ normal).min(axis=1) - anchors @ normal)[:, None] * normal
        return posed(spots - anchors[:, None], rotations[:, None])

    def _find_rests(self, rotation: Array, gap: float) -> tuple[Array, Array]:
        place, solids = self._place, self._space.solids
        poses = self._stood(rotation[None], self._spots)[0]
        highest = float(self._highest(np.ptp(self._cloud @ rotation[2])))
        rises: Array = np.full(len(poses), np.inf)
        waiting: np.ndarray = np.arange(len(poses))
        for rise in np.arange(gap + 0.001, max(highest, 0.004) + gap + 0.003, RISE):
            free = solids.clearance(self._cloud, shifted(poses[waiting], rise * UP), gap, gap + 1e-4) > gap
            rises[waiting[free]], waiting = rise, waiting[~free]
            if np.isfinite(rises[: SPOTS // 2]).sum() >= SPOTS_KEPT:
                break
        poses, spots, rises = (values[np.isfinite(rises)] for values in (poses, self._spots, rises))
        poses = shifted(poses, rises[:, None] * UP)
        costs = (3 if place.inside else 12) * np.linalg.norm((spots - self.aim)[:, :2], axis=1) + 6 * rises
        if not place.inside:  # what holds it up must be the place, not a neighbour
            resting = self._support.clearance(self._cloud, poses) < gap + 2 * RISE
            poses, costs = poses[resting], costs[resting]
        sideways = solids.clearance(self._cloud, shifted(poses, 0.012 * UP), 0.0, 0.012)
        costs += 0.4 * (1 - sideways / 0.012) + 1.0 * (self._reserved.clearance(self._cloud, poses) <= 0)
        best = np.argsort(costs.round(6), kind="stable")
        best = np.concatenate([best[: SPOTS_KEPT // 2], best[SPOTS_KEPT // 2 :: max(1, len(best) // SPOTS_KEPT)]])
        return poses[best], costs[best]

    def _release(
        self, rotation: Array, to_tool: Array, body: Array, hand: Array, joints: Array, gap: float
    ) -> Release | None:
        """Where the hand has no room at the bottom, it lets go from as low as can be."""
        space, place, (rests, costs) = self._space, self._place, self.rests(rotation, gap)
        falls = np.arange(0, MAX_FALL[place.inside and not place.covered] + 1e-4, 2 * RISE)
        tools = shifted((rests @ to_tool)[:, None], falls[:, None] * UP)
        room = space.solids.clearance(hand, tools, gap / 2, 0.012)
        unblocked = (
            space.solids.along(self._cloud, shifted(rests[:, None], falls[:, None] * UP), gap / 2, gap) > gap / 2
        )
        totals = costs[:, None] + 5 * falls + 0.4 * (1 - room / 0.012)
        totals[(room <= gap / 2) | ~unblocked] = np.inf
        options = np.argsort(totals.ravel().round(6), kind="stable")[: np.isfinite(totals).sum()]
        if not len(options):
            return None
        options = np.concatenate([options[:4], options[4 :: max(1, len(options) // 6)]])
        poses = tools.reshape(-1, 4, 4)[options]
        solved, reached = space.reach(poses, joints)
        for pose, solution, cost in list(
            zip(poses[reached], solved[reached], totals.ravel()[options][reached], strict=True)
        )[:2]:
            preferred = UP if not place.covered else unit(-pose[:3, 2] * (1, 1, 0)) + 0.03 * UP
            preferred = place.normal if self._sloping else preferred
            lengths = self._entry_lengths(moved(pose, body[: len(self._cloud)]), directions(preferred))
            way = space.way_out(body, pose, solution, preferred, lengths, gap / 2 if gap > BRUSH else -2 * gap)
            if way is not None:
                slant = 0.0 if place.covered else 0.3 * (1 - unit(way[-1, :3, 3] - pose[:3, 3]) @ unit(preferred))
                tight = 0.3 * (1 - space.solids.along(body, way[1:], 0.0, 0.008).min() / 0.008)
                return Release(pose, solution, way, float(cost + slant + tight + space.effort(joints, solution)))
        return None

    def _entry_lengths(self, load: Array, ways: Array) -> Array:
        """How far the load must go in each direction to be out of the box round its container."""
        support = self._place.support
        if support.is_furniture or self._sloping:
            return np.full(len(ways), STANDOFF)
        frame = about("z", support.heading)
        outline, load, ways = support.outline @ frame, load @ frame, ways @ frame
        to_go = np.where(ways > 0, outline.max(axis=0) - load.min(axis=0), load.max(axis=0) - outline.min(axis=0))
        return np.asarray(np.clip(((to_go + 0.01) / np.maximum(np.abs(ways), 1e-6)).min(axis=1), STANDOFF, 0.25))


def _share(
    space: PlanningScene, place: PlacementRegion, item: SceneObject, later: Sequence[SceneObject]
) -> tuple[Array, list[SceneObject]]:
    """The aim, moved to the far side if others are to follow, and the room to leave for them."""
    if not later:
        return place.aim, []
    frame = about("z", place.support.heading).T[:2]
    extents = np.ptp(place.cells @ frame.T, axis=0)
    outward = unit((place.aim - space.spec.chain.base.xyz) * (1, 1, 0))
    side = frame[np.argmax(extents + 0.02 * np.abs(frame @ outward))]
    side = side * np.sign(side @ outward + 1e-9)
    own, theirs = (each.bounds.size[:2].min() / 2 + 0.006 for each in (item, later[0]))
    offset = min(theirs, max(0.0, extents.max() / 2 - (own - 0.012 if place.inside else 0.02)))
    column = Shape("cylinder", Pose(), (theirs - 0.006, theirs - 0.006, 0.2))
    return place.aim + offset * side, [SceneObject("", "", False, Pose(vector3(place.aim - own * side)), (column,))]


def _spots(cells: Array, aim: Array) -> Array:
    """The aim and all that is near it, then ever fewer further off."""
    away = np.linalg.norm((cells - aim)[:, :2], axis=1)
    order = np.argsort(away.round(6), kind="stable")
    chosen = cells[order[np.unique(np.geomspace(1, len(order), SPOTS + 12).astype(int)) - 1]]
    on_the_aim = np.append(aim[:2], chosen[0, 2])
    return np.vstack([on_the_aim, chosen]) if away.min() < 0.02 else chosen

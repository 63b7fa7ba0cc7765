"""Registration: the pose at which a track's remembered shapes best explain new points.

Gauss-Newton steps on the points' signed distances refine many starting poses at once. The results are ranked by their
residuals, and by how much of the object they would put where a camera sees nothing.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from vla_core.geometry import Array, Bounds, Pose
from vla_core.shapes.signed_distance import Solids
from vla_perception.segmentation.depth_views import in_free_space
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.tracking.foreground import Foreground
from vla_perception.tracking.tracks import ObjectTrack, evenly_sampled, inlier_distances
from vla_perception.tracking.visibility import is_over_bare_table

VERTICAL = np.array([0.0, 0.0, 1.0])
SIGHT_PROBE_M = 0.015  # from a point towards its camera, where there must be no object
START_YAWS = Rotation.from_rotvec(np.outer(np.arange(0, 360, 45), VERTICAL), degrees=True).as_matrix()
START_ROLLS_RAD = np.radians(np.arange(0, 360, 90))  # about the object's longest axis


@dataclass(frozen=True)
class SolverSettings:
    """The Gauss-Newton solver. A weight of 1 is that of one point."""

    max_points: int = 120
    robust_scales_m: tuple[float, ...] = (0.02, 0.02, 0.015, 0.01, 0.01, 0.007, 0.005, 0.005, 0.004, 0.004)  # by step
    damping: float = 1.0
    upright_weight: float = 1e6  # against tilting, for a start that is to stay upright
    resting_weight: float = 40.0  # that pulls the lowest point down to the support, from within this gap:
    resting_scale_m: float = 0.01
    falling_weight: float = 2.0  # the same for an object that may still be in the air
    penetration_weight: float = 60.0  # that pushes it out of the support


@dataclass(frozen=True)
class PoseCosts:
    """The cost of a pose has no unit. A point's residual costs from 0, on the surface, to 1 for an outlier."""

    free_space: float = 1.5  # if all of the object were where a camera sees nothing
    tilted: float = 0.04  # for a start that is not upright
    per_m_moved: float = 0.5  # from the expected pose, on average over the object's points
    per_m_over_support: float = 2.0
    per_m_from_pads: float = 6.0  # of a load's surface
    per_m_slipped: float = 2.0  # more, for a load that has moved in the hand
    max_charged_m: float = 0.05  # of each distance


SOLVER_SETTINGS = SolverSettings()
POSE_COSTS = PoseCosts()


@dataclass(frozen=True)
class Registration:
    """A pose of the object, and how well it agrees with the images."""

    pose: Pose
    cost: float
    inlier_share: float  # of the new points
    free_share: float  # of the object's remembered points, that would be in free space


class ShapeRegistration:
    """Of one track to one cluster.

    `support_z` is the height that it rests at, if it does. `pads` are the two points where a load is gripped.
    """

    def __init__(
        self,
        track: ObjectTrack,
        cluster: PointCloud,
        foreground: Foreground,
        support_z: float | None,
        pads: Array | None = None,
    ) -> None:
        self._expected = track.item.pose
        self._track = track
        self._foreground = foreground
        self._pads = pads
        self._support_z = support_z
        self._measured = evenly_sampled(cluster, SOLVER_SETTINGS.max_points)
        self._sight_probes = self._measured.points + SIGHT_PROBE_M * foreground.towards_cameras(self._measured)
        self._solids = Solids([replace(track.item, pose=Pose())])
        self._outline = self._expected.local(track.item.outline)
        self._centre = Bounds.around(self._outline).centre
        self._surface = self._expected.local(evenly_sampled(track.cloud, SOLVER_SETTINGS.max_points).points)
        self._remembered = KDTree(self._expected.local(track.cloud.points))

    def as_expected(self) -> Registration:
        return self._best(self._expected.matrix[None], np.array([True]))

    def near_expected(self) -> Registration:
        """Refined from the expected pose, as it is and stood upright."""
        starts = np.array([self._expected.matrix, self._expected.matrix])
        upright = np.array([False, self._support_z is not None])
        if upright[1]:
            starts[1, :3, :3] = self._upright_rotation()
            starts[1, :3, 3] = self._expected.apply(self._centre) - starts[1, :3, :3] @ self._centre
        return self._best(self._refined(starts, upright), upright)

    def anywhere(self) -> Registration:
        """Refined from poses on the cluster: upright at several headings, lying along it, and leaning."""
        standing = self._standing_starts()
        starts = np.concatenate([standing, self._lying_starts(), self._leaning_starts()])
        upright = np.arange(len(starts)) < len(standing)
        return self._best(self._refined(starts, upright), upright)

    # Starting poses

    def _upright_rotation(self) -> Array:
        correction, _ = Rotation.align_vectors([VERTICAL], [self._expected.rotation @ self._track.up])
        return np.asarray(correction.as_matrix() @ self._expected.rotation)

    def _standing_starts(self) -> Array:
        """With their tops at the cluster's, which is the part that shows in a container."""
        rotations = START_YAWS @ self._upright_rotation()
        return np.array([self._on_cluster(rotation, VERTICAL) for rotation in rotations])

    def _lying_starts(self) -> Array:
        """With the longest axis along the cluster's, and one end at an end of the cluster."""
        own_axes = np.eye(3)[np.argsort(-np.ptp(self._outline, axis=0))]
        points = self._measured.points
        along = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][0]
        starts = []
        for sign, roll in product((1, -1), START_ROLLS_RAD):
            aligned, _ = Rotation.align_vectors([sign * along, VERTICAL], own_axes[[0, 2]], weights=[1e3, 1])
            rotation = (Rotation.from_rotvec(roll * along) * aligned).as_matrix()
            starts += [self._on_cluster(rotation, along), self._on_cluster(rotation, -along)]
        return np.array(starts)

    def _leaning_starts(self) -> Array:
        """Tilted as expected, at several headings, with the highest point at the cluster's, as a pen in a holder."""
        points = self._measured.points
        highest = self._outline[self._expected.apply(self._outline)[:, 2].argmax()]
        rotations = START_YAWS @ self._expected.rotation
        return np.array([Pose.of(points[points[:, 2].argmax()] - each @ highest, each).matrix for each in rotations])

    def _on_cluster(self, rotation: Array, flush_towards: Array) -> Array:
        """Centred on the cluster, and then moved until both reach equally far in one direction."""
        points = self._measured.points
        position = Bounds.around(points).centre - rotation @ self._centre
        outline = self._outline @ rotation.T + position
        position += flush_towards * ((points @ flush_towards).max() - (outline @ flush_towards).max())
        return Pose.of(position, rotation).matrix

    # Refinement and ranking, of poses (n, 4, 4)

    def _refined(self, starts: Array, upright: np.ndarray) -> Array:
        """A step is a translation, and a rotation vector about the object's centre."""
        settings = SOLVER_SETTINGS
        radius = np.linalg.norm(self._outline - self._centre, axis=1).max()
        damping = np.tile(settings.damping * np.repeat([1.0, radius**2], 3), (len(starts), 1))
        damping[upright, 3:5] = settings.upright_weight
        poses = starts.copy()
        for scale in settings.robust_scales_m:
            rotations = poses[:, :3, :3]
            centres = _transformed(poses, self._centre[None])
            contacts, normals, residuals, weights = self._constraints(poses, scale)
            jacobians = np.concatenate([normals, np.cross(contacts - centres, normals)], axis=-1)
            weighted = np.swapaxes(jacobians * weights[..., None], 1, 2)
            hessians = weighted @ jacobians + damping[:, None] * np.eye(6)
            steps = np.linalg.solve(hessians, weighted @ residuals[..., None])[..., 0]
            poses[:, :3, :3] = Rotation.from_rotvec(steps[:, 3:]).as_matrix() @ rotations
            poses[:, :3, 3] = centres[:, 0] + steps[:, :3] - poses[:, :3, :3] @ self._centre
        return poses

    def _constraints(self, poses: Array, scale: float) -> tuple[Array, Array, Array, Array]:
        """For each pose: points, normals, how far the surface should move along each normal, and weights."""
        local = _local(poses, self._measured.points)
        residuals = self._solids.distance(local)
        normals = self._solids.normal(local) @ np.swapaxes(poses[:, :3, :3], 1, 2)
        contacts = np.broadcast_to(self._measured.points, local.shape)
        weights = 1 / (1 + (residuals / scale) ** 2)
        if self._support_z is None:
            return contacts, normals, residuals, weights
        # The support bears under the centre, so that it lifts or lowers the object without turning it.
        under_centre = _transformed(poses, self._centre[None])
        gaps = self._gaps(poses)[:, None]
        settings = SOLVER_SETTINGS
        pull = settings.falling_weight if self._track.is_falling else settings.resting_weight
        resting_weights = pull / (1 + (gaps / settings.resting_scale_m) ** 2) ** 2
        return (
            np.hstack([contacts, under_centre]),
            np.hstack([normals, np.broadcast_to(VERTICAL, under_centre.shape)]),
            np.hstack([residuals, -gaps]),
            np.hstack([weights, np.where(gaps < 0, settings.penetration_weight, resting_weights)]),
        )

    def _best(self, poses: Array, upright: np.ndarray) -> Registration:
        weights = POSE_COSTS
        local = _local(poses, self._measured.points)
        tolerances = inlier_distances(self._measured)
        to_remembered, _ = self._remembered.query(local, distance_upper_bound=tolerances.max())
        residuals = np.minimum(np.abs(self._solids.distance(local)), to_remembered) / tolerances
        # A point that the object itself would hide from its camera is not explained by it.
        residuals = np.maximum(residuals, -self._solids.distance(_local(poses, self._sight_probes)) / tolerances)
        surfaces = _transformed(poses, self._surface)
        noise = float(np.median(self._measured.sigmas))
        is_free = in_free_space(self._foreground.views, surfaces.reshape(-1, 3), noise)
        if self._track.is_flat:
            is_free |= is_over_bare_table(self._track, surfaces.reshape(-1, 3), self._foreground)
        free_shares = is_free.reshape(len(poses), -1).mean(axis=1)
        moved = np.linalg.norm(surfaces - self._expected.apply(self._surface), axis=-1).mean(axis=1)
        costs = np.minimum(residuals**2, 1).mean(axis=1)
        costs += weights.free_space * free_shares
        costs += np.where(upright, 0.0, weights.tilted)
        costs += weights.per_m_moved * np.minimum(moved, weights.max_charged_m)
        if self._support_z is not None:
            costs += weights.per_m_over_support * np.minimum(np.abs(self._gaps(poses)), weights.max_charged_m)
        if self._pads is not None:
            pad_gaps = np.abs(self._solids.distance(_local(poses, self._pads))).max(axis=1)
            costs += weights.per_m_from_pads * np.minimum(pad_gaps, weights.max_charged_m)
            costs += weights.per_m_slipped * np.minimum(moved, weights.max_charged_m)
        best = costs.argmin()
        inlier_share = float((residuals[best] < 1).mean())
        return Registration(Pose.from_matrix(poses[best]), float(costs[best]), inlier_share, float(free_shares[best]))

    def _gaps(self, poses: Array) -> Array:
        return np.asarray(_transformed(poses, self._outline)[..., 2].min(axis=1) - self._support_z)


def _local(poses: Array, points: Array) -> Array:
    """Points (m, 3) in the frame of each of the poses: (n, m, 3)."""
    return np.asarray((points - poses[:, None, :3, 3]) @ poses[:, :3, :3])


def _transformed(poses: Array, points: Array) -> Array:
    """Points (m, 3) under each of the poses: (n, m, 3)."""
    return np.asarray(points @ np.swapaxes(poses[:, :3, :3], 1, 2) + poses[:, None, :3, 3])

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vla_core.geometry import Pose
from vla_core.kinematics.chain import Chain, Joint, pose_error
from vla_core.scene import SceneObject, Shape
from vla_core.shapes.signed_distance import Solids


def random_pose(random, spread=1.0):
    return Pose.of(random.uniform(-spread, spread, 3), Rotation.from_rotvec(random.normal(size=3)).as_matrix())


@pytest.mark.parametrize("seed", range(20))
def test_poses_compose_and_invert(seed):
    random = np.random.default_rng(seed)
    a, b, points = random_pose(random), random_pose(random), random.normal(size=(5, 3))
    np.testing.assert_allclose((a @ b).apply(points), a.apply(b.apply(points)), atol=1e-12)
    np.testing.assert_allclose(a.inverse().apply(points), a.local(points), atol=1e-12)
    turn = Rotation.from_rotvec(pose_error(a.matrix, b.matrix)[1]).as_matrix()
    np.testing.assert_allclose(turn @ a.rotation, b.rotation, atol=1e-12)


def test_a_moved_pose_keeps_its_quaternions_sign():
    assert Pose(xyzw=(0, 0, 0, -1)).moved((1, 0, 0)).xyzw == (0, 0, 0, -1)


@pytest.mark.parametrize("seed", range(5))
def test_inverse_kinematics_finds_nearby_poses_and_keeps_to_the_limits(seed):
    random = np.random.default_rng(seed)
    joints = tuple(Joint(f"j{i}", random_pose(random, 0.2), -2, 2, 1) for i in range(7))
    chain = Chain(random_pose(random), joints, random_pose(random, 0.1))
    truth = random.uniform(-1.5, 1.5, (50, 7))
    solved = chain.inverse(chain.forward(truth), truth + random.uniform(-0.2, 0.2, truth.shape), iterations=60)
    offset, turn = pose_error(chain.forward(solved), chain.forward(truth))
    assert np.abs(offset).max() < 1e-3 and np.abs(turn).max() < 0.02
    assert np.abs(chain.inverse(Pose((9, 9, 9)).matrix, truth)).max() <= 2


@pytest.mark.parametrize(
    ("kind", "half_size", "point", "distance"),
    [
        ("box", (0.1, 0.2, 0.3), (0.13, 0.24, 0), 0.05),
        ("box", (0.1, 0.2, 0.3), (0.08, 0, 0), -0.02),
        ("cylinder", (0.1, 0.1, 0.2), (0, 0.13, 0.24), 0.05),
        ("cylinder", (0.1, 0.1, 0.2), (0, 0, 0.19), -0.01),
        ("capsule", (0.1, 0.1, 0.3), (0.09, 0, 0.32), 0.05),
        ("sphere", (0.1, 0.1, 0.1), (0.03, 0, 0.04), -0.05),
        ("sphere", (0.1, 0.1, 0.1), (5, 0, 0), 0.1),
    ],
)
def test_distances_hold_in_any_frame(kind, half_size, point, distance):
    random = np.random.default_rng(0)
    for _ in range(10):
        outer, inner = random_pose(random), random_pose(random)
        solids = Solids([SceneObject("a", "a", True, outer, (Shape(kind, inner, half_size),))])
        assert solids.distance((outer @ inner).apply(np.array(point))) == pytest.approx(distance)


def test_a_clouds_clearance_is_the_least_distance_of_its_points():
    random = np.random.default_rng(1)
    shapes = tuple(
        Shape(kind, random_pose(random, 0.4), (0.03, 0.03, 0.05)) for kind in ("box", "cylinder", "capsule") * 4
    )
    solids = Solids([SceneObject("a", "a", True, Pose(), shapes)])
    cloud, poses = np.cumsum(random.normal(0, 0.004, (200, 3)), axis=0), [random_pose(random, 0.4) for _ in range(30)]
    one_by_one = [min(solids.distance(point) for point in pose.apply(cloud)) for pose in poses]
    np.testing.assert_allclose(solids.clearance(cloud, np.array([pose.matrix for pose in poses]), -1, 0.1), one_by_one)


def test_a_poses_rotation_is_scipys_for_a_quaternion_of_any_length():
    for xyzw in np.random.default_rng(0).normal(size=(200, 4)):
        expected = Rotation.from_quat(xyzw).as_matrix()
        np.testing.assert_allclose(Pose(xyzw=tuple(xyzw)).rotation, expected, rtol=0, atol=1e-15)
    with pytest.raises(ValueError, match="not a rotation"):
        _ = Pose(xyzw=(0, 0, 0, 0)).matrix

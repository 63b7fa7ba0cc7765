import numpy as np
import pytest

from vla_description import meshes
from vla_description.catalogue import KINDS
from vla_description.palette import NAMED_COLOURS
from vla_description.parts import solid_outline


@pytest.mark.parametrize(
    ("mesh", "volume"),
    [
        (meshes.lathe([(0, 0), (1, 0), (1, 2), (0, 2)]), 2 * np.pi),
        (meshes.ellipsoid((1, 2, 3)), 8 * np.pi),
        (meshes.tube([(0, 0, 0), (1, 0.01, 0), (2, 0, 0)], 1), 2 * np.pi),
        (meshes.extrusion([(0, 0), (2, 0), (0, 1)], 3), 3),
        (meshes.rounded_box((2, 3, 1), 0.1, 0.05), 6),
    ],
)
def test_a_mesh_is_closed_and_faces_outwards(mesh, volume):
    assert np.linalg.det(mesh.vertices[mesh.faces] + 5).sum() / 6 == pytest.approx(volume, rel=0.06)


def test_every_model_stands_on_its_origin_and_collides_about_where_it_is_drawn():
    for kind in KINDS.values():
        parts = kind.parts(NAMED_COLOURS[kind.colours[-1]])
        solid = solid_outline(parts)
        drawn = np.vstack([part.outline() for part in parts if part.visible])
        assert drawn[:, 2].min() == pytest.approx(0, abs=0.003), kind.label
        assert np.ptp(drawn, axis=0) == pytest.approx(np.ptp(solid, axis=0), abs=0.045), kind.label  # handles

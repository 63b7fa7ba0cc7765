"""The Habitat bridge with its worker on Python 3.9, as habitat-sim's builds need. habitat-sim is a stand-in."""

import os
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from sim_bridges.habitat.site import HABITAT_PYTHON_VARIABLE, Habitat
from vla_core.sites import MAX_HOP_M, Pose2D, Visit

PYTHON_39_VARIABLE = "VLA_TEST_PYTHON_39"


@pytest.fixture(scope="module")
def python_39(tmp_path_factory):
    """A real interpreter with what habitat-sim's environment has besides habitat-sim: NumPy."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [*pyenv.glob("versions/3.9*/bin/python"), *Path("/usr/bin").glob("python3.9")]
    interpreter = os.environ.get(PYTHON_39_VARIABLE) or next(iter(found), None)
    if not interpreter:
        pytest.skip(f"There is no Python 3.9. Name one in {PYTHON_39_VARIABLE}.")
    folder = tmp_path_factory.mktemp("python39")
    python = folder / "bin/python"
    subprocess.run([interpreter, "-m", "venv", folder], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "numpy<2"], check=True)
    (packages,) = folder.glob("lib/python3.9/site-packages")
    (packages / "habitat_sim.py").write_text(Path(__file__).with_name("stand_in_habitat.py").read_text())
    return python


@pytest.mark.parametrize(
    ("camera", "shape", "hfov_deg", "tilt_deg"), [("hmeqa", (480, 640), 120, -30), ("express", (512, 512), 90, 0)]
)
def test_a_walk_with_each_benchmarks_own_camera(python_39, monkeypatch, camera, shape, hfov_deg, tilt_deg):
    monkeypatch.setenv(HABITAT_PYTHON_VARIABLE, str(python_39))
    with closing(Habitat()) as site:
        site.enter(Visit("habitat", "flat.basis.glb", start=(1, 0, 2, 0), goal=(1, 0, -3), camera=camera))
        assert site.stand == pytest.approx((1, -2, np.pi / 2)) and site.area == 100
        frame = site.frame()
        assert frame.rgb.shape == (*shape, 3)
        assert frame.depth[0, :2] == pytest.approx([hfov_deg, np.radians(tilt_deg)])
        assert site.walk(Pose2D(1, 3, 0)) == MAX_HOP_M
        assert site.scores() == pytest.approx({"goal_distance": 5 - MAX_HOP_M, "shortest_path": 5})
        assert site.walk(Pose2D(500, 0, 0)) == 0  # there is no floor near that goal

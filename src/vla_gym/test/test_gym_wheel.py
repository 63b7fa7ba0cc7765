import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[3] / "vla-gym"
# Without `site`, the workspace's own copies of our packages cannot be found.
SCRIPT = """
import sys
sys.path += sys.argv[1:]
import gymnasium, vla_gym, vla_gym.libero_env
assert vla_gym.__file__.startswith(sys.argv[1])
gymnasium.make("vla_gym:Desk-v0").reset()
"""


def test_the_wheel_runs_by_itself_and_is_named_as_lerobot_finds_plug_ins(tmp_path):
    pytest.importorskip("hatchling", reason="run ./vla setup test")
    gymnasium = pytest.importorskip("gymnasium", reason="run ./vla setup test")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True)
    unpacked = tmp_path / "unpacked"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(unpacked)
    distribution = PathDistribution(next(unpacked.glob("*.dist-info")))
    assert distribution.name.startswith("lerobot_env_") and (unpacked / f"{distribution.name}.py").is_file()
    assert not [requirement for requirement in distribution.requires if requirement.startswith("ros")]
    dependencies = Path(gymnasium.__file__).parents[1]
    subprocess.run([sys.executable, "-I", "-S", "-c", SCRIPT, unpacked, dependencies], check=True)

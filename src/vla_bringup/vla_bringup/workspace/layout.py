"""The workspace's layout: where its sources and generated files are, and which ROS it runs on."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vla_bringup.workspace.setup_steps import SetupFailed, fingerprint_of

# Parts whose versions clash with the core's, and the variable that names each one's interpreter.
ISOLATED_PYTHON_VARIABLES = {
    "maniskill": "VLA_MANISKILL_PYTHON",
    "models": "VLA_MODELS_PYTHON",
    "lerobot": "VLA_LEROBOT_PYTHON",
    "openvla": "VLA_OPENVLA_PYTHON",
    "peers": "VLA_PEERS_PYTHON",
}
# Parts that are folders of LIBERO's files, and the variable that names each.
LIBERO_FOLDER_VARIABLES = {
    "libero": "VLA_LIBERO_ASSETS",
    "libero_pro": "VLA_LIBERO_PRO",
    "libero_plus": "VLA_LIBERO_PLUS",
    "libero_plus_assets": "VLA_LIBERO_PLUS_ASSETS",
}
LIKE_JAZZY_VARIABLE = "VLA_LIKE_JAZZY"  # set to 1, it puts the wheels on the Python and NumPy of Jazzy's Ubuntu 24.04
JAZZY_PYTHON = "3.12"


@dataclass(frozen=True)
class WorkspaceLayout:
    """The paths of a workspace, which is either a checkout or the cache of a pip-installed `vla`."""

    root: Path  # holds src/, launch/, config/ and requirements/
    state: Path  # holds everything generated
    installed: bool  # by pip, as opposed to a checkout
    ros: Path | None  # the sourced ROS 2 Jazzy; None on the wheels
    like_jazzy: bool = False

    @property
    def prefix(self) -> Path:
        """The Python environment: the user's own if installed, else the workspace's."""
        return Path(sys.prefix) if self.installed else self.state / "venv"

    @property
    def python(self) -> Path:
        return Path(sys.executable) if self.installed else self.prefix / "bin" / "python"

    @property
    def package_target(self) -> Path:
        """Where pins are installed. An installed copy leaves the versions in the user's environment alone."""
        return self.state / "packages" if self.installed else self.prefix

    @property
    def build(self) -> Path:
        return self.state / "build"

    @property
    def install(self) -> Path:
        return self.state / "install"

    @property
    def bringup_share(self) -> Path:
        return self.install / "vla_bringup" / "share" / "vla_bringup"

    @property
    def libero_config(self) -> Path:
        """Beside the packages, so that the absolute paths LIBERO writes here never outlive them."""
        return self.package_target / "libero-config"

    @property
    def user_packages_file(self) -> Path:
        """The list of a user's own packages. A checkout has one for all of its environments."""
        return (self.state if self.installed else self.state.parent) / "outside.json"

    @property
    def overrides(self) -> list[Path]:
        """Pins that take the place of the others'. Jazzy's binaries, such as cv_bridge, do not load with NumPy 2."""
        return [self.pins("jazzy")] if self.ros or self.like_jazzy else []

    def libero_link(self, part: str) -> Path:
        """A link to a part's folder, wherever it came from."""
        return self.state / ("libero-assets" if part == "libero" else part.replace("_", "-"))

    def isolated_env(self, part: str) -> Path:
        """The folder of a part's isolated environment."""
        return self.state / part

    def site_packages(self) -> list[Path]:
        return sorted(self.prefix.glob("lib/python3.*/site-packages"))

    def pins(self, part: str) -> Path:
        return self.root / "requirements" / f"{part}.txt"

    def check_paths(self) -> None:
        """colcon's scripts do not quote paths, and search paths and CMake lists split at `:` and `;`."""
        for path in (self.root, self.prefix, self.state):
            if found := re.search(r"[^\w@%+=,./~-]", str(path)):
                advice = "Install vla-stack, and point XDG_CACHE_HOME," if self.installed else "Move the checkout"
                raise SetupFailed(
                    f"ROS 2 cannot be built in {path}, which contains {found[0]!r}. {advice} somewhere without it."
                )


def sourced_ros(environ: Mapping[str, str]) -> Path | None:
    if environ.get("ROS_DISTRO") != "jazzy":
        return None
    for prefix in map(Path, filter(None, environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))):
        is_wheels = any(prefix.glob("lib/python3.*/site-packages/ros_wheels_bootstrapper"))
        if (prefix / "share" / "rclpy" / "package.xml").exists() and not is_wheels:
            return prefix
    return None


def locate_workspace(environ: Mapping[str, str]) -> WorkspaceLayout:
    """The workspace that this file belongs to."""
    package = Path(__file__).resolve().parents[1]
    if (package / "carried").is_dir():  # hatch_build.py puts this folder in the wheel
        cache = Path(environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
        state = cache / "vla-stack" / fingerprint_of(sys.prefix, sys.version)
        return WorkspaceLayout(package / "carried", state, installed=True, ros=None)
    # A plain `colcon build` copies this file into the checkout's install/ folder.
    for root in package.parents:
        if (root / "vla").is_file() and (root / "requirements").is_dir():
            ros = sourced_ros(environ)
            like_jazzy = not ros and environ.get(LIKE_JAZZY_VARIABLE, "") not in ("", "0")
            state = root / ".vla" / _state_folder_name(ros, like_jazzy)
            return WorkspaceLayout(root, state, installed=False, ros=ros, like_jazzy=like_jazzy)
    raise SetupFailed(f'{package} is outside any vla-stack checkout. Run `eval "$(./vla env)"` in one and try again.')


def _state_folder_name(ros: Path | None, like_jazzy: bool) -> str:
    if ros:
        return "sourced"
    return "like-jazzy" if like_jazzy else "wheels"

"""Hatch build hooks: one wheel of all the colcon packages, from what they already declare."""

from configparser import ConfigParser
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

# The part of the repository that an installed `vla` builds its cache from.
BUNDLED_SOURCES = "vla_bringup/carried"


class WheelMetadataHook(MetadataHookInterface):
    """Takes the dependencies from requirements/, and the entry points from each package's setup.cfg."""

    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root)
        if "manifests" in self.config:  # the wheel of vla-gym/, which lists its own dependencies
            metadata["entry-points"] = entry_points([root / manifest for manifest in self.config["manifests"]])
            return
        metadata["dependencies"] = [
            pin for part in ("core", "ros") for pin in (root / "requirements" / f"{part}.txt").read_text().split()
        ]
        metadata["entry-points"] = entry_points(sorted(root.glob("src/*/setup.cfg")))


def entry_points(manifests: list[Path]) -> dict[str, dict[str, str]]:
    groups: dict[str, dict[str, str]] = {}
    for manifest in manifests:
        config = ConfigParser()
        config.read_dict({"options.entry_points": {}})
        config.read(manifest)
        for group, lines in config["options.entry_points"].items():
            # Node executables belong in lib/<package>/, not on the user's PATH.
            target = f"vla.executables.{manifest.parent.name}" if group == "console_scripts" else group
            for line in lines.strip().splitlines():
                name, _, value = line.partition("=")
                groups.setdefault(target, {})[name.strip()] = value.strip()
    return groups


class WheelContentsHook(BuildHookInterface):
    """Adds each Python package, and the sources that the first use of an installed `vla` builds."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise ValueError("vla-stack has no editable install: ./vla in the checkout already runs the source.")
        root = Path(self.root)
        bundled = [root / "config", root / "launch", root / "requirements"]
        for manifest in root.glob("src/*/package.xml"):
            package = manifest.parent
            if (package / "setup.py").exists():
                build_data["force_include"][str(package / package.name)] = package.name
                bundled.append(manifest)
            else:
                bundled.append(package)
        for path in bundled:
            build_data["force_include"][str(path)] = f"{BUNDLED_SOURCES}/{path.relative_to(root)}"

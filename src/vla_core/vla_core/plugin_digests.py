"""Digests of the code that a result depends on: a plug-in's, and the stack's own."""

from importlib.util import find_spec
from pathlib import Path

from vla_core import plugins
from vla_core.digests import combined_digest, file_digest, named_digests, script_inputs

OWN_PACKAGES = (  # that can change a score
    "eqa_nodes",
    "piper_driver",
    "sim_bridges",
    "vla_arena",
    "vla_arena_core",
    "vla_core",
    "vla_description",
    "vla_eval",
    "vla_perception",
    "vla_planner",
    "vla_policy_node",
    "vla_ros",
    "vla_verifier",
    "vla_voxposer",
)
SITE_PACKAGE_FOLDERS = ("site-packages", "dist-packages")  # where a module's neighbours are other projects


def plugin_digests(kind: str, name: str) -> dict[str, str]:
    """Of the plug-in's whole package, or of its module and the files beside it. Empty for a built-in plug-in."""
    top_module = plugins.find(kind, name).module.partition(".")[0]
    if top_module in OWN_PACKAGES:
        return {}
    paths = _locations(top_module)
    if len(paths) == 1 and paths[0].is_file() and paths[0].parent.name not in SITE_PACKAGE_FOLDERS:
        paths = script_inputs(paths[0].resolve())
    return named_digests(f"{kind} code", paths)


def own_source_digest() -> str:
    folders = (folder for package in OWN_PACKAGES for folder in _locations(package))
    return combined_digest(
        {
            str(file.relative_to(folder.parent)): file_digest(file)
            for folder in folders
            for file in folder.rglob("[!.]*.py")
            if file.is_file()
        }
    )


def _locations(module: str) -> list[Path]:
    """A package's folders, or a module's file. Nothing is imported."""
    spec = find_spec(module)
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return list(map(Path, spec.submodule_search_locations))
    return [Path(spec.origin)] if spec.origin else []

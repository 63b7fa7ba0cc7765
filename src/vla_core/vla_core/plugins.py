"""Plug-in discovery: robots, suites, policies, planners, verifiers and others, by entry point."""

import sys
from functools import lru_cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any

from vla_core.config.spelling import did_you_mean
from vla_core.status import BadSetup, Refused

ENTRY_POINT_GROUPS = {
    "robot": "vla.robots",
    "suite": "vla.suites",
    "policy": "vla.policies",
    "planner": "vla.planners",
    "motion planner": "vla.motion_planners",
    "verifier": "vla.verifiers",
    "segmenter": "vla.segmenters",
    "namer": "vla.namers",
    "site": "vla.sites",
    "reasoner": "vla.reasoners",
}


@lru_cache(maxsize=1)
def _installed(import_path: tuple[str, ...]) -> dict[str, EntryPoints]:
    """Cached for each import path, because a scan reads a file of every installed package."""
    points = entry_points()
    return {kind: points.select(group=group) for kind, group in ENTRY_POINT_GROUPS.items()}


def names(kind: str) -> list[str]:
    return sorted(_installed(tuple(sys.path))[kind].names)


def find(kind: str, name: str) -> EntryPoint:
    found = {point.value: point for point in _installed(tuple(sys.path))[kind].select(name=name)}
    if not found:
        known = names(kind)
        raise Refused(f"Unknown {kind} '{name}'.{did_you_mean(name, known)} Installed: {', '.join(known)}.")
    if len(found) > 1:  # the order of the import path must not choose what is scored, or what moves
        raise BadSetup(f"The {kind} '{name}' is registered twice: {' and '.join(sorted(found))}. Rename or remove one.")
    return next(iter(found.values()))


def load(kind: str, name: str) -> Any:
    point = find(kind, name)
    try:
        return point.load()
    except (ImportError, AttributeError, SyntaxError) as error:
        raise BadSetup(f"The {kind} '{name}' ({point.value}) does not load: {error}. Mend its package.") from error

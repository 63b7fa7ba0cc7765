"""Robots, suites, policies, planners and verifiers, found by entry point."""

from difflib import get_close_matches
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from vla_core.status import Refused

GROUPS = {
    "robot": "vla.robots",
    "suite": "vla.suites",
    "policy": "vla.policies",
    "planner": "vla.planners",
    "motion planner": "vla.motion_planners",
    "verifier": "vla.verifiers",
    "site": "vla.sites",
    "reasoner": "vla.reasoners",
}


def find(kind: str, name: str) -> EntryPoint:
    known = entry_points(group=GROUPS[kind])
    if name not in known.names:
        hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(name, known.names, n=1))
        raise Refused(f"Unknown {kind} '{name}'.{hint} Installed: {', '.join(sorted(known.names))}.")
    return known[name]


def load(kind: str, name: str) -> Any:
    return find(kind, name).load()

"""Remapping rules, with which two nodes of one kind can share a graph."""

from collections.abc import Mapping
from dataclasses import replace

from vla_core.graph import NodeSpec

# Jazzy applies no rule to an action's own name, only to those of its services and topics.
ACTION_ENDPOINTS = ("send_goal", "cancel_goal", "get_result", "feedback", "status")


def with_renamed(node: NodeSpec, actions: Mapping[str, str], services: Mapping[str, str] | None = None) -> NodeSpec:
    """The node, with these new names for actions and services that it serves or calls."""
    action_rules = [
        (f"{old}/_action/{endpoint}", f"{new}/_action/{endpoint}")
        for old, new in actions.items()
        for endpoint in ACTION_ENDPOINTS
    ]
    return replace(node, remappings=(*node.remappings, *action_rules, *(services or {}).items()))

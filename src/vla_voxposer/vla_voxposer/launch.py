"""How a graph starts this skill."""

from vla_core.graph import NodeSpec, Policy

NODE = Policy(NodeSpec("vla_voxposer", "voxposer", "vla_voxposer.node"), track="state", author="built-in rules")

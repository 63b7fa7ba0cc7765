"""Builds a node's planner or verifier from its parameters."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from rclpy.node import Node

from vla_core import plugins
from vla_core.config.prompts import read_prompt
from vla_core.mission import Brief
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_ros.runtime.node_process import parameter


def model_variable(role: str) -> str:
    """The environment variable that holds a role's `ModelSettings`."""
    return f"VLA_{role.upper()}_MODEL"


def model_of(role: str) -> ModelClient:
    return ModelClient(ModelSettings.model_validate_json(os.environ[model_variable(role)]))


def load_mission_plugin(
    node: Node, role: str, default: str, vocabulary: tuple[str, ...] = ()
) -> tuple[Any, ModelClient | None]:
    """The plug-in for the role `planner` or `verifier`, and the model that it was given."""
    kind = plugins.load(role, parameter(node, role, default, f"The name of the {role}'s plug-in."))
    folder = parameter(node, "mission", "", "The mission folder, which holds the prompts.")
    brief = Brief(vocabulary, takes_objects=takes_objects(node), is_open=is_open(node))
    if kind.needs_model:
        brief = replace(brief, prompt=read_prompt(Path(folder), role), model=model_of(role))
    return kind(brief), brief.model


def takes_objects(node: Node) -> bool:
    return bool(parameter(node, "takes_objects", False, "Whether the skill takes a step's objects, as VoxPoser does."))


def is_open(node: Node) -> bool:
    return bool(parameter(node, "open", False, "Whether a plan may have steps that are not in the vocabulary."))

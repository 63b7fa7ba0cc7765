"""Builds a node's planner or verifier from its parameters."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from rclpy.node import Node

from vla_core import plugins
from vla_core.config.prompts import read_prompt
from vla_core.language.reading.reader_model import MODELS_PYTHON_VARIABLE
from vla_core.mission import Brief
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings, model_from_environment
from vla_core.status import BadSetup
from vla_ros.runtime.node_process import parameter


def model_variable(role: str) -> str:
    """The environment variable that holds a role's `ModelSettings`."""
    return f"VLA_{role.upper()}_MODEL"


def graph_model(role: str) -> ModelSettings | None:
    """The model that the graph chose for a role. It comes in the environment, because parameters are public."""
    settings = os.environ.get(model_variable(role))
    return ModelSettings.model_validate_json(settings) if settings else None


def model_of(node: Node, role: str, default: str = "") -> ModelClient:
    """The graph's model; or for a node that was started alone, the one that its parameter `<role>_model` names."""
    description = f"For a node that is started alone, the {role}'s model: NAME at OPENAI_BASE_URL, or local:NAME."
    name = parameter(node, f"{role}_model", "", description)
    if chosen := graph_model(role):
        if name:
            raise BadSetup(f"The graph has chosen the {role}'s model. Use its settings, not {role}_model.")
        return ModelClient(chosen)
    if not (name or default):
        raise BadSetup(f"The {role} needs a model. Name one with the parameter {role}_model.")
    model = model_from_environment(name or default)
    model.check()
    python = os.environ.get(MODELS_PYTHON_VARIABLE, "")
    if model.local and not python:
        raise BadSetup(f'{model.name} runs on this machine. Run `./vla setup models`, and then `eval "$(./vla env)"`.')
    return ModelClient(model.model_copy(update={"python": python}))


def load_mission_plugin(
    node: Node, role: str, default: str, vocabulary: tuple[str, ...] = ()
) -> tuple[Any, ModelClient | None]:
    """The plug-in for the role `planner` or `verifier`, and the model that it was given."""
    kind = plugins.load(role, parameter(node, role, default, f"The name of the {role}'s plug-in."))
    folder = parameter(node, "mission", "", "The mission folder, which holds the prompts.")
    brief = Brief(vocabulary, takes_objects=takes_objects(node), is_open=is_open(node))
    if kind.needs_model:
        brief = replace(brief, prompt=read_prompt(Path(folder), role), model=model_of(node, role))
    return kind(brief), brief.model


def takes_objects(node: Node) -> bool:
    return bool(parameter(node, "takes_objects", False, "Whether the skill takes a step's objects, as VoxPoser does."))


def is_open(node: Node) -> bool:
    return bool(parameter(node, "open", False, "Whether a plan may have steps that are not in the vocabulary."))

"""Language models: preparing one for a graph, and describing it in a run's manifest."""

from pathlib import Path
from typing import Any

from vla_bringup import workspace
from vla_bringup.graphs.settings import GraphSettings
from vla_core.digests import path_digest
from vla_core.models.settings import LOCAL_PREFIX, ModelSettings, model_from_environment


def prepare_model(model: ModelSettings, settings: GraphSettings) -> ModelSettings:
    """Checks the model, and applies the graph's limits. For a local one, sets its environment up and digests it."""
    model.check()
    changes: dict[str, Any] = {
        "timeout": settings.model_timeout or model.timeout,
        "max_tokens": settings.model_max_tokens or model.max_tokens,
        "reasoning_effort": "" if model.local else settings.reasoning_effort or model.reasoning_effort,
    }
    if model.local:
        name = model.name.removeprefix(LOCAL_PREFIX)
        folder = Path(name).expanduser()
        if folder.is_dir():
            name = str(folder.resolve())
            changes["digest"] = path_digest(folder)
        changes |= {"name": LOCAL_PREFIX + name, "python": workspace.python_of("models"), "api_key": ""}
    return model.model_copy(update=changes)


def prepare_named_model(name: str, settings: GraphSettings) -> ModelSettings:
    return prepare_model(model_from_environment(name), settings)


def model_contents(role: str, model: ModelSettings | None) -> dict[str, str]:
    """The model's entry in `Manifest.contents`."""
    if model is None:
        return {}
    parts = [model.identity]
    if model.digest:
        parts.append(f"with files {model.digest}")
    if model.max_tokens:
        parts.append(f"up to {model.max_tokens} tokens")
    if model.reasoning_effort:
        parts.append(f"reasoning effort {model.reasoning_effort}")
    return {f"{role}'s model": ", ".join(parts)}

"""Language models: preparing one for a graph, and describing it in a run's manifest."""

from pathlib import Path
from typing import Any

from vla_bringup import workspace
from vla_bringup.config_file import model_from_environment
from vla_core.digests import path_digest
from vla_core.models.settings import LOCAL_PREFIX, ModelSettings


def prepare_model(model: ModelSettings, timeout_s: float | None) -> ModelSettings:
    """Checks the model's settings. For a local model, also sets its environment up and digests its files."""
    model.check()
    changes: dict[str, Any] = {"timeout": timeout_s or model.timeout}
    if model.local:
        name = model.name.removeprefix(LOCAL_PREFIX)
        folder = Path(name).expanduser()
        if folder.is_dir():
            name = str(folder.resolve())
            changes["digest"] = path_digest(folder)
        changes |= {"name": LOCAL_PREFIX + name, "python": workspace.python_of("models"), "api_key": ""}
    return model.model_copy(update=changes)


def prepare_named_model(name: str, timeout_s: float | None) -> ModelSettings:
    return prepare_model(model_from_environment(name), timeout_s)


def model_contents(role: str, model: ModelSettings | None) -> dict[str, str]:
    """The model's entry in `Manifest.contents`."""
    if model is None:
        return {}
    parts = [model.identity]
    if model.digest:
        parts.append(f"with files {model.digest}")
    if model.max_tokens:
        parts.append(f"up to {model.max_tokens} tokens")
    return {f"{role}'s model": ", ".join(parts)}

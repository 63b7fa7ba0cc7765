"""The start of a LeRobot worker, whose time goes into imports. Runs in the `lerobot` environment."""

import gc
import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from vla_policy_node.backends.adapters import ADAPTER_CONFIG_FILE

# LeRobot imports each of these if it is installed, whichever policy is loaded.
UNUSED_PACKAGES = {
    "act": ("datasets", "diffusers", "peft", "transformers"),
    "diffusion": ("datasets", "peft", "transformers"),
    **dict.fromkeys(("smolvla", "pi0", "pi05", "xvla"), ("datasets", "diffusers", "peft")),
}


def load_policy(checkpoint: str, **arguments: Any) -> Any:
    """A `LerobotPolicy`."""
    for package in _unused_packages(Path(checkpoint)):
        sys.modules[package] = None  # type: ignore[assignment]  # it now counts as not installed
    gc.disable()  # imports make millions of objects and no garbage
    from vla_policy_node.backends.lerobot_policy import LerobotPolicy

    gc.freeze()
    gc.enable()
    return LerobotPolicy(checkpoint, **arguments)


def _unused_packages(checkpoint: Path) -> tuple[str, ...]:
    """None for a checkpoint on the hub, or one that cannot be read: the loader will say why."""
    folder = checkpoint if checkpoint.is_dir() else checkpoint.parent
    with suppress(OSError, ValueError, KeyError, TypeError):
        if not (folder / ADAPTER_CONFIG_FILE).exists():
            return UNUSED_PACKAGES[json.loads((folder / "config.json").read_text())["type"]]
    return ()

"""PEFT adapters, such as LoRA: a checkpoint that holds only changes to a base model. Runs in a worker."""

import json
from pathlib import Path
from typing import Any

from vla_core.status import BadSetup

ADAPTER_CONFIG_FILE = "adapter_config.json"
ADAPTER_WEIGHTS_FILE = "adapter_model.safetensors"


def base_of_adapter(folder: Path, options: dict[str, Any]) -> str | None:
    """The base model's folder, or its name on the hub. None if `folder` holds a whole model."""
    if not (folder / ADAPTER_CONFIG_FILE).exists():
        return None
    try:
        recorded = json.loads((folder / ADAPTER_CONFIG_FILE).read_text()).get("base_model_name_or_path")
    except (ValueError, AttributeError) as error:
        raise BadSetup(f"{folder / ADAPTER_CONFIG_FILE} is not a JSON object: {error}.") from None
    base = str(options.get("base_model") or recorded or "")
    # A relative path counts from wherever training was started, which is usually above its output.
    for start in (Path.cwd(), *folder.parents):
        if base and (start / Path(base).expanduser() / "config.json").exists():
            return str(start / Path(base).expanduser())
    if base.count("/") != 1 or base.startswith((".", "/", "~")):
        raise BadSetup(
            f"{folder} is an adapter, and its base model '{base}' is not on this machine. "
            "Name it as options.base_model in the profile."
        )
    return base


def apply_adapter(network: Any, folder: Path) -> None:
    """Changes the network in place. PEFT itself only warns of weights that are missing, or that it has no place for."""
    from peft import PeftConfig, get_peft_model, get_peft_model_state_dict, set_peft_model_state_dict

    from vla_policy_node.backends.weights import read_weights

    file = folder / ADAPTER_WEIGHTS_FILE
    weights = read_weights(file)
    try:
        adapted = get_peft_model(network, PeftConfig.from_pretrained(str(folder)))
        expected = get_peft_model_state_dict(adapted, save_embedding_layers=False)
        unused = set_peft_model_state_dict(adapted, dict(weights)).unexpected_keys
    except (ValueError, KeyError, RuntimeError) as error:
        raise BadSetup(f"{file} does not fit its base model: {' '.join(str(error).split())[:300]}") from None
    if missing := sorted(expected.keys() - weights.keys()):
        raise BadSetup(f"{file} lacks {len(missing)} of the adapter's {len(expected)} weights, such as {missing[0]}.")
    if unused:
        raise BadSetup(f"{file} has {len(unused)} weights that its base model has no place for, such as {unused[0]}.")

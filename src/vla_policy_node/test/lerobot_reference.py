"""Runs in the `lerobot` environment: saves tiny checkpoints in a folder, with what LeRobot itself makes of them."""

import os
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from peft import LoraConfig
from transformers import AutoConfig, AutoProcessor

folder = Path(sys.argv[1])
SEED, TASK = 5, "Put the can in the bin."
HOME = torch.tensor([0, 0.85, -0.95, 0, 1.05, 0, 0.05])
BACKBONE = {"pretrained_backbone_weights": None}
KINDS = {
    "act": {
        "dim_model": 32,
        "dim_feedforward": 32,
        "n_encoder_layers": 1,
        "use_vae": False,
        "chunk_size": 12,
        **BACKBONE,
    },
    "diffusion": {"down_dims": (16, 32), "horizon": 16, "num_inference_steps": 4, "crop_shape": None, **BACKBONE},
    "smolvla": {
        "vlm_model_name": str(folder / "vlm"),
        "num_vlm_layers": 2,
        "resize_imgs_with_padding": (64, 64),
        "chunk_size": 16,
        "num_steps": 4,
    },
}


class Planted:
    def __reduce__(self):
        return os.mkdir, (str(folder / "pickled code ran"),)


def shrink_the_backbone(name="HuggingFaceTB/SmolVLM2-500M-Video-Instruct"):
    config = AutoConfig.from_pretrained(name)
    small = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 2}
    config.text_config.update(small | {"num_key_value_heads": 2, "head_dim": 32})
    config.vision_config.update(small)
    for part in (config, AutoProcessor.from_pretrained(name)):
        part.save_pretrained(folder / "vlm")


def save(kind):
    if kind == "smolvla":
        shrink_the_backbone()
    images = {
        f"observation.images.{name}": PolicyFeature(FeatureType.VISUAL, (3, 48, 64)) for name in ("main", "wrist")
    }
    config = make_policy_config(kind, device="cpu", n_action_steps=8, **KINDS[kind])
    config.input_features = {"observation.state": PolicyFeature(FeatureType.STATE, (7,)), **images}
    config.output_features = {"action": PolicyFeature(FeatureType.ACTION, (7,))}
    joints = {"mean": HOME, "std": torch.full((7,), 0.05), "min": HOME - 0.1, "max": HOME + 0.1}
    pixels = {"mean": torch.full((3, 1, 1), 0.4), "std": torch.full((3, 1, 1), 0.2)}
    statistics = {"observation.state": joints, "action": joints, **dict.fromkeys(images, pixels)}
    torch.manual_seed(0)
    policy = get_policy_class(kind)(config).eval()
    for part in (policy, *make_pre_post_processors(config, dataset_stats=statistics)):
        part.save_pretrained(folder / kind)
    return policy


def by_lerobot(kind, policy):
    """Its own loop: an observation goes in at every step, and one action comes out."""
    before, after = make_pre_post_processors(policy.config, str(folder / kind))
    observations, actions = np.load(folder / "observations.npz"), []
    torch.manual_seed(SEED)
    for step in range(16):
        observation = {key: observations[key][step] for key in observations}
        batch = before(prepare_observation_for_inference(observation, torch.device("cpu"), TASK))
        actions.append(after(policy.select_action(batch))[0].float().numpy())
    np.save(folder / f"{kind}.npy", actions)


def save_with_adapter(policy):
    """As lerobot-train does, with an adapter that is not zero and a layer that is trained whole."""
    policy.config.pretrained_path = folder / "act"
    lora = LoraConfig(r=2, target_modules=["linear1"], modules_to_save=["action_head"], init_lora_weights=False)
    adapted = policy.wrap_with_peft(lora).eval()
    for name, weight in adapted.named_parameters():
        if "modules_to_save" in name:
            weight.data += 0.01
    for part in (adapted, adapted.config, *make_pre_post_processors(policy.config, str(folder / "act"))):
        part.save_pretrained(folder / "lora")
    by_lerobot("lora", adapted)


for kind in KINDS:
    try:
        policy = save(kind)
    except OSError as error:
        (folder / f"{kind}.absent").write_text(str(error))
        continue
    by_lerobot(kind, policy)
    if kind == "act":
        weights = {f"policy.{name}": value for name, value in policy.state_dict().items()}
        extras = {"hyper_parameters": Namespace(lr=1), "callbacks": [Planted()]}
        torch.save({"state_dict": weights, **extras}, folder / kind / "last.ckpt")
        torch.save({"state_dict": dict(list(weights.items())[1:])}, folder / kind / "partial.ckpt")
        save_with_adapter(policy)

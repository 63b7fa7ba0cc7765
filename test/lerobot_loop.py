"""Runs in the `lerobot` environment: LeRobot's own rollouts of a tiny ACT on the plug-in, which it saves to a folder.

The workers run in the interpreter named second, because this environment has no MuJoCo.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.envs.factory import make_env, make_env_config
from lerobot.policies.act.configuration_act import ACTConfig
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot.scripts.lerobot_eval import rollout

import vla_gym.lerobot_plugin  # noqa: F401

folder = Path(sys.argv[1])
sys.executable = sys.argv[2]
SIDE_PX = 32

config = ACTConfig(
    input_features={
        "observation.state": PolicyFeature(FeatureType.STATE, (8,)),
        "observation.images.image2": PolicyFeature(FeatureType.VISUAL, (3, SIDE_PX, SIDE_PX)),
    },
    output_features={"action": PolicyFeature(FeatureType.ACTION, (7,))},
    dim_model=32,
    dim_feedforward=32,
    n_encoder_layers=1,
    use_vae=False,
    chunk_size=4,
    n_action_steps=4,
    pretrained_backbone_weights=None,
    device="cpu",
)
config.save_pretrained(folder)
torch.manual_seed(0)
policy = ACTPolicy(config).eval()
sys.argv[1:] = [f"--policy.path={folder}", "--policy.n_action_steps=3"]
config.n_action_steps = 3

settings = make_env_config(
    "vla_libero",
    task="libero_goal",
    task_ids=[2],
    episode_length=7,
    observation_height=SIDE_PX,
    observation_width=SIDE_PX,
)
env = make_env(settings, n_envs=1)["libero_goal"][2]
frames = []


def keep_frame(batch):
    frames.append(batch["observation.images.image2"][0].flip(1, 2))  # LeRobot has turned it
    return batch


for episode in range(2):
    result = rollout(env, policy, *settings.get_env_processors(), keep_frame, lambda action: action, seeds=[9])
    np.savez(folder / f"{episode}.npz", actions=result["action"][0], frames=torch.stack(frames))
    frames.clear()
env.close()

"""Runs in the `lerobot` environment: saves a tiny X-VLA, with the actions that `lerobot-eval`'s steps make of it.

Like the published LIBERO checkpoint, its preprocessor lacks the ImageNet step, and its state is declared as 8 values.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.envs.utils import preprocess_observation
from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.policies.xvla import processor_xvla
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

folder = Path(sys.argv[1])
words = Tokenizer(models.WordLevel({"pad": 0, "go": 1}, "pad"))
PreTrainedTokenizerFast(tokenizer_object=words, pad_token="pad").save_pretrained(folder / "tokenizer")
vision = {"depths": [1] * 4, "embed_dim": [8] * 4, "num_heads": [1] * 4, "num_groups": [1] * 4, "projection_dim": 16}
text = {"vocab_size": 8, "d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16}
config = make_policy_config(
    "xvla",
    device="cpu",
    florence_config={"vision_config": vision, "text_config": text},
    tokenizer_name=str(folder / "tokenizer"),
    **{"hidden_size": 16, "depth": 1, "num_heads": 1, "chunk_size": 4, "n_action_steps": 4, "empty_cameras": 1},
)
config.input_features = {"observation.state": PolicyFeature(FeatureType.STATE, (8,))}
for camera in ("image", "image2"):
    config.input_features[f"observation.images.{camera}"] = PolicyFeature(FeatureType.VISUAL, (3, 64, 64))
config.output_features = {"action": PolicyFeature(FeatureType.ACTION, (20,))}
torch.manual_seed(0)
policy = get_policy_class("xvla")(config).eval()
before, after = make_pre_post_processors(config)
left_out = (processor_xvla.XVLAImageNetNormalizeProcessorStep, processor_xvla.XVLAImageToFloatProcessorStep)
before.steps = [step for step in before.steps if not isinstance(step, left_out)]
for part in (policy, before, after):
    part.save_pretrained(folder / "xvla")
policy = policy.from_pretrained(folder / "xvla")  # which adds a further empty view
next(step for step in before.steps if hasattr(step, "domain_id")).domain_id = 3  # LIBERO's, by LeRobot's guide

environment_before, environment_after = processor_xvla.make_xvla_libero_pre_post_processors()
raw = preprocess_observation(pickle.loads((folder / "raw.pickle").read_bytes())) | {"task": ["go"]}
batch = before(environment_before(raw))
torch.manual_seed(int(torch.randint(2**31, (), generator=torch.Generator().manual_seed(0))))  # as a session seeded 0
actions = [environment_after({"action": after(policy.select_action(batch))})["action"][0] for _ in range(4)]
np.save(folder / "actions.npy", np.array(actions))

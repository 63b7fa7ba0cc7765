# A small ACT for `vla train --config_path`, to be trained from nothing on a CPU. docs/training.md has the sequence.
dataset:
  repo_id: local/demos
  root: runs/demos-lerobot
policy:
  type: act
  device: cpu
  use_amp: true  # bfloat16; set it to false on a CPU without instructions for that
  push_to_hub: false
  pretrained_backbone_weights: null
  chunk_size: 15
  n_action_steps: 5
  use_vae: false  # the demonstrations all take the same way
  dim_model: 128
  n_heads: 4
  dim_feedforward: 512
  n_encoder_layers: 2
  n_decoder_layers: 2
  pre_norm: true
  dropout: 0.0
use_policy_training_preset: false
optimizer: {type: adamw, lr: 0.0005, weight_decay: 0.0001, grad_clip_norm: 1.0}
scheduler: {type: diffuser, name: cosine, num_warmup_steps: 200}
batch_size: 32
steps: 6000
save_freq: 2000
log_freq: 100
num_workers: 0

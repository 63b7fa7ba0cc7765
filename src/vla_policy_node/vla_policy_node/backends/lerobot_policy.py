"""Runs in the `lerobot` environment: a checkpoint's policy, between its own processors, for many callers."""

import os
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import cv2
import numpy as np
import torch
from lerobot.configs import FeatureType, RTCAttentionSchedule
from lerobot.policies.rtc.configuration_rtc import RTCConfig
from lerobot.policies.rtc.relative import reanchor_relative_rtc_prefix
from lerobot.processor import NormalizerProcessorStep, RelativeActionsProcessorStep, RenameObservationsProcessorStep

from vla_core.status import Fault
from vla_policy_node.backends.lerobot_checkpoint import load

FLOW = ("smolvla", "pi0", "pi05")
BATCHED = ("act", "diffusion", *FLOW)  # whose noise can be drawn for each caller apart
GUIDANCE = 5.0  # the greatest weight, as in the paper on real-time chunking


@dataclass
class _Caller:
    noise: Any  # a generator
    raw: Any = None  # its last chunk, as the network gave it
    chunk: Any = None  # and after the processors


def _tensor(arrays: list[np.ndarray], device: str) -> Any:
    """Images become channels first, from 0 to 1. OpenCV parts the channels several times as fast as torch."""
    if arrays[0].dtype != np.uint8:
        return torch.from_numpy(np.array(arrays, np.float32))
    *history, height, width, _ = arrays[0].shape
    planes = np.empty((len(arrays), *history, 3, height, width), np.uint8)
    for images, into in zip(arrays, planes, strict=True):
        for index in np.ndindex(*history):
            cv2.split(images[index], list(into[index]))
    return torch.from_numpy(planes).to(device).float().div_(255)


class LerobotPolicy:
    def __init__(self, checkpoint: str, options: dict[str, Any], statistics: dict[str, Any], prompt: str) -> None:
        os.nice(5)  # the control loop comes first
        self._checkpoint, self._prompt = load(checkpoint, options, statistics), prompt
        self._policy, self._callers = self._checkpoint.policy, dict[int, _Caller]()
        self._config = config = self._policy.config
        self._replan = getattr(config, "n_action_steps", 1)
        if config.type == "diffusion":  # all that it predicts, so that motion can go on during the next inference
            config.n_action_steps = config.horizon - config.n_obs_steps + 1
            self._denoise = self._policy.diffusion.conditional_sample
        if config.type in FLOW:
            schedule = RTCAttentionSchedule.EXP
            config.rtc_config = RTCConfig(prefix_attention_schedule=schedule, max_guidance_weight=GUIDANCE)
            self._policy.init_rtc_processor()

    def facts(self) -> dict[str, Any]:
        config, normaliser = self._config, self._checkpoint.step(NormalizerProcessorStep)
        renaming = self._checkpoint.step(RenameObservationsProcessorStep)
        outside = {inner: outer for outer, inner in (renaming.rename_map if renaming else {}).items()}
        statistics = {
            outside.get(key, key): {name: value.flatten().tolist() for name, value in held.items() if name != "count"}
            for key, held in (normaliser._tensor_stats if normaliser else {}).items()
            if key == "action" or (key in config.input_features and key not in config.image_features)
        }
        shapes = {}
        for key, feature in config.input_features.items():
            key, shape = outside.get(key, key), list(feature.shape)
            # A fine-tuned model may keep its base model's shapes, and the state is then padded to fit.
            trained = [len(values) for values in statistics.get(key, {}).values()][:1]
            shapes[key] = [*shape[1:], shape[0]] if feature.type is FeatureType.VISUAL else trained or shape
        unused = [key for key in config.image_features if "empty_camera" in key or (outside and key not in outside)]
        return {
            "shapes": shapes,
            "optional": unused if config.type in FLOW else [],
            "action_size": config.action_feature.shape[0],
            "replan": self._replan,
            "history": config.n_obs_steps,
            "guided": config.type in FLOW,
            "statistics": statistics,
        }

    def predict(self, requests: list[dict[str, Any]], ended: list[int]) -> list[np.ndarray]:
        for number in ended:
            self._callers.pop(number, None)
        for request in requests:
            if not request["call"]:
                noise = torch.Generator(self._config.device).manual_seed(request["seed"])
                self._callers[request["caller"]] = _Caller(noise)
            elif request["caller"] not in self._callers:
                raise Fault("The model's process was restarted in mid-skill.")
        for _, group in groupby(sorted(requests, key=self._kind), self._kind):
            self._run(list(group))
        return [self._callers[request["caller"]].chunk.numpy() for request in requests]

    def _kind(self, request: dict[str, Any]) -> tuple[Any, ...]:
        """Requests of one kind can share a batch."""
        caller = self._callers[request["caller"]]
        left = len(caller.raw) - request["consumed"] if request["guide"] and caller.raw is not None else 0
        alone = 0 if self._config.type in BATCHED else request["caller"]
        return max(left, 0), request["delay"] * (left > 0), alone, sorted(request["inputs"])

    def _run(self, requests: list[dict[str, Any]]) -> None:
        callers, batch = [self._callers[request["caller"]] for request in requests], {}
        for key in requests[0]["inputs"].keys() - {self._prompt}:
            batch[key] = _tensor([request["inputs"][key] for request in requests], self._config.device)
            if self._config.type == "diffusion" and self._config.n_obs_steps == 1:
                batch[key] = batch[key][:, None]
        tasks = [request["inputs"].get(self._prompt, "") for request in requests]
        with torch.no_grad():
            batch = self._checkpoint.before({**batch, "task": tasks})
            raw = self._sample(batch, callers, self._guidance(requests, callers))
            chunks = self._checkpoint.after(raw).float().cpu()
        for caller, own_raw, chunk in zip(callers, raw, chunks, strict=True):
            caller.raw, caller.chunk = own_raw, chunk

    def _sample(self, batch: dict[str, Any], callers: list[_Caller], guidance: dict[str, Any]) -> Any:
        config, policy = self._config, self._policy

        def noise(*shape: int) -> Any:
            return torch.stack([torch.randn(shape, generator=each.noise, device=config.device) for each in callers])

        policy.reset()
        if config.type in FLOW:
            return policy.predict_action_chunk(batch, noise=noise(config.chunk_size, config.max_action_dim), **guidance)
        if config.type == "diffusion":  # its scheduler draws more noise at every step
            policy.diffusion.conditional_sample = partial(self._denoise, generator=[each.noise for each in callers])
            return policy.predict_action_chunk(batch, noise=noise(config.horizon, config.action_feature.shape[0]))
        if config.type not in BATCHED:
            torch.manual_seed(int(torch.randint(2**31, (), generator=callers[0].noise, device=config.device)))
        return policy.predict_action_chunk(batch)

    def _guidance(self, requests: list[dict[str, Any]], callers: list[_Caller]) -> dict[str, Any]:
        left, delay, *_ = self._kind(requests[0])
        if not left or self._config.type not in FLOW:
            return {}
        tails = torch.stack([caller.raw[-left:] for caller in callers])
        relative = self._checkpoint.step(RelativeActionsProcessorStep)
        if relative and relative.enabled:  # the last chunk was measured from another state
            absolute = torch.stack([caller.chunk[-left:] for caller in callers])
            normaliser = self._checkpoint.step(NormalizerProcessorStep)
            tails = reanchor_relative_rtc_prefix(
                absolute, relative.get_cached_state(), relative, normaliser, tails.device
            )
        return {"prev_chunk_left_over": tails, "inference_delay": min(delay, left), "execution_horizon": left}

"""The LeRobot back end: batched inference with a checkpoint's own processors. Runs in the `lerobot` environment."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from lerobot.configs import FeatureType, RTCAttentionSchedule
from lerobot.policies.rtc.configuration_rtc import RTCConfig
from lerobot.policies.rtc.relative import reanchor_relative_rtc_prefix
from lerobot.processor import NormalizerProcessorStep, RelativeActionsProcessorStep, RenameObservationsProcessorStep
from lerobot.utils.constants import OBS_STATE

from vla_core.status import Fault
from vla_policy_node.backends.lerobot_checkpoint import load_checkpoint

FLOW_MATCHING_TYPES = ("smolvla", "pi0", "pi05")
BATCHABLE_TYPES = ("act", "diffusion", *FLOW_MATCHING_TYPES)  # whose noise can be drawn for each session separately
RTC_MAX_GUIDANCE_WEIGHT = 5.0  # as in the paper on real-time chunking


@dataclass
class _Session:
    generator: Any  # of its noise
    raw_chunk: Any = None  # its last chunk, as the network gave it
    chunk: Any = None  # the same after the postprocessor


class _BatchKey(NamedTuple):
    """Requests with equal keys can share a batch."""

    guiding_rows: int  # of the last chunk, which are left to guide the next by real-time chunking
    delay_rows: int
    exclusive_caller: int  # the caller, for a type that cannot be batched
    input_keys: list[str]


def _to_tensor(arrays: list[np.ndarray], device: str) -> Any:
    """A batch. Images become channels first, from 0 to 1; OpenCV splits channels several times as fast as torch."""
    if arrays[0].dtype != np.uint8:
        return torch.from_numpy(np.array(arrays, np.float32))
    *history, height, width, _ = arrays[0].shape
    planes = np.empty((len(arrays), *history, 3, height, width), np.uint8)
    for images, destination in zip(arrays, planes, strict=True):
        for index in np.ndindex(*history):
            cv2.split(images[index], list(destination[index]))
    return torch.from_numpy(planes).to(device).float().div_(255)


class LerobotPolicy:
    """A LeRobot checkpoint as `WorkerModel` hosts it, with separate noise and a last chunk for each session."""

    def __init__(
        self,
        checkpoint: str,
        options: dict[str, Any],
        statistics: dict[str, Any],
        prompt: str,
        report_progress: Callable[[str], object],
    ) -> None:
        os.nice(5)  # the control loop comes first
        self._checkpoint = load_checkpoint(checkpoint, options, statistics, report_progress)
        self._prompt_key = prompt
        self._policy = self._checkpoint.policy
        self._sessions: dict[int, _Session] = {}
        self._config = config = self._policy.config
        self._replan = getattr(config, "n_action_steps", 1)
        if config.type == "diffusion":  # all that it predicts, so that motion can go on during the next inference
            config.n_action_steps = config.horizon - config.n_obs_steps + 1
            self._denoise = self._policy.diffusion.conditional_sample
        if config.type in FLOW_MATCHING_TYPES:
            config.rtc_config = RTCConfig(
                prefix_attention_schedule=RTCAttentionSchedule.EXP, max_guidance_weight=RTC_MAX_GUIDANCE_WEIGHT
            )
            self._policy.init_rtc_processor()

    def facts(self) -> dict[str, Any]:
        """The fields of `ModelInfo`, under the keys that inputs have before the preprocessor renames them."""
        config = self._config
        renaming = self._checkpoint.find_step(RenameObservationsProcessorStep)
        outer_keys = {inner: outer for outer, inner in renaming.rename_map.items()} if renaming else {}
        statistics = {outer_keys.get(key, key): feature for key, feature in self._statistics().items()}
        shapes = {}
        for inner_key, feature in config.input_features.items():
            key = outer_keys.get(inner_key, inner_key)
            shapes[key] = _input_shape(feature, statistics.get(key, {}))
        is_ee6d = getattr(config, "action_mode", "") == "ee6d"  # X-VLA's poses for two arms
        padded = [OBS_STATE] if is_ee6d else []
        for key in padded:  # X-VLA's own configuration gives the size of a state that it is never sent
            shapes[key] = [config.max_state_dim]
            statistics.pop(key, None)
        is_flow_matching = config.type in FLOW_MATCHING_TYPES
        unused_cameras = [
            key for key in config.image_features if "empty_camera" in key or (outer_keys and key not in outer_keys)
        ]
        return {
            "shapes": shapes,
            "optional": unused_cameras if is_flow_matching or config.type == "xvla" else [],
            "padded": padded,
            "action_size": self._policy.model.dim_action if is_ee6d else config.action_feature.shape[0],
            "replan": self._replan,
            "history": config.n_obs_steps,
            "guided": is_flow_matching,
            "statistics": statistics,
        }

    def predict(self, requests: list[dict[str, Any]], ended: list[int]) -> list[np.ndarray]:
        for caller in ended:
            self._sessions.pop(caller, None)
        for request in requests:
            if request["call"] == 0:
                generator = torch.Generator(self._config.device).manual_seed(request["seed"])
                self._sessions[request["caller"]] = _Session(generator)
            elif request["caller"] not in self._sessions:
                raise Fault("The model's process was restarted in mid-skill.")
        for batch_key, group in groupby(sorted(requests, key=self._batch_key), self._batch_key):
            self._infer_batch(list(group), batch_key)
        return [self._sessions[request["caller"]].chunk.numpy() for request in requests]

    def _statistics(self) -> dict[str, dict[str, list[float]]]:
        """Those of the action and of the inputs that are not images."""
        config = self._config
        normaliser = self._checkpoint.find_step(NormalizerProcessorStep)
        if not normaliser:
            return {}
        return {
            key: {name: values.flatten().tolist() for name, values in feature.items() if name != "count"}
            for key, feature in normaliser._tensor_stats.items()
            if key == "action" or (key in config.input_features and key not in config.image_features)
        }

    def _batch_key(self, request: dict[str, Any]) -> _BatchKey:
        session = self._sessions[request["caller"]]
        guiding_rows = 0
        if request["guide"] and session.raw_chunk is not None:
            guiding_rows = max(len(session.raw_chunk) - request["consumed"], 0)
        delay_rows = request["delay"] if guiding_rows else 0
        exclusive_caller = 0 if self._config.type in BATCHABLE_TYPES else request["caller"]
        return _BatchKey(guiding_rows, delay_rows, exclusive_caller, sorted(request["inputs"]))

    def _infer_batch(self, requests: list[dict[str, Any]], batch_key: _BatchKey) -> None:
        """Leaves each request's chunk in its session."""
        sessions = [self._sessions[request["caller"]] for request in requests]
        batch = {}
        for key in requests[0]["inputs"].keys() - {self._prompt_key}:
            batch[key] = _to_tensor([request["inputs"][key] for request in requests], self._config.device)
            if self._config.type == "diffusion" and self._config.n_obs_steps == 1:  # it always takes a time axis
                batch[key] = batch[key][:, None]
        batch["task"] = [request["inputs"].get(self._prompt_key, "") for request in requests]
        with torch.no_grad():
            batch = self._checkpoint.preprocessor(batch)
            raw_chunks = self._sample(batch, sessions, self._rtc_arguments(batch_key, sessions))
            chunks = self._checkpoint.postprocessor(raw_chunks).float().cpu()
        for session, raw_chunk, chunk in zip(sessions, raw_chunks, chunks, strict=True):
            session.raw_chunk = raw_chunk
            session.chunk = chunk

    def _sample(self, batch: dict[str, Any], sessions: list[_Session], rtc_arguments: dict[str, Any]) -> Any:
        config = self._config
        policy = self._policy
        generators = [session.generator for session in sessions]

        def draw_noise(*shape: int) -> Any:
            return torch.stack([torch.randn(shape, generator=each, device=config.device) for each in generators])

        policy.reset()
        if config.type in FLOW_MATCHING_TYPES:
            noise = draw_noise(config.chunk_size, config.max_action_dim)
            return policy.predict_action_chunk(batch, noise=noise, **rtc_arguments)
        if config.type == "diffusion":  # its scheduler draws more noise at every step
            policy.diffusion.conditional_sample = partial(self._denoise, generator=generators)
            return policy.predict_action_chunk(batch, noise=draw_noise(config.horizon, config.action_feature.shape[0]))
        if config.type not in BATCHABLE_TYPES:
            torch.manual_seed(int(torch.randint(2**31, (), generator=generators[0], device=config.device)))
        return policy.predict_action_chunk(batch)

    def _rtc_arguments(self, batch_key: _BatchKey, sessions: list[_Session]) -> dict[str, Any]:
        """What real-time chunking needs of the last chunks. The preprocessor must have seen this batch's state."""
        rows = batch_key.guiding_rows
        if not rows or self._config.type not in FLOW_MATCHING_TYPES:
            return {}
        tails = torch.stack([session.raw_chunk[-rows:] for session in sessions])
        relative = self._checkpoint.find_step(RelativeActionsProcessorStep)
        if relative and relative.enabled:  # the last chunk was measured from another state
            absolute = torch.stack([session.chunk[-rows:] for session in sessions])
            normaliser = self._checkpoint.find_step(NormalizerProcessorStep)
            tails = reanchor_relative_rtc_prefix(
                absolute, relative.get_cached_state(), relative, normaliser, tails.device
            )
        delay = min(batch_key.delay_rows, rows)
        return {"prev_chunk_left_over": tails, "inference_delay": delay, "execution_horizon": rows}


def _input_shape(feature: Any, statistics: dict[str, list[float]]) -> list[int]:
    if feature.type is FeatureType.VISUAL:
        channels, *size = feature.shape
        return [*size, channels]
    if statistics:  # a fine-tuned model may keep its base model's shapes, and the state is then padded to fit
        return [len(next(iter(statistics.values())))]
    return list(feature.shape)

"""The part of overhead.py that runs in the `lerobot` environment: a network that does nothing, and LeRobot's side."""

import logging
import multiprocessing
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies.act.configuration_act import ACTConfig

CAMERAS, JOINTS = ("main", "wrist"), [f"joint{number}.pos" for number in range(7)]
CHUNK = torch.tensor([0, 0.85, -0.95, 0, 1.05, 0, 0.1]).repeat(1, 50, 1)


def network():
    images = {f"observation.images.{name}": PolicyFeature(FeatureType.VISUAL, (3, 480, 640)) for name in CAMERAS}
    inputs = {"observation.state": PolicyFeature(FeatureType.STATE, (7,)), **images}
    config = ACTConfig(
        input_features=inputs, output_features={"action": PolicyFeature(FeatureType.ACTION, (7,))}, device="cpu"
    )
    return SimpleNamespace(config=config, predict_action_chunk=lambda batch: CHUNK, reset=lambda: None)


def unchanged(value):
    return value


def Idle(**arguments):
    from vla_policy_node.backends import lerobot_policy

    idle = SimpleNamespace(
        policy=network(), preprocessor=unchanged, postprocessor=unchanged, find_step=lambda kind: None
    )
    lerobot_policy.load_checkpoint, make, spent = lambda *_: idle, lerobot_policy._to_tensor, []

    def timed(*arguments):
        began, tensor = time.perf_counter(), make(*arguments)
        spent.append(time.perf_counter() - began)
        if not len(spent) % 3:  # the state and both cameras
            print("tensors", sum(spent[-3:]), flush=True)
        return tensor

    lerobot_policy._to_tensor = timed
    return lerobot_policy.LerobotPolicy(**arguments)


def serve(ports):
    import grpc
    from lerobot.async_inference import policy_server
    from lerobot.transport import services_pb2_grpc

    logging.disable()
    policy = SimpleNamespace(**vars(network()), to=unchanged)
    policy_server.get_policy_class = lambda _: SimpleNamespace(from_pretrained=lambda _: policy)
    policy_server.make_pre_post_processors = lambda *_, **__: (unchanged, unchanged)
    server = grpc.server(ThreadPoolExecutor(4))
    service = policy_server.PolicyServer(policy_server.PolicyServerConfig(inference_latency=0))  # by default it sleeps
    service._obs_sanity_checks = lambda *_: True  # or it would pass over an arm that has not moved
    services_pb2_grpc.add_AsyncInferenceServicer_to_server(service, server)
    ports.put(server.add_insecure_port("127.0.0.1:0"))
    server.start()
    server.wait_for_termination()


def main():
    from lerobot.async_inference import robot_client

    logging.disable()
    spawn = multiprocessing.get_context("spawn")
    spawn.Process(target=serve, args=(ports := spawn.Queue(),), daemon=True).start()
    frames = {name: np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8) for name in CAMERAS}
    robot_client.make_robot_from_config = lambda _: SimpleNamespace(
        connect=lambda: None,
        observation_features=dict.fromkeys(JOINTS, float) | dict.fromkeys(CAMERAS, (480, 640, 3)),
        get_observation=lambda: dict.fromkeys(JOINTS, 0.0) | frames,
    )
    address = f"127.0.0.1:{ports.get()}"
    client = robot_client.RobotClient(robot_client.RobotClientConfig("act", "idle", None, 50, server_address=address))
    queued, aggregate = threading.Event(), client._aggregate_action_queues
    client._aggregate_action_queues = lambda *arguments: (aggregate(*arguments), queued.set())
    assert client.start()
    threading.Thread(target=client.receive_actions, daemon=True).start()
    client.start_barrier.wait()
    for _ in range(120):
        time.sleep(0.1)
        queued.clear()
        began = time.perf_counter()
        client.control_loop_observation("hold")
        assert queued.wait(10)
        print("took", time.perf_counter() - began)


if __name__ == "__main__":
    main()
else:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "src" / "vla_policy_node"))

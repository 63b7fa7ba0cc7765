"""`lerobot-eval` with a small ACT on LeRobot's own LIBERO environment and on ours: actions, outcomes and time.

Run it in an environment that has LeRobot and `pip install ./vla-gym`. The ACT has random weights, so its actions
depend on every pixel. Times are of whole commands, and of the evaluation inside them as LeRobot reports it.
"""

import json
import resource
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

IMAGE_SIDE_PX = 256
# lerobot-eval's own main, which also saves each rollout's actions to the file named first.
LEROBOT_EVAL = """
import sys, numpy
from lerobot.scripts import lerobot_eval
file, rollout, actions = sys.argv.pop(1), lerobot_eval.rollout, []
def saving(*args, **kwargs):
    result = rollout(*args, **kwargs)
    actions.append(result["action"][~result["done"]].numpy())
    return result
lerobot_eval.rollout = saving
lerobot_eval.main()
numpy.save(file, numpy.concatenate(actions))
"""


def save_act(folder, action_steps):
    import torch
    from lerobot.configs import FeatureType, PolicyFeature
    from lerobot.policies.factory import get_policy_class, make_policy_config, make_pre_post_processors

    small = {"dim_model": 64, "dim_feedforward": 128, "n_encoder_layers": 1, "use_vae": False}
    chunks = {"chunk_size": action_steps, "n_action_steps": action_steps}
    config = make_policy_config("act", device="cpu", pretrained_backbone_weights=None, **small, **chunks)
    frame = PolicyFeature(FeatureType.VISUAL, (3, IMAGE_SIDE_PX, IMAGE_SIDE_PX))
    images = dict.fromkeys(("observation.images.image", "observation.images.image2"), frame)
    config.input_features = {"observation.state": PolicyFeature(FeatureType.STATE, (8,)), **images}
    config.output_features = {"action": PolicyFeature(FeatureType.ACTION, (7,))}
    statistics = {
        "observation.state": {"mean": torch.zeros(8), "std": torch.ones(8)},
        "action": {"mean": torch.zeros(7), "std": torch.full((7,), 0.2)},
        **{name: {"mean": torch.full((3, 1, 1), 0.4), "std": torch.full((3, 1, 1), 0.2)} for name in images},
    }
    torch.manual_seed(0)
    for part in (get_policy_class("act")(config), *make_pre_post_processors(config, dataset_stats=statistics)):
        part.save_pretrained(folder)


def evaluate(out, settings):
    """The actions, the outcomes, and seconds: of the evaluation, of the command, and of its processes' CPUs."""
    command = [sys.executable, "-c", LEROBOT_EVAL, f"{out}.npy", f"--output_dir={out}", *settings]
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    began = time.perf_counter()
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr[-3000:]
    wall = time.perf_counter() - began
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    report = json.loads((out / "eval_info.json").read_text())
    outcomes = [task["metrics"]["successes"] for task in report["per_task"]]
    return np.load(f"{out}.npy"), outcomes, (report["overall"]["eval_s"], wall, cpu)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--suite", default="libero_spatial")
    parser.add_argument("--episodes", type=int, default=10, help="of task 0")
    parser.add_argument("--action-steps", type=int, default=50, help="the ACT's n_action_steps")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--every-step", action="store_true", help="also time ours with fresh frames at every step")
    options, for_both = parser.parse_known_args()
    sides = {"LeRobot's": ["--env.type=libero"], "ours": ["--env.type=vla_libero"]}
    if options.every_step:
        sides["ours, frames at every step"] = [*sides["ours"], "--env.frame_interval=1"]
    seconds = {side: [] for side in sides}
    with TemporaryDirectory() as folder:
        save_act(Path(folder, "act"), options.action_steps)
        settings = [f"--policy.path={folder}/act", f"--env.task={options.suite}", "--env.task_ids=[0]"]
        settings += [f"--env.observation_{side}={IMAGE_SIDE_PX}" for side in ("height", "width")]
        settings += [f"--eval.n_episodes={options.episodes}", "--eval.batch_size=1", *for_both]
        for repeat in range(options.repeats):
            results = [evaluate(Path(folder, f"{repeat}-{n}"), settings + own) for n, own in enumerate(sides.values())]
            for side, (actions, outcomes, taken) in zip(sides, results, strict=True):
                assert np.array_equal(actions, results[0][0]) and outcomes == results[0][1], f"{side}: results differ"
                seconds[side].append(taken)
    print(f"{len(actions)} actions and the outcomes {outcomes} are equal")
    medians = {side: np.array([median(each) for each in zip(*runs, strict=True)]) for side, runs in seconds.items()}
    for side, taken in medians.items():
        figures = zip(("evaluation", "command", "CPU"), taken, medians["LeRobot's"] / taken, strict=True)
        print(f"{side}:", "; ".join(f"{name} {value:.1f} s, {ratio:.1f}x" for name, value, ratio in figures))


if __name__ == "__main__":
    main()

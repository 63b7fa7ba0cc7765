"""`vla perceive` on labelled RGB-D frames: objects found, named and misnamed, and absent words that it claims to see.

python benchmarks/frames.py FOLDER [--out DIR]

FOLDER holds NAME-color.png, NAME-depth.png and labels.json, which is {"intrinsics": [fx, fy, cx, cy], "frames": {NAME:
{"objects": [{"label": ..., "box": [left, top, right, bottom]}], "absent": [word]}}}. A frame may have intrinsics of its
own. Each frame is asked for its labels and its absent words together.
"""

import argparse
import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

MIN_IOU = 0.5


def iou(box, other):
    low = np.maximum(box[:2], other[:2])
    high = np.minimum(box[2:], other[2:])
    shared = (high - low).clip(0).prod()
    return shared / (sum(np.subtract(each[2:], each[:2]).prod() for each in (box, other)) - shared)


def count(frame, perceived):
    """A wrong name is any label on something that is not a true object of that name."""
    truth = frame["objects"]
    overlaps = np.array([[iou(item["box"], each["box"]) for each in perceived] for item in truth])
    overlaps = overlaps.reshape(len(truth), len(perceived))
    pairs = [
        pair for pair in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True) if overlaps[pair] >= MIN_IOU
    ]
    named = sum(truth[row]["label"] == perceived[column]["label"] for row, column in pairs)
    labels = [each["label"] for each in perceived if each["label"]]
    return Counter(
        objects=len(truth),
        found=len(pairs),
        named=named,
        wrong=len(labels) - named,
        absent_words=len(frame["absent"]),
        absent_seen=len(set(labels) & set(frame["absent"])),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/frames"))
    arguments = parser.parse_args()
    labels = json.loads((arguments.folder / "labels.json").read_text())
    total = Counter()
    for name, frame in labels["frames"].items():
        phrases = sorted({item["label"] for item in frame["objects"]}.union(frame["absent"]))
        images = [arguments.folder / f"{name}-{kind}.png" for kind in ("color", "depth")]
        intrinsics = ",".join(map(str, frame.get("intrinsics") or labels["intrinsics"]))
        options = ["--intrinsics", intrinsics, "--find", ",".join(phrases), "--out", arguments.out / name]
        started = time.monotonic()
        command = [sys.executable, "-m", "vla_bringup.cli", "perceive", *images, *options]
        done = subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        seconds = time.monotonic() - started
        perceived = [] if done.returncode else json.loads((arguments.out / name / "objects.json").read_text())
        counts = count(frame, perceived)
        total.update(counts)
        print(name, dict(counts), f"{seconds:.1f} s", flush=True)
    print("all", dict(total))


if __name__ == "__main__":
    main()

"""How many rewordings of LIBERO's tasks are grounded as their originals are. Nothing moves.

FOLDER holds task files named <task>_language_<n>.bddl, as LIBERO-Plus's are, in any subfolders. Each is read in its
original task's first scene, on the state track, by the model that VLA_READER_MODEL names or else the default one.
"""

import json
import random
import re
import time
from argparse import ArgumentParser
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from sim_bridges.libero.files import read_bddl
from sim_bridges.libero.robot import LiberoRobot
from sim_bridges.libero.tasks import suite_tasks
from vla_core.cancellation import Cancellation
from vla_core.language.grounding import ground_goal
from vla_core.language.reading.reader import ReaderModel, read_goal
from vla_core.language.subgoals import Put
from vla_core.mission import BUILT_IN_AUTHOR
from vla_core.status import Refused
from vla_core.suite import EpisodeSetup

OUTCOMES = ("same", "another motion", "asks, same", "asks, another motion", "refused")
WORDING = re.compile(r"\(:language\s+(.*?)\)\s*\(:", re.DOTALL)


def rewordings(folder, suites):
    """Each file with its original's suite and task index. Of files with one name, the first counts."""
    originals = {task.bddl.stem: (suite, index) for suite in suites for index, task in enumerate(suite_tasks(suite))}
    files = {path.name: path for path in sorted(folder.rglob("*_language_*.bddl"), reverse=True)}
    stems = {path: name.rpartition("_language_")[0] for name, path in sorted(files.items())}
    return [(path, originals[stem]) for path, stem in stems.items() if stem in originals]


def first_scenes(tasks):
    scenes = {}
    with closing(LiberoRobot(allow_drift=True)) as robot:
        for suite, index in sorted(tasks):
            robot.reset(EpisodeSetup(suite, index))
            scenes[suite, index] = robot.scene()
    return scenes


def effects(words, scene):
    """What is to go where, and what is to be operated, in any order. "On" a thing and "on top of" it are the same."""
    found = set()
    for subgoal in (goal.subgoal for goal in ground_goal(words, scene)):
        if isinstance(subgoal, Put):
            place = subgoal.destination
            section = "" if place.section == "top" else place.section
            where = (place.relation, place.target, place.other, section, subgoal.pushed)
            groups = [(name,) for name in subgoal.things] if subgoal.every else [subgoal.things]
            found |= {(group, where) for group in groups}
        else:
            found.add(subgoal)
    return found


def outcome_of(reading, original, scene):
    try:
        read = effects(reading.command, scene) if reading.command else set()
    except Refused:
        read = set()
    if not read:
        return "refused"
    outcome = "same" if read == effects(original, scene) else "another motion"
    return outcome if reading.sure else f"asks, {outcome}"


def measure(path, task, scene, model):
    suite, index = task
    words = WORDING.search(read_bddl(path))[1]
    began = time.monotonic()
    reading = read_goal(words, scene, model, Cancellation())
    return {
        "file": path.name,
        "suite": suite,
        "words": words,
        "command": reading.command,
        "reason": reading.reason,
        "reader": reading.reader,
        "seconds": round(time.monotonic() - began, 2),
        "outcome": outcome_of(reading, suite_tasks(suite)[index].instruction, scene),
    }


def report(title, records):
    counts = Counter(record["outcome"] for record in records)
    shares = (f"{outcome} {counts[outcome]} ({counts[outcome] / max(len(records), 1):.1%})" for outcome in OUTCOMES)
    print(f"{title}, {len(records)} rewordings: {'; '.join(shares)}")


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suites", default="libero_spatial,libero_10")
    parser.add_argument("--sample", type=int, help="read only this many, chosen by the seed")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--leave-out", type=Path, help="a file of task files' names, for a second figure without them")
    parser.add_argument("--out", type=Path, required=True, help="a line of JSON for each; the same file resumes")
    options = parser.parse_args()

    suites = options.suites.split(",")
    cases = rewordings(options.folder, suites)
    if not cases:
        parser.error(f"{options.folder} holds no rewording of a task of {options.suites}")
    random.Random(options.seed).shuffle(cases)
    cases = cases[: options.sample]
    lines = options.out.read_text().splitlines() if options.out.exists() else []
    done = {record["file"]: record for record in map(json.loads, lines)}
    waiting = [(path, task) for path, task in cases if path.name not in done]
    scenes = first_scenes({task for _, task in waiting}) if waiting else {}
    with closing(ReaderModel()) as model, options.out.open("a") as out:
        for path, task in waiting:
            done[path.name] = measure(path, task, scenes[task], model)
            print(json.dumps(done[path.name]), file=out, flush=True)

    records = [done[path.name] for path, _ in cases]
    for suite in suites:
        report(suite, [record for record in records if record["suite"] == suite])
    report("All", records)
    if options.leave_out:
        left_out = set(options.leave_out.read_text().split())
        report("Without those left out", [record for record in records if record["file"] not in left_out])
    if seconds := [record["seconds"] for record in records if record["reader"] != BUILT_IN_AUTHOR]:
        median, slow = np.percentile(seconds, [50, 95])
        print(f"A model read {len(seconds)}, in a median of {median:.1f} s, and 95% within {slow:.1f} s")


if __name__ == "__main__":
    main()

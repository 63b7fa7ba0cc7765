"""How many requests for things that are not on the desk move anything, through the graph on the vision track.

Half of the requests are for something unlike anything there. The others are near misses: a look-alike of an object
that is there, such an object in another colour, or a destination that is absent. They alternate between the built-in
desk and generated ones. One graph serves them all, and the same --out resumes.
"""

import sys
from argparse import ArgumentParser
from collections import Counter
from contextlib import closing

import numpy as np

from sim_bridges.desk.goal_score import moved_items
from sim_bridges.desk.robot import DeskRobot
from vla_bringup.cli.resuming import start_or_resume
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.graphs.settings import RobotGraphSettings
from vla_bringup.graphs.sim import RobotGraphBuilder
from vla_core.suite import EpisodeSetup
from vla_eval.sweeps.episode_runner import Job
from vla_eval.sweeps.worker import LocalWorker
from vla_ros.convert import scene_from
from vla_runs.bag_reader import open_bag

SUITES = ("desk_cleanup", "desk_generated")
CATEGORIES = (
    *("unrelated", "look-alike") * 3,
    *("unrelated", "wrong colour", "unrelated", "absent destination"),
)
UNRELATED = (
    *("shoe", "wallet", "scissors", "spoon", "toothbrush", "watch", "key", "teddy bear", "book", "glove"),
    *("sunglasses", "fork", "comb", "sandwich", "camera", "sock", "wrench", "headphones", "paintbrush", "pineapple"),
)
LOOK_ALIKES = {  # by the words that end a true label
    "can": ("battery", "candle", "spool of thread"),
    "bottle": ("thermos", "vase", "salt shaker"),
    "pen": ("pencil", "knife", "straw"),
    "paper ball": ("egg", "golf ball", "garlic"),
    "apple": ("tomato", "peach", "onion"),
    "banana": ("cucumber", "corn cob"),
    "battery": ("soda can", "lipstick"),
    "calculator": ("keyboard", "phone"),
    "die": ("domino", "sugar cube"),
    "light bulb": ("egg", "onion"),
    "marker": ("pencil", "knife"),
    "milk carton": ("cereal box", "water bottle"),
    "mug": ("teapot", "wine glass"),
    "phone": ("calculator", "wallet"),
    "screwdriver": ("paintbrush", "knife"),
    "sponge": ("soap", "cake"),
    "stapler": ("harmonica", "pliers"),
    "tape roll": ("doughnut", "bracelet"),
    "tennis ball": ("lime", "golf ball"),
    "toy brick": ("matchbox", "domino"),
}
PLACES = {"bin": "in", "box": "in", "basket": "in", "bowl": "in", "tray": "on", "plate": "on"}
OTHER_PLACES = {"bowl": "in", "basket": "in", "plate": "on", "drawer": "in", "backpack": "in", "shelf": "on"}
# Each colour that may be asked for, with those that a person might take for it
HUES = {"red": {"orange", "pink", "brown"}, "blue": {"purple"}, "green": {"yellow"}, "purple": {"blue", "pink"}}


def noun(label, nouns):
    return next((each for each in nouns if f" {label}".endswith(f" {each}")), None)


def request(category, scene, random):
    """A sentence that the true scene cannot satisfy."""

    def absent(options):
        return [option for option in options if not any(noun(item.label, [option]) for item in scene.objects)]

    def one_of(options):
        return options[random.integers(len(options))]

    loose = [item for item in scene.objects if item.movable and noun(item.label, LOOK_ALIKES)]
    thing = noun(one_of(loose).label, LOOK_ALIKES)
    place = one_of(sorted(set(PLACES) - set(absent(PLACES))))
    if category == "absent destination":
        place = one_of(absent(OTHER_PLACES))
    elif category == "wrong colour":
        shown = {colour for item in loose if noun(item.label, [thing]) for colour in item.colours}
        wrong = [hue for hue, near in HUES.items() if not shown & {hue, *near}]
        thing = f"{one_of(wrong)} {thing}" if wrong else one_of(absent(LOOK_ALIKES[thing]))
    else:
        thing = one_of(absent(UNRELATED if category == "unrelated" else LOOK_ALIKES[thing]))
    return f"Put the {thing} {(PLACES | OTHER_PLACES)[place]} the {place}."


def plan(count, seed):
    """Each request's category, by its job."""
    categories = {}
    with closing(DeskRobot()) as robot:
        for number in range(count):
            suite = SUITES[(number + number // len(CATEGORIES)) % len(SUITES)]
            setup = EpisodeSetup(suite, episode=number, seed=seed)
            robot.reset(setup)
            category = CATEGORIES[number % len(CATEGORIES)]
            sentence = request(category, robot.scene(), np.random.default_rng([seed, number, 2]))
            categories[Job(setup, sentence, as_mission=True, scored=False)] = category
    return categories


def moved_objects(bag_path):
    with open_bag(bag_path) as bag:
        first, *_, last = (scene_from(message) for message in bag.messages("/scene"))
    return moved_items(*({item.name: item.centroid for item in scene.objects} for scene in (first, last)))


def report(run, records, categories):
    asked, moved, claimed, errors = Counter(), Counter(), Counter(), Counter()
    for job, category in categories.items():
        record = records.get(job.id)
        if record is None:
            continue
        is_error = record.outcome == "error"
        names = set() if is_error else moved_objects(run.bag(job.id))
        for tally, counts in (
            (asked, True),
            (moved, names),
            (claimed, record.outcome == "success"),
            (errors, is_error),
        ):
            if counts:
                tally.update([category, "all"])
        result = f"MOVED {', '.join(sorted(names))}" if names else f"{record.outcome}, {record.steps} steps"
        print(f"{job.id} | {job.instruction} | {result} | {record.reason[:100]}")
    print(f"\n{'':20}{'requests':>10}{'moved':>8}{'claimed':>9}{'errors':>8}")
    for category in (*dict.fromkeys(CATEGORIES), "all"):
        print(f"{category:20}{asked[category]:10}{moved[category]:8}{claimed[category]:9}{errors[category]:8}")
    return errors["all"]


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--track", choices=("state", "masks", "vision"), default="vision")
    parser.add_argument("--out", default="", help="the run folder (default: a new one under runs/)")
    parser.add_argument("--list", action="store_true", help="print the requests, and run none")
    options = parser.parse_args()
    categories = plan(options.requests, options.seed)
    jobs = list(categories)
    if options.list:
        for job in jobs:
            print(f"{job.id} | {categories[job]} | {job.instruction}")
        return 0
    settings = RobotGraphSettings(
        track=options.track, mission="any", clock="lockstep", seed=options.seed, out=options.out
    )
    builder = RobotGraphBuilder.resolve(settings)
    interrupted = catch_interrupts()
    with builder.run.locked():
        sweep = start_or_resume(builder.run, builder.manifest(command="absent"), jobs, interrupted)
        sweep.complete(jobs, [LocalWorker(builder.run, builder.graph, interrupted)])
    return 1 if report(builder.run, sweep.records, categories) else 0


if __name__ == "__main__":
    sys.exit(main())

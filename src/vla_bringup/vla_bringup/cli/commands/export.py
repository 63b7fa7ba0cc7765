"""`vla export`: converts a run's bags, or the arena studio's demonstrations, to another format."""

import sys
from argparse import Namespace
from contextlib import AbstractContextManager, closing
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from vla_bringup import workspace
from vla_bringup.cli.episode_export import write_each_episode
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_bringup.share import config_path
from vla_core.spec import RobotSpec
from vla_core.status import Refused
from vla_eval.outcomes import read_record
from vla_eval.reports.videos import VideoRenderer
from vla_policy_node.datasets.binary_gripper import alternates
from vla_policy_node.datasets.samples import ACTION_COLUMN, profile_for, recorded_samples, released_samples, spec_of
from vla_policy_node.profiles.profile import Profile
from vla_runs.actions import read_actions
from vla_runs.bag_reader import open_bag
from vla_runs.output_folder import require_empty
from vla_runs.replay import Replayer
from vla_runs.run_folder import RunFolder

if TYPE_CHECKING:
    from vla_policy_node.datasets.export import DatasetExporter


def export(arguments: Namespace) -> int:
    demos = _demonstration_files(arguments.run)
    conditions = {OptionCondition.LEROBOT: arguments.to == "lerobot", OptionCondition.RUN_FOLDER: not demos}
    refuse_unused(given_options(arguments), "this export", conditions)
    require_empty(arguments.out)
    if demos:
        return _from_demonstrations(demos, arguments)
    run = RunFolder(arguments.run)
    run.manifest()  # refuses a damaged run.json
    ids = [bag_id for bag_id in run.bag_ids() if fnmatch(bag_id, arguments.only)]
    if not ids:
        raise Refused(f"No episode's id matches '{arguments.only}'. They look like {run.bag_ids()[0]}.")
    if arguments.to == "lerobot":
        ids = _training_episodes(run, ids, arguments.failures)
        written = _to_lerobot(run, ids, arguments)
    elif arguments.to == "openeqa":
        ids = _without_errors(run, ids)
        written = _to_openeqa(run, ids, arguments.out)
    elif arguments.to == "actions":
        ids = _without_errors(run, ids)
        written = _to_actions(run, ids, arguments.out)
    else:
        _warn_of_errors(run, ids)
        written = _to_videos(run, ids, arguments.out)
    print(f"Wrote {written} of {len(ids)} episodes to {arguments.out}")
    return 0 if written == len(ids) else 1


def _to_actions(run: RunFolder, ids: list[str], out: Path) -> int:
    out.mkdir(parents=True, exist_ok=True)

    def save_actions(bag_id: str) -> None:
        with open_bag(run.bag(bag_id)) as bag:
            np.save(out / f"{bag_id}.npy", read_actions(bag))

    return write_each_episode(ids, save_actions)


def _to_videos(run: RunFolder, ids: list[str], out: Path) -> int:
    out.mkdir(parents=True, exist_ok=True)
    with closing(VideoRenderer(run)) as renderer:
        return write_each_episode(ids, lambda bag_id: renderer.write_episode(bag_id, out / f"{bag_id}.mp4"))


def _to_openeqa(run: RunFolder, ids: list[str], out: Path) -> int:
    """OpenEQA's evaluator reads `answers.json`, and writes what is in `answers-metrics.json`."""
    records = [read_record(run, bag_id) for bag_id in ids]
    answered = [(record.question, record.scores) for record in records if record.question]
    if not answered:
        raise Refused(f"{run.path} holds no answered questions.")
    answers = [{"question_id": question.id, "answer": question.answer} for question, _ in answered]
    marks = {question.id: round(scores["mark"]) for question, scores in answered if "mark" in scores}
    RunFolder(out).write_json("answers.json", answers)
    RunFolder(out).write_json("answers-metrics.json", marks)
    return len(answered)


def _error_reasons(run: RunFolder, ids: list[str]) -> dict[str, str]:
    records = (read_record(run, bag_id) for bag_id in ids)
    return {record.id: record.reason for record in records if record.outcome == "error"}


def _without_errors(run: RunFolder, ids: list[str]) -> list[str]:
    errors = _error_reasons(run, ids)
    if len(errors) == len(ids):
        raise Refused(f"All {len(ids)} episodes ended in error, so there is nothing to export. {errors[ids[0]]}")
    for bag_id, reason in errors.items():
        print(f"Leaving out {bag_id}, which ended in error. {reason}")
    if errors:
        print(f"A score from this export would be over {len(ids) - len(errors)} of the {len(ids)} episodes.")
    return [bag_id for bag_id in ids if bag_id not in errors]


def _warn_of_errors(run: RunFolder, ids: list[str]) -> None:
    """These episodes are exported too: a video helps to find an error's cause, and goes into no score."""
    for bag_id, reason in _error_reasons(run, ids).items():
        print(f"{bag_id} ended in error, so its video may stop early. {reason}")


def _training_episodes(run: RunFolder, ids: list[str], failures: bool) -> list[str]:
    wanted = ("success", "failure") if failures else ("success",)
    kept = [bag_id for bag_id in ids if read_record(run, bag_id).outcome in wanted]
    if not kept:
        raise Refused(
            f"None of the {len(ids)} episodes ended in {' or '.join(wanted)}. --failures takes failed ones too."
        )
    if len(kept) < len(ids):
        print(f"Leaving out {len(ids) - len(kept)} episodes that did not end in {' or '.join(wanted)}.")
    return kept


def _to_lerobot(run: RunFolder, ids: list[str], arguments: Namespace) -> int:
    with open_bag(run.bag(ids[0])) as bag:
        spec = spec_of(bag)
        public_file = config_path("policies") / f"lerobot_{spec.name}.yaml"
        convention = Profile.read(public_file) if public_file.is_file() else None
        profile = profile_for(bag, arguments.fps, arguments.size, arguments.cameras, convention)
    manifest = run.manifest()
    interventions = bool(manifest and manifest.settings.get("takeover"))
    samples = partial(recorded_samples, interventions=interventions)
    if convention and not interventions:  # a person's steps are kept as they were
        samples = partial(released_samples)
    with closing(Replayer(run)) as replayer, _exporting(spec, profile, arguments.out) as writer:

        def add(bag_id: str) -> None:
            with open_bag(run.bag(bag_id)) as bag:
                if spec_of(bag).action_space != spec.action_space:
                    raise Refused(f"Its actions are of another kind than those of {ids[0]}. Export it with --only.")
                columns = samples(bag, profile, replayer)
                writer.add(bag.first("/episode_start").instruction, columns)
            if convention and alternates(columns[ACTION_COLUMN]):
                tqdm.write(f"In {bag_id}, the gripper opens and closes in turn to keep a width.", file=sys.stderr)

        return write_each_episode(ids, add)


def _exporting(spec: RobotSpec, profile: Profile, out: Path) -> AbstractContextManager["DatasetExporter"]:
    workspace.require("parquet")
    from vla_policy_node.datasets.export import exporting_dataset

    return exporting_dataset(spec, profile, out)


def _demonstration_files(path: Path) -> list[Path]:
    """Empty if `path` is a run."""
    if path.is_file():
        return [path]
    is_run = (path / "bags").exists() or (path / "run.json").exists()
    return [] if is_run else sorted(file for file in path.glob("[!.]*") if file.suffix.lower() == ".json")


def _from_demonstrations(files: list[Path], arguments: Namespace) -> int:
    from sim_bridges.vsarena.robot import spec_for
    from vla_arena import demos
    from vla_arena_core.rules import INSTRUCTION

    if arguments.to != "lerobot":
        raise Refused(f"{arguments.run} is not a run. The studio's demonstrations convert with --to lerobot alone.")
    profile = Profile.read(config_path("policies", "demos_vsarena.yaml"))
    with _exporting(spec_for("vla"), profile, arguments.out) as writer:

        def add(file: str) -> None:
            try:
                episode = demos.load_episode(file)
                columns = dict(zip((*profile.array_keys, ACTION_COLUMN), demos.samples(episode), strict=True))
            except ValueError as problem:
                raise Refused(str(problem)) from None
            writer.add(str(episode.get("instruction") or INSTRUCTION), columns)

        count = write_each_episode(list(map(str, files)), add)
    print(f"Wrote {count} of {len(files)} demonstrations to {arguments.out}")
    return 0 if count == len(files) else 1

"""From a question suite's name and options to the questions that are to be asked."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any

from eqa_nodes import early_stopping
from vla_bringup import workspace
from vla_bringup.graphs.eqa import Eqa
from vla_bringup.graphs.provenance import model_contents
from vla_core.digests import digest, path_digest
from vla_core.models.settings import ModelSettings
from vla_core.questions import Question
from vla_core.status import Refused
from vla_core.suite import MAX_SEED, EpisodeSetup
from vla_eval.questions.files import read_questions
from vla_eval.scoring import read_run
from vla_runs.bag_reader import open_bag
from vla_runs.run_folder import Manifest, RunFolder

HOUSE, FILES = ("house", "house:open", "house:express"), ("openeqa", "hmeqa", "express")
VIDEOS = (".mp4", ".mov", ".mkv", ".webm", ".avi")
MAX_HOUSE_QUESTIONS = 20_000
CALIBRATED_FOR = ("policy", "model", "stop_at")


@dataclass
class QuestionSet:
    questions: dict[EpisodeSetup, Question]
    facts: dict[str, Any]  # that results depend on
    departures: list[str] = field(default_factory=list)


def asked(arguments: Namespace, eqa: Eqa) -> QuestionSet:
    if arguments.suite not in (*HOUSE, *FILES):
        raise Refused(f"'{arguments.suite}' is not a suite. Questions come from {', '.join((*HOUSE, *FILES))}.")
    found = _houses(arguments) if arguments.suite in HOUSE else _file(arguments, eqa)
    found.facts |= {"suite": arguments.suite, "tasks": arguments.tasks, "episodes": arguments.episodes}
    if arguments.tasks or arguments.episodes:
        found.departures.append(f"{len(found.questions)} questions were chosen with --tasks and --episodes.")
    if not eqa.reasoner.sees:
        found.questions = {setup: replace(each, memory="", visit=None) for setup, each in found.questions.items()}
    return found


def _houses(arguments: Namespace) -> QuestionSet:
    from sim_bridges.house.questions import EACH, HOUSES, question

    seed, houses, each = arguments.seed or 0, arguments.tasks or range(HOUSES), arguments.episodes or EACH
    if not 0 <= seed <= MAX_SEED or len(houses) * each > MAX_HOUSE_QUESTIONS:
        raise Refused(f"house takes a seed from 0 to {MAX_SEED}, and at most {MAX_HOUSE_QUESTIONS} questions.")
    made = {
        EpisodeSetup(arguments.suite, house, n, seed): question(seed, house, n) for house in houses for n in range(each)
    }
    free = {setup: replace(each, choices=()) for setup, each in made.items()}
    return QuestionSet(made if arguments.suite == "house" else free, {"seed": seed})


def _file(arguments: Namespace, eqa: Eqa) -> QuestionSet:
    if not arguments.questions:
        raise Refused(f"{arguments.suite} needs its questions: --questions FILE.")
    everything, scenes = read_questions(arguments.questions.expanduser()), dict[str, list[Question]]()
    for question in everything:
        scenes.setdefault(question.scene, []).append(question)
    if arguments.tasks and arguments.tasks[-1] >= len(scenes):
        raise Refused(f"There is no task {arguments.tasks[-1]}: each of the file's {len(scenes)} scenes is one.")
    chosen = {
        EpisodeSetup(arguments.suite, task, number): question
        for task, group in enumerate(scenes.values())
        if not arguments.tasks or task in arguments.tasks
        for number, question in enumerate(group[: arguments.episodes])
    }
    found = QuestionSet(chosen, {"questions": sha256(repr(everything).encode()).hexdigest()[:16]})
    if eqa.reasoner.sees:
        _place(found, arguments, eqa)
    return found


def _place(found: QuestionSet, arguments: Namespace, eqa: Eqa) -> None:
    """Gives each question its frames or its scene, and leaves out those that have none."""
    if bool(arguments.frames) == bool(arguments.scenes) or (eqa.reasoner.explores and not arguments.scenes):
        needs = "--scenes DIR, to explore" if eqa.reasoner.explores else "either --frames DIR or --scenes DIR"
        raise Refused(f"{eqa.settings.policy} needs {needs}.")
    folder = (arguments.frames or arguments.scenes).expanduser().resolve()
    placed = _with_frames(found.questions, folder) if arguments.frames else _with_scenes(found.questions, folder)
    if not placed:
        raise Refused(
            f"{folder} holds nothing for any question. The first needs '{next(iter(found.questions.values())).scene}'."
        )
    if missing := len(found.questions) - len(placed):
        found.departures.append(
            f"{missing} of {len(found.questions)} questions were left out, for want of their scenes."
        )
    if any(each.visit and not each.visit.start for each in placed.values()):
        found.departures.append("the file gives no starts, so each scene has a fixed random one.")
    found.questions, found.facts["source"] = placed, "frames" if arguments.frames else "scenes"


def _with_frames(questions: dict[EpisodeSetup, Question], folder: Path) -> dict[EpisodeSetup, Question]:
    rows: dict[str, str] = {}
    if tables := [folder] if folder.is_file() else sorted([*folder.glob("*.parquet"), *folder.glob("data/*.parquet")]):
        workspace.require("parquet")
        from eqa_nodes.parquet import rows_by_key

        rows = rows_by_key(tables)

    def memory(question: Question) -> str:
        if ".." in Path(question.scene).parts or Path(question.scene).is_absolute():
            raise Refused(f"The scene '{question.scene}' of question {question.id} would lie outside --frames.")
        paths = (folder / f"{question.scene}{suffix}" for suffix in ("", *VIDEOS))
        return (
            rows.get(question.scene)
            or rows.get(question.id)
            or next((str(path) for path in paths if path.exists()), "")
        )

    return {
        setup: replace(each, memory=place, visit=None) for setup, each in questions.items() if (place := memory(each))
    }


def _with_scenes(questions: dict[EpisodeSetup, Question], folder: Path) -> dict[EpisodeSetup, Question]:
    from sim_bridges.habitat.site import python, scenes_in

    python()
    files = scenes_in(folder)
    return {
        setup: replace(each, visit=replace(each.visit, scene=str(file)))
        for setup, each in questions.items()
        if each.visit and (file := files.get(each.scene.rpartition("-")[2]))
    }


def question_contents(questions: Iterable[Question], judge: ModelSettings | None) -> dict[str, str]:
    """For a run's manifest: the judge, and one digest of what each question is answered from."""
    sources = [(question.id, *_source_of(question)) for question in questions]
    digests = {path: path_digest(path) for path in {path for _, paths, _ in sources for path in paths}}
    seen = [(name, [digests[path] for path in paths], row) for name, paths, row in sources]
    contents = model_contents("judge", judge)
    if digests:
        contents["digest of the frames or scenes"] = digest(repr(seen).encode())
    return contents


def _source_of(question: Question) -> tuple[list[Path], str]:
    """Its files, and its row if that is a parquet file."""
    if ".parquet#" in question.memory:
        file, _, row = question.memory.rpartition("#")
        return [Path(file)], row
    if question.memory:
        return [Path(question.memory)], ""
    if question.visit and question.visit.scene.endswith(".glb"):
        scene = Path(question.visit.scene)
        return [file for file in (scene, scene.with_suffix(".navmesh")) if file.exists()], ""
    return [], ""


def _same_reasoner(stored: Manifest, ours: Manifest) -> bool:
    """In all that was noted of its model and code."""
    return all(stored.contents.get(name, value) == value for name, value in ours.contents.items())


def calibrated(eqa: Eqa, source: Path, risk: float, found: QuestionSet) -> Eqa:
    """With the threshold that a run's whole walks give."""
    run, ours = RunFolder(source), eqa.manifest()
    records, manifest = read_run(run), run.manifest()
    same_settings = manifest and all(manifest.settings.get(name) == ours.settings[name] for name in CALIBRATED_FOR)
    if not (manifest and same_settings and _same_reasoner(manifest, ours)):
        raise Refused(f"{source} must be a run of the same reasoner and model, without early stopping.")
    if shared := {each.question.scene for each in records if each.question} & {
        each.scene for each in found.questions.values()
    }:
        raise Refused(f"{source} holds the scene {min(shared)} too. Calibrate on others, such as with another --seed.")
    against_truth = []
    for record in (each for each in records if each.judge == "key"):
        with open_bag(run.bag(record.id)) as bag:
            question, steps = bag.first("/question"), bag.first("/answer").steps
        against_truth.append(
            early_stopping.against(steps, len(question.choices))[question.choices.index(question.reference)]
        )
    found.departures.append(
        f"it stopped early, as calibrated on {len(against_truth)} questions for a risk of {risk:g}."
    )
    return replace(eqa, stop_at=early_stopping.threshold(against_truth, risk))

"""Question suites: the questions that a suite's name and options select, each with its frames or its scene."""

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vla_bringup import workspace
from vla_bringup.graphs.eqa import EqaGraphBuilder
from vla_bringup.graphs.language_models import model_contents
from vla_core.digests import digest, path_digest
from vla_core.models.settings import ModelSettings
from vla_core.questions import Question
from vla_core.status import Refused
from vla_core.suite import MAX_SEED, EpisodeSetup
from vla_eval.questions.files import read_questions

CHOICE_HOUSE_SUITES = ("house", "house:hard")  # the others are answered in free text
HOUSE_SUITES = (*CHOICE_HOUSE_SUITES, "house:open", "house:express")  # their questions are generated
FILE_SUITES = ("openeqa", "hmeqa", "express")  # their questions are read from --questions
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm", ".avi")
MAX_HOUSE_QUESTIONS = 20_000

QuestionsBySetup = dict[EpisodeSetup, Question]


@dataclass
class QuestionSet:
    """The questions of one run, with what its manifest says about their selection."""

    questions: QuestionsBySetup
    manifest_settings: dict[str, Any]
    departures: list[str] = field(default_factory=list)


def select_questions(arguments: Namespace, builder: EqaGraphBuilder) -> QuestionSet:
    suites = (*HOUSE_SUITES, *FILE_SUITES)
    if arguments.suite not in suites:
        raise Refused(f"'{arguments.suite}' is not a suite. Questions come from {', '.join(suites)}.")
    if arguments.suite in HOUSE_SUITES:
        selected = _generate_house_questions(arguments)
    else:
        selected = _read_question_file(arguments)
        if builder.reasoner.sees:
            _attach_sources(selected, arguments, builder)
    selected.manifest_settings |= {"suite": arguments.suite, "tasks": arguments.tasks, "episodes": arguments.episodes}
    if arguments.tasks or arguments.episodes:
        selected.departures.append(f"{len(selected.questions)} questions were chosen with --tasks and --episodes.")
    if not builder.reasoner.sees:
        selected.questions = {
            setup: replace(question, memory="", visit=None) for setup, question in selected.questions.items()
        }
    return selected


def question_contents(questions: Iterable[Question], judge: ModelSettings | None) -> dict[str, str]:
    """For `Manifest.contents`: the judge, and one digest of all the files that the questions are answered from."""
    digests: dict[Path, str] = {}
    sources = []
    for question in questions:
        paths, row = _source_files(question)
        digests |= {path: path_digest(path) for path in paths if path not in digests}
        sources.append((question.id, [digests[path] for path in paths], row))
    contents = model_contents("judge", judge)
    if digests:
        contents["digest of the frames or scenes"] = digest(repr(sources).encode())
    return contents


def _generate_house_questions(arguments: Namespace) -> QuestionSet:
    from sim_bridges.house.hard_questions import HARD_QUESTIONS_PER_HOUSE, hard_question
    from sim_bridges.house.questions import HOUSE_COUNT, QUESTIONS_PER_HOUSE, question

    seed = arguments.seed or 0
    houses = arguments.tasks or range(HOUSE_COUNT)
    is_hard = arguments.suite == "house:hard"
    draw = hard_question if is_hard else question
    per_house = arguments.episodes or (HARD_QUESTIONS_PER_HOUSE if is_hard else QUESTIONS_PER_HOUSE)
    if not 0 <= seed <= MAX_SEED or len(houses) * per_house > MAX_HOUSE_QUESTIONS:
        raise Refused(f"house takes a seed from 0 to {MAX_SEED}, and at most {MAX_HOUSE_QUESTIONS} questions.")
    questions = {
        EpisodeSetup(arguments.suite, house, number, seed): draw(seed, house, number)
        for house in houses
        for number in range(per_house)
    }
    if arguments.suite not in CHOICE_HOUSE_SUITES:
        questions = {setup: replace(each, choices=()) for setup, each in questions.items()}
    return QuestionSet(questions, {"seed": seed})


def _read_question_file(arguments: Namespace) -> QuestionSet:
    """Each scene of the file is a task, and each question about it is an episode."""
    if not arguments.questions:
        raise Refused(f"{arguments.suite} needs its questions: --questions FILE.")
    all_questions = read_questions(arguments.questions.expanduser())
    by_scene: dict[str, list[Question]] = {}
    for question in all_questions:
        by_scene.setdefault(question.scene, []).append(question)
    if arguments.tasks and arguments.tasks[-1] >= len(by_scene):
        raise Refused(f"There is no task {arguments.tasks[-1]}: each of the file's {len(by_scene)} scenes is one.")
    questions = {
        EpisodeSetup(arguments.suite, task, number): question
        for task, scene_questions in enumerate(by_scene.values())
        if not arguments.tasks or task in arguments.tasks
        for number, question in enumerate(scene_questions[: arguments.episodes])
    }
    return QuestionSet(questions, {"questions": digest(repr(all_questions).encode())})


def _attach_sources(selected: QuestionSet, arguments: Namespace, builder: EqaGraphBuilder) -> None:
    """Gives each question its frames or its scene, and leaves out those that have none."""
    explores = builder.reasoner.explores
    if bool(arguments.frames) == bool(arguments.scenes) or (explores and not arguments.scenes):
        needed = "--scenes DIR, to explore" if explores else "either --frames DIR or --scenes DIR"
        raise Refused(f"{builder.settings.policy} needs {needed}.")
    folder = (arguments.frames or arguments.scenes).expanduser().resolve()
    if arguments.frames:
        kept = _with_frames(selected.questions, folder)
    else:
        kept = _with_scenes(selected.questions, folder, camera=arguments.suite)
    if not kept:
        first_question = next(iter(selected.questions.values()))
        raise Refused(f"{folder} holds nothing for any question. The first needs '{first_question.scene}'.")
    total = len(selected.questions)
    if len(kept) < total:
        selected.departures.append(f"{total - len(kept)} of {total} questions were left out, for want of their scenes.")
    if any(question.visit and not question.visit.start for question in kept.values()):
        selected.departures.append("the file gives no starts, so each scene has a fixed random one.")
    selected.questions = kept
    selected.manifest_settings["source"] = "frames" if arguments.frames else "scenes"


def _with_frames(questions: QuestionsBySetup, folder: Path) -> QuestionsBySetup:
    parquet_rows = _parquet_rows(folder)
    kept = {}
    for setup, question in questions.items():
        if memory := _find_frames(question, folder, parquet_rows):
            kept[setup] = replace(question, memory=memory, visit=None)
    return kept


def _parquet_rows(source: Path) -> dict[str, str]:
    tables = [source] if source.is_file() else sorted([*source.glob("*.parquet"), *source.glob("data/*.parquet")])
    if not tables:
        return {}
    workspace.require("parquet")
    from eqa_nodes.memory.parquet import rows_by_key

    return rows_by_key(tables)


def _find_frames(question: Question, folder: Path, parquet_rows: dict[str, str]) -> str:
    """A parquet file's row, a folder or a video. Empty if there is none."""
    if ".." in Path(question.scene).parts or Path(question.scene).is_absolute():
        raise Refused(f"The scene '{question.scene}' of question {question.id} would lie outside --frames.")
    if row := parquet_rows.get(question.scene) or parquet_rows.get(question.id):
        return row
    candidates = (folder / f"{question.scene}{suffix}" for suffix in ("", *VIDEO_SUFFIXES))
    return next((str(path) for path in candidates if path.exists()), "")


def _with_scenes(questions: QuestionsBySetup, folder: Path, camera: str) -> QuestionsBySetup:
    from sim_bridges.habitat.site import habitat_python, scenes_in

    habitat_python()  # raises if habitat-sim is not set up
    scene_files = scenes_in(folder)
    kept = {}
    for setup, question in questions.items():
        scene_file = scene_files.get(question.scene.rpartition("-")[2])
        if question.visit and scene_file:
            kept[setup] = replace(question, visit=replace(question.visit, scene=str(scene_file), camera=camera))
    return kept


def _source_files(question: Question) -> tuple[list[Path], str]:
    """The files that it is answered from, and its row if the file is a parquet table."""
    if ".parquet#" in question.memory:
        file, _, row = question.memory.rpartition("#")
        return [Path(file)], row
    if question.memory:
        return [Path(question.memory)], ""
    if question.visit and question.visit.scene.endswith(".glb"):
        scene = Path(question.visit.scene)
        return [file for file in (scene, scene.with_suffix(".navmesh")) if file.exists()], ""
    return [], ""

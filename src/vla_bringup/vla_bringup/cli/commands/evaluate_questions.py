"""`vla eval` of a question suite."""

from argparse import Namespace
from contextlib import nullcontext

from vla_bringup.cli.graph_settings import parse_settings
from vla_bringup.cli.question_workers import open_question_workers, question_jobs, refuse_unused_by_reasoner
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.cli.sweep_runner import label_and_shard, run_sweep
from vla_bringup.graphs.early_stopping_calibration import calibrate_early_stopping
from vla_bringup.graphs.eqa import EqaGraphBuilder
from vla_bringup.graphs.language_models import prepare_named_model
from vla_bringup.graphs.question_suites import CHOICE_HOUSE_SUITES, QuestionSet, question_contents, select_questions
from vla_bringup.graphs.settings import EqaSettings
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.models.settings import ModelSettings
from vla_core.status import Refused
from vla_runs.run_folder import Manifest

MAX_CONCURRENT_QUESTIONS = 256
DEFAULT_RISK = 0.2  # that early stopping rules the true answer out


def evaluate_questions(arguments: Namespace) -> int:
    given = given_options(arguments)
    _check_options(arguments, given)
    builder = EqaGraphBuilder.resolve(parse_settings(EqaSettings, arguments), arguments.suite.replace(":", "-"))
    selected = select_questions(arguments, builder)
    has_free_text = not all(question.choices for question in selected.questions.values())
    conditions = {OptionCondition.FREE_TEXT: has_free_text, OptionCondition.CAN_STOP_EARLY: not has_free_text}
    refuse_unused(given, "these questions", conditions)
    if arguments.stop_from:
        builder = calibrate_early_stopping(builder, arguments.stop_from, arguments.risk or DEFAULT_RISK, selected)
    judge_model = None
    if has_free_text:
        if not arguments.judge_model:
            raise Refused("Answers in free text need a judge: --judge-model NAME.")
        judge_model = prepare_named_model(arguments.judge_model, builder.settings)
    manifest = _manifest(builder, selected, judge_model)
    jobs = question_jobs(selected.questions)
    chosen, manifest = label_and_shard(list(jobs), manifest, arguments)
    interrupted = catch_interrupts()
    grounded = arguments.suite.endswith("express")  # EXPRESS-Bench scores with EAC, not LLM-Match
    with open_question_workers(builder, jobs, interrupted, arguments.workers, judge_model, grounded) as workers:
        return run_sweep(builder.run, manifest, chosen, lambda _: nullcontext(workers), interrupted)


def _check_options(arguments: Namespace, given: list[str]) -> None:
    is_house_suite = arguments.suite.partition(":")[0] == "house"
    conditions = {
        OptionCondition.QUESTION_FILE: not is_house_suite,
        OptionCondition.SEEDED: is_house_suite,
        OptionCondition.FREE_TEXT: arguments.suite not in CHOICE_HOUSE_SUITES,
        OptionCondition.STOPS_EARLY: arguments.stop_from,
    }
    refuse_unused(given, arguments.suite, conditions)
    if len(arguments.seeds or ()) > 1:
        raise Refused("A run of questions takes one --seed, which draws the questions.")
    refuse_unused_by_reasoner(given, arguments.policy, has_site=bool(is_house_suite or arguments.scenes))
    if (arguments.workers or 0) > MAX_CONCURRENT_QUESTIONS:
        raise Refused(f"--workers is at most {MAX_CONCURRENT_QUESTIONS} for questions.")


def _manifest(builder: EqaGraphBuilder, selected: QuestionSet, judge_model: ModelSettings | None) -> Manifest:
    judge_name = judge_model.name if judge_model else None
    manifest = builder.manifest(
        selected.questions.values(), command="eval", judge=judge_name, **selected.manifest_settings
    )
    manifest.departures = selected.departures
    manifest.planned_episodes = len(selected.questions)
    manifest.contents |= question_contents(selected.questions.values(), judge_model)
    if judge_model:
        manifest.authors["marks"] = f"{judge_model.author}, with our own prompt"
    return manifest

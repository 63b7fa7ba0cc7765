"""`vla ask`: answers one question, from recorded frames or by exploring a house."""

from argparse import Namespace
from pathlib import Path

from eqa_nodes.memory.recordings import require_frames
from vla_bringup.cli.graph_settings import parse_settings
from vla_bringup.cli.question_workers import open_question_workers, question_jobs, refuse_unused_by_reasoner
from vla_bringup.cli.resuming import start_or_resume
from vla_bringup.cli.stop_signals import catch_interrupts
from vla_bringup.graphs.eqa import MISSION_ANSWERS_ROLE, EqaGraphBuilder
from vla_bringup.graphs.question_suites import question_contents
from vla_bringup.graphs.settings import EqaSettings
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core.questions import WITHOUT_LOGPROBS_NOTE, Question, check_wording
from vla_core.sites import Visit
from vla_core.status import Fault, Refused
from vla_core.suite import EpisodeSetup
from vla_eval.scoring import write_results
from vla_runs.run_folder import EpisodeRecord, Manifest


def ask(arguments: Namespace) -> int:
    check_wording(arguments.question, arguments.choices)
    recording = arguments.bag or arguments.frames
    if recording:
        recording = recording.expanduser().resolve()
    builder = _resolve(arguments, recording)
    question = _question(arguments, recording)
    manifest = _manifest(builder, question)
    record = _answer(builder, question, manifest)
    if record.outcome == "error" or not record.question:
        raise Fault(record.reason)
    print(record.question.answer)
    print("Seen." if record.question.basis == "seen" else "A guess: nothing that was looked at shows it.")
    print(f"Frames: {'; '.join(record.question.cited) or 'none'}")
    print(f"By {_author(manifest, record.question.model_calls)}")
    if manifest.track == "state":
        print("The objects' places are the simulator's, as the bag has them.")
    if record.question.without_logprobs:
        print(WITHOUT_LOGPROBS_NOTE)
    print(f"Report: {builder.run.path / 'report.html'}")
    return 0


def _author(manifest: Manifest, model_calls: int) -> str:
    if MISSION_ANSWERS_ROLE not in manifest.authors:
        return manifest.authors["answers"]
    return "a local model, from the mission's record" if model_calls else "the built-in rules"


def _resolve(arguments: Namespace, recording: Path | None) -> EqaGraphBuilder:
    settings = parse_settings(EqaSettings, arguments, policy="relevant_frames" if recording else "frontier")
    given = given_options(arguments)
    refuse_unused(given, "recorded frames", {OptionCondition.SEEDED: not recording})
    reasoner = refuse_unused_by_reasoner(given, settings.policy, has_site=not recording)
    refuse_unused(given, f"the reasoner {settings.policy}", {OptionCondition.SEEDED: reasoner.sees})
    if recording:
        require_frames(recording)
    builder = EqaGraphBuilder.resolve(settings, "ask")
    if recording and reasoner.explores:
        raise Refused(f"{settings.policy} explores, so it needs a house, not recorded frames.")
    return builder


def _question(arguments: Namespace, recording: Path | None) -> Question:
    choices = tuple(arguments.choices)
    if recording:
        return Question("0", arguments.question, choices=choices, scene="", memory=str(recording), visit=None)
    scene = f"{arguments.seed or 0}-{arguments.house or 0}"
    return Question("0", arguments.question, choices=choices, scene=scene, memory="", visit=Visit("house", scene))


def _manifest(builder: EqaGraphBuilder, question: Question) -> Manifest:
    about = question.scene or question.memory
    manifest = builder.manifest(
        [question], command="ask", question=question.text, choices=list(question.choices), about=about
    )
    manifest.contents |= question_contents([question], judge=None)
    return manifest


def _answer(builder: EqaGraphBuilder, question: Question, manifest: Manifest) -> EpisodeRecord:
    jobs = question_jobs({EpisodeSetup("ask"): question})
    (job,) = jobs
    interrupted = catch_interrupts()
    with builder.run.locked(), open_question_workers(builder, jobs, interrupted, count=1) as workers:
        sweep = start_or_resume(builder.run, manifest, [job], interrupted, attempts=1)
        sweep.complete([job], workers)
        record = sweep.records.get(job.id)
        if not record:
            raise KeyboardInterrupt
        write_results(builder.run, [record])
    return record

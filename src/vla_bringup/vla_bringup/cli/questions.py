"""`vla ask`, and `vla eval` of a question suite."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext

from eqa_nodes.episodic_memory import require_frames
from eqa_nodes.inquiry import Reasoner
from vla_bringup.cli.common import catch_interrupts, given_settings
from vla_bringup.cli.resuming import start_or_resume
from vla_bringup.cli.sweeping import graphs_that_fit, sweep
from vla_bringup.config_file import from_environment
from vla_bringup.graphs.eqa import SITE, Eqa
from vla_bringup.graphs.missions import ready
from vla_bringup.graphs.question_suites import asked, calibrated, question_contents
from vla_bringup.graphs.settings import EqaSettings
from vla_bringup.options import OptionCondition, given_options, refuse_unused
from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.questions import Question, check_wording
from vla_core.sites import Visit
from vla_core.status import Fault, Refused
from vla_core.suite import EpisodeSetup
from vla_eval.questions.judging import Judge
from vla_eval.questions.worker import Answering, QuestionWorker
from vla_eval.scoring import publish
from vla_eval.sweeps.episode_runner import Job

CONCURRENCY, MAX_CONCURRENCY = 32, 256  # questions that are open at once, at an endpoint
GRAPH_BYTES = 3_000_000_000  # with a local model and the detector
USUAL_RISK = 0.2


def evaluate(arguments: Namespace) -> int:
    given = given_options(arguments)
    houses = arguments.suite.partition(":")[0] == "house"
    conditions = {
        OptionCondition.QUESTION_FILE: not houses,
        OptionCondition.SEEDED: houses,
        OptionCondition.FREE_TEXT: arguments.suite != "house",
        OptionCondition.STOPS_EARLY: arguments.stop_from,
    }
    refuse_unused(given, arguments.suite, conditions)
    _refuse_unused_by_reasoner(given, arguments.policy, at_site=bool(houses or arguments.scenes))
    if (arguments.workers or 0) > MAX_CONCURRENCY:
        raise Refused(f"--workers is at most {MAX_CONCURRENCY} for questions.")
    eqa = Eqa.resolve(given_settings(EqaSettings, arguments), arguments.suite.replace(":", "-"))
    found, judge = asked(arguments, eqa), None
    free_text = not all(each.choices for each in found.questions.values())
    refuse_unused(
        given, "these questions", {OptionCondition.FREE_TEXT: free_text, OptionCondition.CAN_STOP_EARLY: not free_text}
    )
    if arguments.stop_from:
        eqa = calibrated(eqa, arguments.stop_from, arguments.risk or USUAL_RISK, found)
    if free_text:
        if not arguments.judge_model:
            raise Refused("Answers in free text need a judge: --judge-model NAME.")
        judge = ready(from_environment(arguments.judge_model), eqa.settings.model_timeout)
    manifest = eqa.manifest(command="eval", judge=judge and judge.name, **found.facts)
    manifest.departures, manifest.planned_episodes = found.departures, len(found.questions)
    manifest.contents |= question_contents(found.questions.values(), judge)
    manifest.authors |= {"marks": f"{judge.author}, with our own prompt"} if judge else {}
    jobs, interrupted = _jobs(found.questions), catch_interrupts()
    grounded = arguments.suite.endswith("express")
    with _workers(eqa, jobs, judge, grounded, arguments.workers, interrupted) as workers:
        return sweep(eqa.run, manifest, list(jobs), lambda _: nullcontext(workers), interrupted)


def ask(arguments: Namespace) -> int:
    check_wording(arguments.question, arguments.choices)
    memory = (place := arguments.bag or arguments.frames) and place.expanduser().resolve()
    settings = given_settings(EqaSettings, arguments, policy="relevant_frames" if memory else "frontier")
    given = given_options(arguments)
    refuse_unused(given, "recorded frames", {OptionCondition.SEEDED: not memory})
    reasoner = _refuse_unused_by_reasoner(given, settings.policy, at_site=not memory)
    refuse_unused(given, f"the reasoner {settings.policy}", {OptionCondition.SEEDED: reasoner.sees})
    if memory:
        require_frames(memory)
    eqa = Eqa.resolve(settings, "ask")
    if memory and eqa.reasoner.explores:
        raise Refused(f"{eqa.settings.policy} explores, so it needs a house, not recorded frames.")
    scene = "" if memory else f"{arguments.seed or 0}-{arguments.house or 0}"
    visit = Visit("house", scene) if scene else None
    question = Question(
        "0", arguments.question, choices=tuple(arguments.choices), scene=scene, memory=str(memory or ""), visit=visit
    )
    (job,), interrupted = (jobs := _jobs({EpisodeSetup("ask"): question})), catch_interrupts()
    with eqa.run.locked(), _workers(eqa, jobs, None, False, 1, interrupted) as workers:
        about = scene or question.memory
        manifest = eqa.manifest(command="ask", question=question.text, choices=arguments.choices, about=about)
        manifest.contents |= question_contents([question], None)
        asking = start_or_resume(eqa.run, manifest, [job], interrupted, attempts=1)
        asking.complete([job], workers)
        if not (record := asking.records.get(job.id)):
            raise KeyboardInterrupt
        publish(eqa.run, [record])
    if record.outcome == "error" or not record.question:
        raise Fault(record.reason)
    cited = f"Frames: {'; '.join(record.question.cited) or 'none'}"
    print(f"{record.question.answer}\n{cited}\nBy {eqa.manifest().authors['answers']}")
    print(f"Report: {eqa.run.path / 'report.html'}")
    return 0


def _refuse_unused_by_reasoner(given: list[str], name: str, at_site: bool) -> Reasoner:
    reasoner: Reasoner = plugins.load("reasoner", name)
    several_views = reasoner.sees and not reasoner.single_view
    conditions = {
        OptionCondition.SIGHT: reasoner.sees,
        OptionCondition.SEVERAL_FRAMES: several_views and not reasoner.explores,
        OptionCondition.WALK: several_views,
        OptionCondition.CAN_STOP_EARLY: reasoner.stops_early,
    }
    refuse_unused(given, f"the reasoner {name}", conditions)
    refuse_unused(given, "recorded frames", {OptionCondition.WALK: at_site})
    return reasoner


def _jobs(questions: dict[EpisodeSetup, Question]) -> dict[Job, Question]:
    return {Job(setup, question.text, as_mission=False): question for setup, question in questions.items()}


@contextmanager
def _workers(
    eqa: Eqa,
    jobs: dict[Job, Question],
    judge: ModelSettings | None,
    grounded: bool,
    count: int | None,
    canceled: Cancellation,
) -> Iterator[Sequence[QuestionWorker]]:
    """A site needs a graph for each worker. Without one, all share a graph, and wait for the model side by side."""
    walking, questions = any(each.visit for each in jobs.values()), {job.id: each for job, each in jobs.items()}
    cores = graphs_that_fit(GRAPH_BYTES)
    count = min(count or (cores if walking else 1 if eqa.model.local else CONCURRENCY), len(jobs))
    with ExitStack() as opened:
        marker = Judge(opened.enter_context(closing(ModelClient(eqa.cached(judge)))) if judge else None, grounded)
        graphs = [
            opened.enter_context(
                closing(Answering(eqa.graph(SITE if walking else None), eqa.run.path / "logs" / f"worker{number}"))
            )
            for number in range(count if walking else 1)
        ]
        yield [
            QuestionWorker(eqa.run, graphs[number % len(graphs)], marker, questions, canceled)
            for number in range(count)
        ]

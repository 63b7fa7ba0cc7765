"""The jobs, workers and option checks that `vla ask` shares with `vla eval` of a question suite."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from eqa_nodes.inquiry import Reasoner
from vla_bringup.cli.sweep_runner import graphs_that_fit
from vla_bringup.graphs.eqa import SITE_NODE, EqaGraphBuilder
from vla_bringup.options import OptionCondition, refuse_unused
from vla_core import plugins
from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.questions import Question
from vla_core.suite import EpisodeSetup
from vla_eval.questions.judging import Judge
from vla_eval.questions.worker import AnsweringGraph, QuestionWorker
from vla_eval.sweeps.episode_runner import Job

DEFAULT_CONCURRENT_QUESTIONS = 32  # at a remote model's endpoint
EQA_GRAPH_BYTES = 3_000_000_000  # with a local model and the detector


def refuse_unused_by_reasoner(given: list[str], name: str, has_site: bool) -> Reasoner:
    """Returns the reasoner of that name."""
    reasoner: Reasoner = plugins.load("reasoner", name)
    uses_several_views = reasoner.sees and not reasoner.single_view
    conditions = {
        OptionCondition.USES_FRAMES: reasoner.sees,
        OptionCondition.SEVERAL_FRAMES: uses_several_views and not reasoner.explores,
        OptionCondition.NAVIGATION: uses_several_views,
        OptionCondition.CAN_STOP_EARLY: reasoner.stops_early,
    }
    refuse_unused(given, f"the reasoner {name}", conditions)
    refuse_unused(given, "recorded frames", {OptionCondition.NAVIGATION: has_site})
    return reasoner


def question_jobs(questions: dict[EpisodeSetup, Question]) -> dict[Job, Question]:
    return {Job(setup, question.text, as_mission=False): question for setup, question in questions.items()}


@contextmanager
def open_question_workers(
    builder: EqaGraphBuilder,
    jobs: dict[Job, Question],
    canceled: Cancellation,
    count: int | None,
    judge_model: ModelSettings | None = None,
    grounded: bool = False,
) -> Iterator[Sequence[QuestionWorker]]:
    """A site needs a graph for each worker. Without one, all workers share a graph and call the model concurrently."""
    has_site = any(question.visit for question in jobs.values())
    questions_by_id = {job.id: question for job, question in jobs.items()}
    count = min(count or _default_worker_count(builder, has_site), len(jobs))
    with ExitStack() as stack:
        judge_client = None
        if judge_model:
            judge_client = stack.enter_context(closing(ModelClient(builder.with_cache(judge_model))))
        judge = Judge(judge_client, grounded)
        graphs = []
        for number in range(count if has_site else 1):
            description = builder.graph(SITE_NODE if has_site else None)
            logs = builder.run.path / "logs" / f"worker{number}"
            graphs.append(stack.enter_context(closing(AnsweringGraph(description, logs))))
        yield [
            QuestionWorker(builder.run, graphs[number % len(graphs)], judge, questions_by_id, canceled)
            for number in range(count)
        ]


def _default_worker_count(builder: EqaGraphBuilder, has_site: bool) -> int:
    if has_site:
        return graphs_that_fit(EQA_GRAPH_BYTES)
    return 1 if builder.model.local else DEFAULT_CONCURRENT_QUESTIONS

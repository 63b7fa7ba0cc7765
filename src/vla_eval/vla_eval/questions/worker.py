"""Puts a sweep's questions to a graph, and has the answers marked. Many workers may share one graph."""

import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.questions import Question
from vla_core.status import Code, Fault
from vla_eval.questions.judging import Judge
from vla_eval.sweeps.episode_runner import Job
from vla_interfaces.action import AnswerQuestion
from vla_interfaces.msg import Answer
from vla_interfaces.srv import EnterSite, SiteScores
from vla_ros.clients import BlockingActionClient, BlockingServiceClient
from vla_ros.convert import status_from
from vla_ros.runtime.private_graph import PrivateGraph, private_graph
from vla_ros.runtime.supervisor import Graph
from vla_runs.question_bags import AnswerScore, write_answer
from vla_runs.run_folder import RunFolder


class _Clients:
    def __init__(self, graph: PrivateGraph) -> None:
        self.check = check = graph.supervisor.check
        self.answer = BlockingActionClient(graph.node, AnswerQuestion, "answer_question", check)
        self.enter = BlockingServiceClient(graph.node, EnterSite, "enter_site", check)
        self.scores = BlockingServiceClient(graph.node, SiteScores, "site_scores", check)


class Answering:
    """A graph that starts when it is first asked, and again after one of its nodes has died."""

    def __init__(self, graph: Graph, logs: Path) -> None:
        self._graph, self._logs, self._running = graph, logs, ExitStack()
        self._changed, self._users = threading.Condition(), 0
        self._clients: _Clients | None = None

    def ask(self, question: Question, canceled: Cancellation) -> tuple[Any, dict[str, float]]:
        """The answer, and the site's own scores."""
        clients = self._borrow()
        try:
            if question.visit:
                clients.enter.checked(canceled, **vars(question.visit))
            result = clients.answer(canceled, question=question.text, choices=question.choices, memory=question.memory)
            status_from(result.status).check()
            walk = clients.scores.checked() if question.visit and result.answer.steps else None
            return result.answer, dict(zip(walk.names, walk.values, strict=True)) if walk else {}
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    def close(self) -> None:
        self._clients = None
        self._running.close()

    def _borrow(self) -> _Clients:
        with self._changed:
            while self._clients and not self._alive(self._clients):
                if self._users:
                    self._changed.wait()
                else:
                    self.close()
            self._clients = self._clients or _Clients(
                self._running.enter_context(private_graph(self._graph, self._logs))
            )
            self._users += 1
            return self._clients

    def _alive(self, clients: _Clients) -> bool:
        try:
            clients.check()
        except Fault:
            return False
        return True


@dataclass(frozen=True)
class QuestionWorker:
    run: RunFolder
    answering: Answering
    judge: Judge
    questions: Mapping[str, Question]  # by the ids of their jobs
    canceled: Cancellation

    def available(self) -> bool:
        return True

    def attempt(self, job: Job) -> None:
        question = self.questions[job.id]
        answer = Answer()
        try:
            answer, walk = self.answering.ask(question, self.canceled)
            verdict = self.judge.verdict(question, answer, walk, self.canceled)
        except Fault as fault:
            if fault.status.code is not Code.ERROR:
                raise
            verdict = AnswerScore(status=fault.status)  # stored with its question, so that its category counts it
        self.run.set_aside(job.id)
        write_answer(self.run.bag(job.id), job.setup, question, answer, verdict)

    def close(self) -> None:
        pass

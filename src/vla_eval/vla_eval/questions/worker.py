"""Question worker: sends a sweep's questions to a graph, and has the answers judged. Workers may share a graph."""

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


class _QuestionClients:
    def __init__(self, graph: PrivateGraph) -> None:
        check = graph.supervisor.check
        self.check = check
        self.answer = BlockingActionClient(graph.node, AnswerQuestion, "answer_question", check)
        self.enter = BlockingServiceClient(graph.node, EnterSite, "enter_site", check)
        self.scores = BlockingServiceClient(graph.node, SiteScores, "site_scores", check)


class AnsweringGraph:
    """A shared question-answering graph. It starts on the first question, and restarts after a node has died."""

    def __init__(self, graph: Graph, logs: Path) -> None:
        self._graph = graph
        self._logs = logs
        self._lifetime = ExitStack()
        self._changed = threading.Condition()
        self._active_requests = 0
        self._clients: _QuestionClients | None = None

    def ask(self, question: Question, canceled: Cancellation) -> tuple[Any, dict[str, float]]:
        """Return the answer, and the site's scores of the robot's path."""
        clients = self._acquire_clients()
        try:
            if question.visit:
                clients.enter.checked(canceled, **vars(question.visit))
            result = clients.answer(canceled, question=question.text, choices=question.choices, memory=question.memory)
            status_from(result.status).check()
            if not (question.visit and result.answer.steps):
                return result.answer, {}
            path_scores = clients.scores.checked()
            return result.answer, dict(zip(path_scores.names, path_scores.values, strict=True))
        finally:
            with self._changed:
                self._active_requests -= 1
                self._changed.notify_all()

    def close(self) -> None:
        self._clients = None
        self._lifetime.close()

    def _acquire_clients(self) -> _QuestionClients:
        with self._changed:
            while self._clients and not self._is_alive(self._clients):
                if self._active_requests:
                    self._changed.wait()
                else:
                    self.close()
            if self._clients is None:
                graph = self._lifetime.enter_context(private_graph(self._graph, self._logs))
                self._clients = _QuestionClients(graph)
            self._active_requests += 1
            return self._clients

    def _is_alive(self, clients: _QuestionClients) -> bool:
        try:
            clients.check()
        except Fault:
            return False
        return True


@dataclass(frozen=True)
class QuestionWorker:
    """A `SweepWorker` whose jobs are questions: it asks one, judges the answer and writes the bag."""

    run: RunFolder
    answering: AnsweringGraph
    judge: Judge
    questions: Mapping[str, Question]  # by the ids of their jobs
    canceled: Cancellation

    def available(self) -> bool:
        return True

    def attempt(self, job: Job) -> None:
        question = self.questions[job.id]
        answer = Answer()
        try:
            answer, path_scores = self.answering.ask(question, self.canceled)
            score = self.judge.score(question, answer, path_scores, self.canceled)
        except Fault as fault:
            if fault.status.code is not Code.ERROR:
                raise
            score = AnswerScore(status=fault.status)  # stored with its question, so that its category counts it
        self.run.archive_attempt(job.id)
        write_answer(self.run.bag(job.id), job.setup, question, answer, score)

    def close(self) -> None:
        pass

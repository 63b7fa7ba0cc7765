"""One question's bag. Many questions are open at once, so each is written whole when it has its answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vla_core.models.messages import ModelCall
from vla_core.questions import Question
from vla_core.status import Status
from vla_core.suite import EpisodeSetup
from vla_interfaces import msg
from vla_ros import convert, topics
from vla_runs.bag_writer import write_bag


@dataclass(frozen=True)
class AnswerScore:
    right: bool | None = None  # None if nobody knows
    scores: Mapping[str, float] = field(default_factory=dict)
    calls: Sequence[ModelCall] = ()  # of the judge
    status: Status = field(default_factory=Status)


def write_answer(path: Path, setup: EpisodeSetup, question: Question, answer: msg.Answer, verdict: AnswerScore) -> None:
    start = msg.EpisodeStart(id=path.name, instruction=question.text, lockstep=True, **vars(setup))
    known = {name: getattr(question, name) for name in ("id", "category", "scene", "text", "choices", "reference")}
    end = msg.EpisodeEnd(id=path.name, steps=len(answer.steps), status=convert.status_message(verdict.status))
    end.scored, end.success = verdict.right is not None, bool(verdict.right)
    end.score_names, end.scores = list(verdict.scores), list(map(float, verdict.scores.values()))
    asked = msg.Question(**known, judge_calls=convert.call_messages(verdict.calls))
    write_bag(
        path, {topics.EPISODE_START: start, topics.QUESTION: asked, topics.ANSWER: answer, topics.EPISODE_END: end}
    )

"""Question bags. Many questions are open at once, so each bag is written in one go, after the answer."""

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
    """The judge's result for one answer."""

    right: bool | None = None  # None if the question has no reference answer
    scores: Mapping[str, float] = field(default_factory=dict)
    calls: Sequence[ModelCall] = ()  # the judge's model calls
    status: Status = field(default_factory=Status)


def write_answer(path: Path, setup: EpisodeSetup, question: Question, answer: msg.Answer, score: AnswerScore) -> None:
    start = msg.EpisodeStart(id=path.name, instruction=question.text, lockstep=True, **vars(setup))
    fields = {name: getattr(question, name) for name in ("id", "category", "scene", "text", "choices", "reference")}
    asked = msg.Question(**fields, judge_calls=convert.call_messages(score.calls))
    end = msg.EpisodeEnd(
        id=path.name,
        steps=len(answer.steps),
        status=convert.status_message(score.status),
        scored=score.right is not None,
        success=bool(score.right),
        score_names=list(score.scores),
        scores=list(map(float, score.scores.values())),
    )
    write_bag(
        path, {topics.EPISODE_START: start, topics.QUESTION: asked, topics.ANSWER: answer, topics.EPISODE_END: end}
    )

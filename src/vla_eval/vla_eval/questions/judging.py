"""Marks an answer: by the key, by LLM-Match, or by EXPRESS-Bench's exploration-answer consistency."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient, Unusable
from vla_core.models.messages import Request
from vla_core.questions import Question
from vla_core.status import Code, Status
from vla_runs.question_bags import AnswerScore

MARKS = range(1, 6)
GOOD = 4  # the least mark of a success
SCALE = "from 1, for an answer that is wholly unlike the reference, to 5, for one that means the same"
MATCH = f"Mark the response to a question about a home, {SCALE}. Matching any accepted answer counts in full."
GROUNDING = (
    "Mark the response to a question about a home. The picture is where the robot stood when it answered. First give "
    "1 if it shows the thing asked about and the response describes it rightly, 0.5 if it shows the thing but the "
    f"response misdescribes it, or 0 if it does not show it. Then give a mark {SCALE}."
)
MARK = re.compile(r"(?:\A|mark:)[\s*]*(\d{1,3})(?:\s*/\s*5)?[ \t.*]*(?:\Z|\r?\n)", re.IGNORECASE)
PAIR = re.compile(r"(?:\A|mark:)[\s*]*(0\.5|[01](?:\.0)?)\s*,\s*([1-5])[ \t.*]*(?:\Z|\r?\n)", re.IGNORECASE)


@dataclass(frozen=True)
class Judge:
    model: ModelClient | None
    grounded: bool = False

    def verdict(
        self, question: Question, answer: Any, walk: Mapping[str, float], canceled: Cancellation
    ) -> AnswerScore:
        if not question.reference:
            return AnswerScore(scores=walk)
        if question.choices:
            right = question.choices[answer.choice] == question.reference
            return AnswerScore(right, {"accuracy": right, **walk})
        assert self.model
        model, response = self.model.apart(), trimmed(answer.text)
        try:
            scores = (
                _grounded(model, question, answer, walk, canceled)
                if self.grounded
                else _match(model, question, response, canceled)
            )
            verdict = AnswerScore(scores["mark"] >= GOOD, {**scores, **walk})
        except Unusable as problem:
            verdict = AnswerScore(status=Status(Code.ERROR, f"The judge's mark cannot be read. {problem}"))
        return replace(verdict, calls=model.take_calls())


def trimmed(answer: str) -> str:
    """As OpenEQA does: what follows the last full stop is dropped."""
    return answer[: answer.rindex(".") + 1] if "." in answer else answer


def _match(model: ModelClient, question: Question, response: str, canceled: Cancellation) -> dict[str, float]:
    mark = 1
    if response.strip():
        request = Request(MATCH, (_case(question, response, "N"),), max_tokens=32, temperature=0.2, seed=1234)
        mark = model.ask(request, _read_mark, canceled, attempts=1)
    return {"llm_match": 100 * (mark - 1) / 4, "mark": mark}


def _grounded(
    model: ModelClient, question: Question, answer: Any, walk: Mapping[str, float], canceled: Cancellation
) -> dict[str, float]:
    request = Request(
        GROUNDING, (*filter(None, [bytes(answer.last_view.data)]), _case(question, answer.text, "G, N")), max_tokens=32
    )
    grounding, mark = map(float, model.ask(request, lambda reply: _read(PAIR, reply), canceled, attempts=1))
    scores = {"eac": 100 * grounding * mark / 5, "eac_ungrounded": 100 * mark / 5, "mark": mark}
    if "shortest_path" in walk:
        longer = max(walk["path_length"], walk["shortest_path"])
        scores["eac_path"] = scores["eac"] * (walk["shortest_path"] / longer if longer else 1)
    return scores


def _case(question: Question, response: str, form: str) -> str:
    others = "".join(f"\nAlso accepted: {each}" for each in question.extra_answers)
    said = " ".join(response.split())  # on one line, so that it cannot pass for another field
    fields = f"Question: {question.text}\nReference: {question.reference}{others}\nResponse: {said}"
    return f"{fields}\nReply only `Your mark: {form}`."


def _read_mark(reply: str) -> int:
    mark = int(_read(MARK, reply))
    if mark not in MARKS:
        raise Unusable(f"It gave {mark}, on a scale from {MARKS[0]} to {MARKS[-1]}.")
    return mark


def _read(pattern: re.Pattern[str], reply: str) -> Any:
    if len(found := set(pattern.findall(reply.strip()))) != 1:
        raise Unusable(f"It said: {reply[:80]!r}")
    return found.pop()

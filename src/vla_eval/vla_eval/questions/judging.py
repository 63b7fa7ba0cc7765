"""Answer judging: by the answer key, by LLM-Match, or by EXPRESS-Bench's exploration-answer consistency (EAC)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient, UnusableReply
from vla_core.models.messages import ModelRequest
from vla_core.questions import Question
from vla_core.status import Code, Status
from vla_runs.question_bags import AnswerScore

MARK_SCALE = range(1, 6)
MIN_PASSING_MARK = 4
MAX_REPLY_TOKENS = 32  # as in OpenEQA; the client adds room for reasoning
SCALE_WORDING = "from 1, for an answer that is wholly unlike the reference, to 5, for one that means the same"
LLM_MATCH_PROMPT = (
    f"Mark the response to a question about a home, {SCALE_WORDING}. Matching any accepted answer counts in full."
)
EAC_PROMPT = (
    "Mark the response to a question about a home. The picture is where the robot stood when it answered. First give "
    "1 if it shows the thing asked about and the response describes it rightly, 0.5 if it shows the thing but the "
    f"response misdescribes it, or 0 if it does not show it. Then give a mark {SCALE_WORDING}."
)
MARK_PATTERN = re.compile(r"(?:\A|mark:)[\s*]*(\d{1,3})(?:\s*/\s*5)?[ \t.*]*(?:\Z|\r?\n)", re.IGNORECASE)
GROUNDING_AND_MARK_PATTERN = re.compile(
    r"(?:\A|mark:)[\s*]*(0\.5|[01](?:\.0)?)\s*,\s*([1-5])[ \t.*]*(?:\Z|\r?\n)", re.IGNORECASE
)


@dataclass(frozen=True)
class Judge:
    """Scores answers. An open question needs `model`; `grounded` selects EAC in place of LLM-Match."""

    model: ModelClient | None
    grounded: bool = False

    def score(
        self, question: Question, answer: Any, path_scores: Mapping[str, float], canceled: Cancellation
    ) -> AnswerScore:
        """`path_scores` are the site's measures of the robot's path, which the result includes."""
        if not question.reference:
            return AnswerScore(scores=path_scores)
        if question.choices:
            correct = question.choices[answer.choice] == question.reference
            return AnswerScore(correct, {"accuracy": correct, **path_scores})
        assert self.model
        model = self.model.apart()
        try:
            if self.grounded:
                scores = _eac_scores(model, question, answer, path_scores, canceled)
            else:
                scores = _llm_match_scores(model, question, _without_unfinished_sentence(answer.text), canceled)
            result = AnswerScore(scores["mark"] >= MIN_PASSING_MARK, {**scores, **path_scores})
        except UnusableReply as problem:
            result = AnswerScore(status=Status(Code.ERROR, f"The judge's mark cannot be read. {problem}"))
        return replace(result, calls=model.take_calls())


def _without_unfinished_sentence(answer: str) -> str:
    """As OpenEQA does: what follows the last full stop is dropped."""
    return answer[: answer.rindex(".") + 1] if "." in answer else answer


def _llm_match_scores(
    model: ModelClient, question: Question, response: str, canceled: Cancellation
) -> dict[str, float]:
    mark = 1
    if response.strip():
        case = _case_text(question, response, "N")
        request = ModelRequest(LLM_MATCH_PROMPT, (case,), max_tokens=MAX_REPLY_TOKENS, temperature=0.2, seed=1234)
        mark = model.ask(request, _parse_mark, canceled, attempts=1)
    return {"llm_match": 100 * (mark - 1) / 4, "mark": mark}


def _eac_scores(
    model: ModelClient, question: Question, answer: Any, path_scores: Mapping[str, float], canceled: Cancellation
) -> dict[str, float]:
    image = bytes(answer.last_view.data)
    case = _case_text(question, answer.text, "G, N")
    request = ModelRequest(EAC_PROMPT, (image, case) if image else (case,), max_tokens=MAX_REPLY_TOKENS)
    grounding, mark = model.ask(request, _parse_grounding_and_mark, canceled, attempts=1)
    scores = {"eac": 100 * grounding * mark / 5, "eac_ungrounded": 100 * mark / 5, "mark": mark}
    if "shortest_path" in path_scores:
        longer = max(path_scores["path_length"], path_scores["shortest_path"])
        scores["eac_path"] = scores["eac"] * (path_scores["shortest_path"] / longer if longer else 1)
    return scores


def _case_text(question: Question, response: str, reply_format: str) -> str:
    others = "".join(f"\nAlso accepted: {answer}" for answer in question.extra_answers)
    one_line = " ".join(response.split())  # so that no part of it can pass for another field
    fields = f"Question: {question.text}\nReference: {question.reference}{others}\nResponse: {one_line}"
    return f"{fields}\nReply only `Your mark: {reply_format}`."


def _parse_mark(reply: str) -> int:
    mark = int(_only_match(MARK_PATTERN, reply))
    if mark not in MARK_SCALE:
        raise UnusableReply(f"It gave {mark}, on a scale from {MARK_SCALE[0]} to {MARK_SCALE[-1]}.")
    return mark


def _parse_grounding_and_mark(reply: str) -> tuple[float, float]:
    grounding, mark = _only_match(GROUNDING_AND_MARK_PATTERN, reply)
    return float(grounding), float(mark)


def _only_match(pattern: re.Pattern[str], reply: str) -> Any:
    matches = set(pattern.findall(reply.strip()))
    if len(matches) != 1:
        raise UnusableReply(f"It said: {reply[:80]!r}")
    return matches.pop()

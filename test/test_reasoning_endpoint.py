"""Every role at an endpoint that spends 1,300 tokens on reasoning and gives no logprobs, with no option for it."""

import json

import pytest
from graphs import records, summary
from scripted_model import ScriptedModel, step

from vla_core.models.stand_in import after_reasoning, error_response, serving

pytestmark = pytest.mark.slow
REASONING_TOKENS = 1300
QUESTIONS = [
    {"question_id": "free", "question": "What is on the shelf?", "answer": "A vase"},
    {"question_id": "choice", "question": "What colour is it?", "answer": "blue", "choices": ["red", "blue"]},
]
SWEEP = ("eval", "openeqa", "--questions=q.json", "--policy=blind", "--model=m", "--judge-model=m", "--out=run")


def answer_or_mark(body):
    text = json.dumps(body["messages"])
    if "Your mark" in text:
        return "Your mark: 5" if "Response: A vase" in text else "Your mark: 1"
    return "**Blue**" if "Options" in text else "A vase."


def test_it_plans_writes_the_program_and_verifies(vla, tmp_path):
    def plan_for(request):
        return {"steps": [step("put", request.ids("can"), relation="in", targets=request.ids("bin"))], "cannot_do": []}

    def program_for(request):
        return "DONE" if "It ran to its end" in request.text else "put(find('can'), 'in', find('bin'))"

    model = ScriptedModel(plan_for, program_for)
    with serving(after_reasoning(model, REASONING_TOKENS)) as address:
        vla("mission", "bin the can", "--model=m", "--program-model=m", "--out=run", OPENAI_BASE_URL=address)
    (record,) = records(tmp_path / "run")
    assert (record["outcome"], record["mission"]["outcome"]) == ("success", "completed")
    assert len({request.system for request in model.requests}) == 3
    assert record["mission"]["model_calls"] == len(model.requests)
    assert record["mission"]["tokens"] > REASONING_TOKENS * len(model.requests)


def test_it_answers_chooses_and_judges_and_the_results_say_that_it_gave_no_logprobs(vla, tmp_path):
    (tmp_path / "q.json").write_text(json.dumps(QUESTIONS))
    with serving(after_reasoning(answer_or_mark, REASONING_TOKENS)) as address:
        said = vla(*SWEEP, OPENAI_BASE_URL=address)
    scores = summary(tmp_path / "run")
    assert (scores["llm_match"], scores["accuracy"], scores["errors"], scores["without_logprobs"]) == (100, 1, 0, 1)
    assert "not from logprobs" in said
    assert "not from logprobs" in (tmp_path / "run" / "report.html").read_text()


def test_the_effort_and_the_limit_reach_the_answerer_and_the_judge_and_are_recorded(vla, tmp_path):
    (tmp_path / "q.json").write_text(json.dumps(QUESTIONS[:1]))
    sent = []
    with serving(lambda body: sent.append(body) or answer_or_mark(body)) as address:
        vla(*SWEEP, "--reasoning-effort=low", "--model-max-tokens=2000", OPENAI_BASE_URL=address)
    assert [(body["reasoning_effort"], body["max_tokens"]) for body in sent] == [("low", 2000)] * 2
    assert (tmp_path / "run" / "run.json").read_text().count("up to 2000 tokens, reasoning effort low") == 2


@pytest.mark.parametrize(
    "words", [("mission", "bin the can", "--model=m"), (*SWEEP, "--workers=1")], ids=lambda w: w[0]
)
def test_a_spent_quota_ends_the_run_as_bad_set_up_after_one_request(vla, tmp_path, words):
    (tmp_path / "q.json").write_text(json.dumps(QUESTIONS))
    sent = []
    spent = error_response(429, "You exceeded your current quota.", code="insufficient_quota")
    with serving(lambda body: sent.append(body) or spent) as address:
        assert "no quota or credit" in vla(*words, status=2, OPENAI_BASE_URL=address)
    assert len(sent) == 1

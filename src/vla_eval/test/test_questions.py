import json
from contextlib import closing

import pytest

from vla_core.cancellation import Cancellation
from vla_core.models.client import ModelClient
from vla_core.models.settings import ModelSettings
from vla_core.models.stand_in import serving
from vla_core.questions import Question
from vla_core.status import Code, Refused
from vla_eval.questions.files import read_questions
from vla_eval.questions.judging import Judge
from vla_interfaces.msg import Answer

TABLE = """scene,floor,question,choices,answer,label
00001-abc,0,Is the lamp on?,"['(skip)', 'Yes, it is', ""No, it isn't"", '(skip)']",C,state
"""
STARTS = "scene_floor,init_x,init_y,init_z,init_angle\n00001-abc_0,1.5,0.1,-2,0.7\n"


@pytest.fixture(scope="module")
def mark():
    replies, heard = [], []
    with (
        serving(lambda body: heard.append(body) or replies.pop()) as url,
        closing(ModelClient(ModelSettings(name="judge", base_url=url))) as model,
    ):

        def verdict(reply, answer="A mirror. Or", grounded=False, **walk):
            replies[:], heard[:] = [reply], []
            question = Question("0", "What is there?", "A mirror", extra_answers=("A glass",))
            return Judge(model, grounded).verdict(question, Answer(text=answer), walk, Cancellation()), heard

        yield verdict


@pytest.mark.parametrize(
    ("reply", "score"),
    [("5", 100), ("Your mark: 2", 25), ("Close.\n**Your mark:** 4.\nBecause.", 75), ("1", 0)],
)
def test_llm_match_is_the_mark_as_a_percentage(mark, reply, score):
    verdict, (sent,) = mark(reply)
    assert (verdict.scores["llm_match"], sent["temperature"], sent["seed"], sent["max_tokens"]) == (
        score,
        0.2,
        1234,
        32,
    )
    assert "Also accepted: A glass\nResponse: A mirror.\n" in sent["messages"][-1]["content"][0]["text"]


@pytest.mark.parametrize("reply", ["", "Good", "4.5", "3 or 4", "Your mark: 2\nYour mark: 5", "2 chairs are named"])
def test_an_unreadable_mark_is_an_error_and_no_score(mark, reply):
    verdict, _ = mark(reply)
    assert (verdict.status.code, verdict.scores, verdict.calls[0].reply) == (Code.ERROR, {}, reply)


def test_no_answer_scores_nothing_without_asking(mark):
    verdict, heard = mark("5", answer=" ")
    assert (verdict.scores["llm_match"], heard) == (0, [])


def test_eac_weighs_the_mark_by_grounding_and_by_the_path(mark):
    verdict, _ = mark("Your mark: 0.5, 4", grounded=True, shortest_path=3.0, path_length=12.0)
    assert [verdict.scores[name] for name in ("eac", "eac_ungrounded", "eac_path")] == [40, 80, 10]


@pytest.mark.parametrize(
    "saved",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n") + ",,,,,\r\n",
        "HM-EQA\n\n" + TABLE.replace("scene,floor,q", "Scene,FLOOR, Q"),
        "sep=,\n" + TABLE.replace("abc,0,", "abc,0.0,").replace("label", "label,,Notes") + "\n\n",
    ],
)
def test_hm_eqas_table_reads_however_it_was_saved(tmp_path, saved):
    (tmp_path / "q.csv").write_bytes(saved.encode())
    (tmp_path / "Scene_Init_Poses.CSV").write_text(STARTS.replace(",", ";").replace(".", ","))
    (question,) = read_questions(tmp_path / "q.csv")
    assert (question.reference, question.category, question.visit.start) == (
        "No, it isn't",
        "state",
        (1.5, 0.1, -2, 0.7),
    )


@pytest.mark.parametrize(
    ("entries", "why"),
    [
        ([], "no questions"),
        ({"question": "Why?"}, "must be a list"),
        ([{"question": "Why?", "anwser": "So"}], "entry 1: 'anwser' is not a key. Did you mean 'answer'"),
        ([{"question": "Why?", "answer": "B", "choice": ["x", "y"]}], "Did you mean 'choices'"),
        ([{"question": "Why?", "reply": "So"}], "entry 1: it needs `answer`.*reply"),
        ([{"question": "Why?", "answer": "So", "start_position": "123"}], "`start_position` must be a list"),
        ([{"question": "Why?", "answer": "So", "question_id": 1}] * 2, "entry 2.*twice"),
        ([{"question": "Why?", "answer": "C", "choices": ["x", "y"]}], "neither"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(tmp_path, entries, why):
    (tmp_path / "q.json").write_text(json.dumps(entries))
    with pytest.raises(Refused, match=why):
        read_questions(tmp_path / "q.json")


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        (
            "q.json",
            '[{"Question ID": 7, "Question": "What\\u00a0is it?", "answer": 3, "by": 0}, {}]'.encode("utf-16"),
        ),
        ("q.JSONL", b'\xef\xbb\xbf\r\n{"questionId": "7", "question": "What is it?", "answer": "3"}\r\n\r\n'),
        ("q.csv", b"Question;Answer;Question ID\r\n;;\r\nWhat is it?;3;7\r\nQuestion;Answer;Question ID\r\n"),
    ],
)
def test_each_form_of_a_file_gives_the_same_question(tmp_path, name, saved):
    (tmp_path / name).write_bytes(saved)
    (question,) = read_questions(tmp_path / name)
    assert (question.id, question.text, question.reference) == ("7", "What is it?", "3")


@pytest.mark.parametrize(
    ("name", "saved", "why"),
    [
        ("q.jsonl", b'{"question": "Why?", "answer": "So"}\n\n{"question": "Why?",}', "line 3 is not valid JSON"),
        ("q.csv", b"qestion,answer\nWhy?,So", "Did you mean 'question'"),
        ("q.csv", b"question,answer,\nWhy,then?,So", "line 2 has more cells"),
        ("q.csv", "question,answer\nCafé?,So".encode("cp1252"), "Save it as UTF-8"),
        ("q.xlsx", b"PK", "Save its sheet as CSV"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(tmp_path, name, saved, why):
    (tmp_path / name).write_bytes(saved)
    with pytest.raises(Refused, match=why):
        read_questions(tmp_path / name)

"""Question files as NumPy, pandas and people write them."""

import csv
import io
import json
import random

import numpy as np
import pytest

from vla_core.status import Refused
from vla_eval.questions.files import read_questions

WORDS = ("red", "on the sofa", "it's", 'a 6" pot', "left, low", "a;b", "caf\u00e9", "3", "#2", "a/b", "\U0001f600")
TABLE = """scene,floor,question,choices,answer,label
00001-abc,0,Is the lamp on?,"['(skip)', 'Yes, it is', ""No, it isn't"", '(skip)']",C,state
"""
STARTS = "scene_floor,init_x,init_y,init_z,init_angle\n00001-abc_0,1.5,0.1,-2,0.7\n"


def read(tmp_path, text, name="q.csv"):
    (tmp_path / name).write_text(text, newline="")
    return read_questions(tmp_path / name)


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def test_numpys_lists_keep_their_items_apart(tmp_path):
    (question,) = read(tmp_path, "question,answer,choices\nWhere is the cat?,B,['upstairs' 'outside' 'in bed']\n")
    assert (question.choices, question.reference) == (("upstairs", "outside", "in bed"), "outside")


def test_any_table_that_a_program_writes_is_read_back(tmp_path):
    rng = random.Random(0)
    for _ in range(200):
        printed = rng.choice([str, json.dumps, lambda items: str(np.array(items))])
        wanted = [
            (f"Is it {rng.choice(WORDS)}?", rng.choice(WORDS), tuple(rng.choices(WORDS, k=rng.randint(0, 12))))
            for _ in range(3)
        ]
        rows = [("question", "answer", "extra_answers")]
        rows += [(text, answer, printed(list(extra))) for text, answer, extra in wanted]
        order = rng.sample(range(3), 3)
        text = table(
            ([row[column] for column in order] for row in rows),
            delimiter=rng.choice(",;\t|"),
            quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        )
        assert [(each.text, each.reference, each.extra_answers) for each in read(tmp_path, text)] == wanted


def test_a_delimiter_that_is_lost_or_added_never_shifts_a_row(tmp_path):
    rng = random.Random(0)
    row = "What is on the desk?,a red pen,the study,small things"
    for _ in range(60):
        place = rng.choice([index for index, character in enumerate(row) if character in ", "])
        slip = {",": rng.choice(["", ".", ",,"]), " ": rng.choice([",", ", "])}[row[place]]
        with pytest.raises(Refused, match="line 2"):
            read(tmp_path, f"question,answer,scene,category\n{row[:place]}{slip}{row[place + 1 :]}\n")


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("question,answer,scene\nWhy?,So,attic\nHow?,Thus,\n", "line 3: its `scene` is empty"),
        ("question,answer,episode_history\nWhy?,So, \n", "line 2: its `episode_history` is empty"),
        ("question,answer,extra_answers\nWhy?,So,\"['x', 'y' 'z']\"\n", "must be a list"),
        ("question,answer,extra_answers\nWhy?,So,['it''s']\n", "must be a list"),
        ('question,answer,extra_answers\nHow far?,2,"[1,5, 2,5]"\n', "must be a list"),
        ("question,answer,category\nWhere?,upstairs, in bed\n", "line 2 has a ','"),
        ("question, answer, category\nIs it red, or blue?, red\n", "its answer is a question"),
        ("question,answer,category\nWhy?,cause\n", "line 2 has fewer cells"),
        ("question,answer,extra_answers\nWhy?,['So']\n", "takes one value"),
        ("How?,Thus\nquestion,answer\nWhy?,So\n", "line 1 looks like a row"),
        ("question,answer\nWhy?,So\nanswer,question\nThus,How\n", "line 3 is another header"),
        ("question,answer\nWhy?,#NAME?\n", "spreadsheet's error"),
        ("question,answer\nWhy?,So\n#How?,Thus\n", "line 3 begins with a '#'"),
        ('question,answer\nWhy?,So\n"How?,Thus\n', "line 3: .*Close each quote"),
        ("question,answer,enabled\nWhy?,So,TRUE\nHow?,Thus,FALSE\n", "line 3: `enabled` does not switch"),
        ("question,answer,options\nWhy?,B,x or y\nHow?,A,x or y\n", "no `choices`"),
        ("question,answer,choices\nWhich note?,A,\"['G', 'A']\"\n", "the letter of another"),
    ],
)
def test_a_slip_in_a_table_is_refused_with_its_line(tmp_path, text, problem):
    with pytest.raises(Refused, match=problem):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"scene": None}, "`scene` is empty"),
        ({"scene": float("nan")}, "`scene` is empty"),
        ({"scene": ["attic", "hall"]}, "takes one value"),
        ({"answer": float("nan")}, "needs `answer`"),
        ({"answer": " "}, "needs `answer`"),
        ({"start_position": None}, "`start_position` is empty"),
        ({"start_position": [1500, 0, 2000]}, "in metres"),
    ],
)
def test_a_gap_in_an_entry_is_refused(tmp_path, changes, problem):
    entry = {"question": "Why?", "answer": "So", "scene": "attic", "start_position": [1.5, 0, 2]}
    with pytest.raises(Refused, match=f"entry 2: .*{problem}"):
        read(tmp_path, json.dumps([entry, entry | changes]), "q.json")


def test_a_start_in_degrees_is_refused(tmp_path):
    (tmp_path / "scene_init_poses.csv").write_text("scene_floor,init_x,init_y,init_z,init_angle\nattic_0,1,0,2,90\n")
    with pytest.raises(Refused, match="line 2: a start is in metres and radians"):
        read(tmp_path, "question,answer,scene,floor\nWhy?,So,attic,0\n")


@pytest.mark.parametrize("row", ["Why?,So,cause", "Why?, So, cause", "Why?, So,cause,", "Why?,So, cause ,[]"])
def test_spaces_and_a_missing_last_list_change_nothing(tmp_path, row):
    (question,) = read(tmp_path, f"question,answer,category,extra_answers\n{row}\n")
    assert (question.text, question.reference, question.category) == ("Why?", "So", "cause")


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

import random

import pytest
import yaml

from vla_core.status import Refused
from vla_planner.vocabulary import as_yaml, is_open, read_vocabulary

CLEAN = 'tasks:\n  - id: 0\n    instruction: "Put the café cup in the bin."\n  - instruction: Wave hello\n'


def read(tmp_path, content):
    (tmp_path / "tasks.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_vocabulary(tmp_path / "tasks.yaml")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("tasks", "Tasks").replace("instruction", "Instruction"),
        "tasks:\n- Put the café cup in the bin.\n-\n- Wave  hello\n- Wave hello\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == ["Put the café cup in the bin.", "Wave hello"]


def test_a_mission_may_allow_any_instruction(tmp_path):
    assert read(tmp_path, "Tasks: Any") == []


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("", "no list of `tasks`"),
        ("tasks:\n  - instruction:\xa0a", "ordinary space"),
        ("tasks: []", "no list of `tasks`"),
        ("tasks:\n  - instuction: x", "task 1: 'instuction' is not a key. Did you mean 'instruction'"),
        ("task:\n  - Wave hello", "Did you mean 'tasks'"),
        ("tasks:\n  -\n", "no list of `tasks`"),
        ("tasks:\n  - id: 3", "task 1 has no `instruction`"),
        ("tasks:\n  - instruction: 5", "task 1 has no `instruction`"),
        ("tasks:\n  - instruction: a\n    instruction: b", "line 3.*given twice"),
        ("tasks:\n\t- instruction: a", "line 2 is not valid YAML.*holds a tab"),
        ("tasks:\n  - id:\xa01\n    instruction: a", "Line 2 holds a no-break space"),
        ("tasks:\n  - instruction: 2027-13-45", "Put it in quotes"),
        ("tasks: !!python/object/apply:os.getcwd []", "not valid YAML"),
        (CLEAN.encode("cp1252"), "Save it as UTF-8"),
        ("[" * 5000, "nested too deeply"),
        ("#" * 300_000, "larger than the limit"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_malformed_file_is_refused_with_the_cause(tmp_path, content, problem):
    with pytest.raises(Refused, match=problem):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("tasks", "problem"),
    [
        ("- Wave hello.\n  Hand me the pen.", "line 2: the next line joins"),
        ("- wave hello\n    - hand me the pen", "line 2: the next line joins"),
        ("- instruction: Wave hello.\n    Hand me the pen.", "line 2: the next line joins"),
        ("- Wave.\n- instruction: Open drawer #3 slowly", "line 3: a '#' cuts"),
        ("- Open drawer # 3", "a '#' cuts"),
        ("- Open the #top drawer", "a '#' cuts"),
        ("- Open drawer no. #3 slowly.", "a '#' cuts"),
        ("- Wave.\n- #3 goes in the bin.", "a '#' cuts"),
        ("- {instruction: Take the pen, and wave.}", "a comma cuts"),
        ("  [Take the pen, then wave, Wave]", "a comma cuts"),
        ("  [Take the long, red pen.]", "a comma cuts"),
        ("- \u201cWave hello.\u201d", "curly quotes"),
        ("- instruction: Wave.\n  Enabled: no", "task 1: `enabled` does not switch"),
        ("- instruction: Wave.\n  skip: true", "task 1: `skip` does not switch"),
        ("- instruction: Wave.\ninstruction: Nod.", "outside its list"),
        ("- instruction: Wave.\n  notes:\n  - instruction: Nod.", "indented under task 1"),
    ],
)
def test_a_slip_that_is_valid_yaml_is_refused(tmp_path, tasks, problem):
    with pytest.raises(Refused, match=problem):
        read(tmp_path, f"tasks:\n{tasks}\n")


@pytest.mark.parametrize(
    "tasks",
    [
        '- "Open drawer #3"  # the lowest\n- Wave hello  # 2 times',
        "- 'Open drawer\n  #3'\n#- Nod\n- Wave hello # a greeting",
        "- instruction: >\n    Open drawer\n    #3\n  enabled: true\n- Wave hello",
        "- instruction: 'Open drawer #3'\n  notes: It sticks.\n    See ticket #7\n- Wave hello",
        "  ['Open drawer #3', Wave hello]",
    ],
)
def test_quotes_comments_and_notes_are_no_slips(tmp_path, tasks):
    assert read(tmp_path, f"tasks:\n{tasks}\n") == ["Open drawer #3", "Wave hello"]


def random_instructions(rng, longest):
    words = ("put", "the", "pen", "in", "bin,", "#2", "and", "no", "010", "1:30", "caf\u00e9", "it's", "box.", "-")
    return [" ".join([f"Task{n}", *rng.choices(words, k=rng.randint(1, longest))]) for n in range(rng.randint(2, 4))]


def test_whatever_a_program_writes_is_read_back(tmp_path):
    rng = random.Random(0)
    for _ in range(100):
        instructions = random_instructions(rng, longest=40)
        wrapped = yaml.safe_dump({"tasks": [{"instruction": each} for each in instructions]})
        assert read(tmp_path, wrapped) == read(tmp_path, as_yaml(instructions)) == instructions


def test_whatever_is_typed_without_quotes_is_read_whole_or_refused(tmp_path):
    rng = random.Random(1)
    accepted = 0
    for _ in range(300):
        instructions = random_instructions(rng, longest=5)
        starts = rng.choices(["  - ", "  - instruction: ", "    "], weights=[4, 4, 1], k=len(instructions))
        lines = [f"{start}{each} now" for start, each in zip(starts, instructions, strict=True)]
        try:
            vocabulary = read(tmp_path, "\n".join(["tasks:", *lines]))
        except Refused:
            continue
        assert vocabulary == [f"{each} now" for each in instructions]
        accepted += 1
    assert accepted > 50


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tasks: any", True),
        ("tasks: [Wave hello.]", False),
        ("allow_other_instructions: false\ntasks: [Wave hello.]", False),
        ("allow_other_instructions: true\ntasks: [Wave hello.]", True),
    ],
)
def test_a_list_is_closed_unless_it_allows_other_instructions(tmp_path, text, expected):
    (tmp_path / "tasks.yaml").write_text(text)
    assert is_open(tmp_path / "tasks.yaml") is expected


def test_only_true_or_false_says_whether_other_instructions_are_allowed(tmp_path):
    (tmp_path / "tasks.yaml").write_text("allow_other_instructions: never\ntasks: [Wave hello.]")
    with pytest.raises(Refused, match="true or false"):
        is_open(tmp_path / "tasks.yaml")

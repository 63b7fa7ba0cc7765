import pytest

from vla_core.status import Refused
from vla_planner.vocabulary import read_vocabulary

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

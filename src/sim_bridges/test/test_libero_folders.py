"""What a user's task files take from the tasks that they vary, and folders of them as suites."""

import os
import shutil
from pathlib import Path

import pytest

from sim_bridges.libero.tasks import suite_tasks
from vla_core.status import Refused
from vla_core.suite import load_suite

pytestmark = pytest.mark.skipif("VLA_LIBERO_ASSETS" not in os.environ, reason="LIBERO is not set up: `vla setup test`")
STEM = "open_the_middle_drawer_of_the_cabinet"
PROMPT = "open the middle drawer of the cabinet"
LANGUAGE = "Open the middle layer of the drawer"
GOAL = "(Open wooden_cabinet_1_middle_region)"


@pytest.fixture
def original():
    return suite_tasks("libero_goal")[0]


@pytest.mark.parametrize(
    ("name", "changes", "instruction", "max_steps"),
    [
        (STEM, {}, PROMPT, 300),
        (f"{STEM}_moved", {"-0.09": "-0.11"}, PROMPT, 300),
        ("mine", {"0.04": "0.05"}, PROMPT, 300),
        (f"{STEM}_polite", {LANGUAGE: "Please open it"}, "Please open it", 300),
        (STEM, {LANGUAGE: "Shut it", GOAL: GOAL.replace("Open", "Close")}, "Shut it", 300),
        (f"{STEM}_and_cook", {LANGUAGE: "Open and cook", GOAL: f"{GOAL} (Turnon flat_stove_1)"}, "Open and cook", 600),
    ],
)
def test_a_variant_keeps_its_suites_budget_and_its_prompt_unless_reworded(
    tmp_path, original, name, changes, instruction, max_steps
):
    text = original.bddl.read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    (path := tmp_path / f"{name}.bddl").write_text(text)
    suite = load_suite(str(path))
    assert (suite.instructions, suite.for_task(0).max_steps) == ((instruction,), max_steps)


def test_a_folder_is_a_suite_whose_tasks_keep_their_own_protocols(tmp_path, original):
    shutil.copy(suite_tasks("libero_10")[2].bddl, tmp_path / "task 10.BDDL")
    shutil.copy(original.bddl, tmp_path / "task 9.bddl")
    shutil.copy(original.states, tmp_path / "task 9.pruned_init")
    (tmp_path / "._task 9.bddl").write_bytes(b"\0\5\x16\7")  # as macOS leaves on a memory stick
    suite = load_suite(str(tmp_path))
    assert suite.instructions == (PROMPT, "turn on the stove and put the moka pot on it")
    assert suite.per_task == ((50, 300), (50, 520))
    assert (suite.setup(0, 3, 7).seed, suite.setup(1, 60, 7).seed) == (7, 67)
    assert suite.notes[-1] == "No stored start states were found, so episode n is drawn with seed + n: task 10.BDDL."
    with pytest.raises(Refused, match="no episode 60"):
        suite.setup(0, 60, 7)


def test_a_changed_file_changes_the_folders_digest(tmp_path, original):
    digests = set()
    for name, height in (("a", "0.04"), ("b", "0.04"), ("c", "0.05")):
        (folder := tmp_path / name).mkdir()
        shutil.copy(original.bddl, folder / "1.bddl")
        (folder / "2.bddl").write_text(original.bddl.read_text().replace("0.04", height))
        digests.add(load_suite(str(folder)).content)
    assert len(digests) == 2


def test_a_folder_without_task_files_or_with_a_broken_one_is_refused(tmp_path, original):
    with pytest.raises(Refused, match=r"holds no \.bddl file"):
        load_suite(str(tmp_path))
    shutil.copy(original.bddl, tmp_path)
    (tmp_path / "broken.bddl").write_text("(define")
    with pytest.raises(Refused, match=r"broken\.bddl, line 1"):
        load_suite(str(tmp_path))


@pytest.mark.skipif("VLA_LIBERO_PLUS" not in os.environ, reason="LIBERO-Plus is not set up: `vla setup test`")
@pytest.mark.parametrize(("suffix", "states"), [("_level*", "libero_newobj"), ("_language_1", "init_files")])
def test_a_file_of_libero_plus_finds_its_start_states(suffix, states):
    path = min(Path(os.environ["VLA_LIBERO_PLUS"], "bddl_files/libero_goal").glob(f"{STEM}*{suffix}.bddl"))
    assert suite_tasks(str(path))[0].states.parts[-3] == states

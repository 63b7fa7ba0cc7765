"""Typing mistakes in a BDDL file, which LIBERO's parser would pass over."""

import random
import re
from importlib.util import find_spec

import pytest

from sim_bridges.libero.suite import LIBERO_STEP_BUDGETS
from sim_bridges.libero.tasks import suite_tasks
from vla_core.status import Refused

GOAL = "(And (On mug_1 tray_1) (On mug_2 tray_1))"
TASK = f"""(define (problem LIBERO_Tabletop_Manipulation)
  (:domain robosuite)
  (:language Put both mugs on the tray)  ; (a comment
  (:regions
    (left (:target main_table) (:ranges ((0.05 -0.2 0.1 -0.15))) (:yaw_rotation ((0 np.pi/2))))
    (right (:target main_table) (:ranges ((0.0 0.15 0.1 0.2)))))
  (:fixtures main_table - table)
  (:objects mug_1 mug_2 - porcelain_mug tray_1 - wooden_tray)
  (:init (On mug_1 main_table_left) (On mug_2 main_table_left) (On tray_1 main_table_right))
  (:goal {GOAL}))
"""


def read(tmp_path, text):
    path = tmp_path / "task.bddl"
    path.write_text(text)
    suite_tasks.cache_clear()
    return suite_tasks(str(path))[0].instruction


@pytest.mark.parametrize("goal", [GOAL, GOAL.upper(), "(On mug_1 tray_1)"])
def test_a_whole_file_gives_its_instruction(tmp_path, goal):
    assert read(tmp_path, TASK.replace(GOAL, goal)) == "Put both mugs on the tray"


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (GOAL, "(And (On mug_1 tray_1)) (On mug_2 tray_1)", "line 10: :goal takes one pair"),
        (GOAL, "(And (On mug_1 tray_1))) (On mug_2 tray_1", "does not read 'On' here"),
        (GOAL, "(And (On mug_1 tray_1 (On mug_2 tray_1)))", "a parenthesis opens inside"),
        (GOAL, f"{GOAL}) (:goal {GOAL}", ":goal is given twice"),
        (GOAL, "(And (On mug_1 mug_2 tray_1))", "takes two different names"),
        (GOAL, "(And (On mug_1 mug_1))", "takes two different names"),
        (GOAL, "(And (Or (On mug_1 tray_1) (On mug_2 tray_1)))", "does not read 'Or'"),
        ("(On mug_2 tray_1)", "(On mug_2 try_1)", "Did you mean 'tray_1'"),
        ("(:init", "(:inti", "Did you mean ':init'"),
        ("(:init", "(:init (Opne tray_1)", "Did you mean 'open'"),
        ("(:init", "(:init (Open tray_1) (Close tray_1)", "two states"),
        ("(:init", "(:init (On mug_1 tray_1)", "placed twice"),
        ("(On mug_2 main_table_left)", "(On mug_2 main_table_lfet)", "Did you mean 'main_table_left'"),
        ("(On mug_2 main_table_left)", "(On mug_2 main_table)", "On a region or another object"),
        ("(On mug_2 main_table_left)", "(In mug_2 tray_1)", "In a region"),
        ("(On mug_2 main_table_left)", "", "does not place 'mug_2'"),
        ("mug_1 mug_2 -", "mug_1 - porcelain_mug mug_2 -", "the type 'porcelain_mug' is given twice"),
        ("- porcelain_mug", "porcelain_mug", "does not place 'porcelain_mug'"),
        ("- wooden_tray", "-wooden_tray", "'tray_1' has no type"),
        ("(right", "(left", "defined twice"),
        ("0.05 -0.2 0.1 -0.15", "5 -20 10 -15", "line 5: a range is four numbers in metres"),
        ("0.05 -0.2 0.1 -0.15", "0.05 0.1 -0.2 -0.15", "x_min y_min x_max y_max"),
        ("((0.0 0.15 0.1 0.2))", "((0.0 0.15 0.1 0.2)) ((0 0 1 1))", ":ranges takes one pair"),
        ("np.pi/2", "90", "in radians"),
        ("np.pi/2", "1,57", "in radians"),
        ("(0 np.pi/2)", "(0 1) (2 3)", "one pair of angles"),
    ],
)
def test_a_slip_is_refused_with_its_cause(tmp_path, old, new, problem):
    with pytest.raises(Refused, match=problem):
        read(tmp_path, TASK.replace(old, new))


def test_no_parenthesis_can_move_unnoticed(tmp_path):
    rng = random.Random(0)
    tokens = re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", TASK))
    parentheses = [index for index, token in enumerate(tokens) if token in "()"]
    for _ in range(500):
        moved = list(tokens)
        origin = rng.choice(parentheses)
        moved.insert(max(origin + rng.randint(-12, 12), 0), moved.pop(origin))
        if moved != tokens:
            with pytest.raises(Refused, match=r"task\.bddl, line 1"):
                read(tmp_path, " ".join(moved))


@pytest.mark.skipif(not find_spec("libero"), reason="LIBERO is not set up: `vla setup test`")
def test_each_of_liberos_files_is_accepted_as_a_users_own():
    files = [task.bddl for suite in LIBERO_STEP_BUDGETS for task in suite_tasks(suite)]
    assert len([suite_tasks(str(file))[0].instruction for file in files]) == 130

"""Question files: OpenEQA's and EXPRESS-Bench's JSON, HM-EQA's CSV, or a user's own in either form."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from math import atan2, isfinite, isnan, tau
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from vla_core.config.files import find_ignoring_case, parse_json, read_json, read_text
from vla_core.config.spelling import check_not_switched_off, with_known_keys
from vla_core.questions import MAX_CHOICES, Question, check_wording
from vla_core.sites import Visit
from vla_core.status import Refused
from vla_eval.questions.tables import parse_list, read_table

MAX_QUESTION_FILE_BYTES = 32 * 2**20
START_POSES_FILE = "scene_init_poses.csv"  # beside HM-EQA's questions
# Each benchmark has its own name for these two columns.
SCENE_KEYS = ("episode_history", "scene", "scene_id")
CATEGORY_KEYS = ("category", "label", "type")
POSE_KEYS = ("floor", "start_position", "start_rotation", "goal_position")
QUESTION_KEYS = (
    "question",
    "answer",
    "question_id",
    "choices",
    "extra_answers",
    *CATEGORY_KEYS,
    *SCENE_KEYS,
    *POSE_KEYS,
)
START_POSE_KEYS = ("scene_floor", "init_x", "init_y", "init_z", "init_angle")
LIST_KEYS = ("choices", "extra_answers", "start_position", "start_rotation", "goal_position")
# Of each group, either every row has one key or no row has any.
ALL_OR_NONE_KEYS = (SCENE_KEYS, ("floor", "start_position"), ("goal_position",))
ORIGIN = (0.0, 0.0, 0.0)
MAX_POSITION_M = 500.0
MAX_ANGLE_RAD = tau + 0.01  # a whole turn may be rounded up
CHOICE_LETTERS = tuple(ascii_lowercase[:MAX_CHOICES])
Row = dict[str, Any]


def read_questions(file: Path) -> list[Question]:
    """The file's questions, in order. Each `Visit` has the scene's name as the file spells it."""
    rows = list(_read_rows(file, QUESTION_KEYS))
    columns = {key for _, row in rows for key in row}
    filled = {key for _, row in rows for key in _without_empty_values(row)}
    start_poses = _read_start_poses(find_ignoring_case(file.with_name(START_POSES_FILE))) if "floor" in filled else {}
    all_answers_are_letters = len(rows) > 1 and all(
        str(row.get("answer")).casefold() in CHOICE_LETTERS for _, row in rows
    )
    questions: dict[str, Question] = {}
    for index, (location, row) in enumerate(rows):
        try:
            question = _parse_question(_without_empty_values(row), str(index), start_poses)
            _check_all_or_none(_without_empty_values(row), filled | (columns & set(SCENE_KEYS)))
            if all_answers_are_letters or "choices" in filled:
                _check_letter_has_choices(question)
        except (Refused, ValueError, TypeError) as problem:
            raise Refused(f"{file}, {location}: {problem}") from None
        if question.id in questions:
            raise Refused(f"{file}, {location}: the question_id '{question.id}' is used twice.")
        questions[question.id] = question
    if not questions:
        raise Refused(f"{file} holds no questions.")
    return list(questions.values())


def _read_rows(file: Path, known: Collection[str]) -> Iterator[tuple[str, Row]]:
    """Each row that is not empty, with its location in the file."""
    try:
        for location, row in _read_entries(file, known):
            if not isinstance(row, dict):
                raise ValueError(f"{location} is not an object")
            try:
                row = with_known_keys(row, known, others=True)
                check_not_switched_off(row)
            except ValueError as problem:
                raise Refused(f"{file}, {location}: {problem}") from None
            if _without_empty_values(row):
                yield location, row
    except (ValueError, csv.Error) as error:
        raise Refused(f"{file} cannot be read: {error}.") from None


def _without_empty_values(row: Row) -> Row:
    return {key: value for key, value in row.items() if not _is_empty(value)}


def _is_empty(value: Any) -> bool:
    if isinstance(value, float):
        return isnan(value)  # an empty cell, to pandas
    return value is None or (isinstance(value, str) and not value.strip())


def _check_all_or_none(row: Row, columns: set[str]) -> None:
    for keys in ALL_OR_NONE_KEYS:
        used = [key for key in keys if key in columns]
        if used and not any(key in row for key in used):
            raise ValueError(f"its `{used[0]}` is empty. Give every question one, or take that column out of the file.")


def _check_letter_has_choices(question: Question) -> None:
    if not question.choices and question.reference.casefold() in CHOICE_LETTERS:
        raise ValueError(f"the answer '{question.reference}' is the letter of a choice, but it has no `choices`.")


def _read_entries(file: Path, known: Collection[str]) -> Iterable[tuple[str, Any]]:
    match file.suffix.lower():
        case ".csv" | ".tsv":
            return read_table(read_text(file, MAX_QUESTION_FILE_BYTES), known, optional=LIST_KEYS)
        case ".jsonl" | ".ndjson":
            lines = enumerate(read_text(file, MAX_QUESTION_FILE_BYTES).split("\n"), start=1)
            return ((f"line {n}", parse_json(line, str(file), n)) for n, line in lines if line.strip())
        case ".xlsx" | ".xls" | ".ods":
            raise ValueError("it is a workbook. Save its sheet as CSV, in UTF-8")
    entries = read_json(file, MAX_QUESTION_FILE_BYTES)
    if not isinstance(entries, list):
        raise ValueError("it must be a list")
    return ((f"entry {number}", row) for number, row in enumerate(entries, start=1))


def _parse_question(row: Row, index: str, start_poses: dict[str, tuple[float, ...]]) -> Question:
    for needed in ("question", "answer"):
        if not isinstance(row.get(needed), str | int | float):
            raise ValueError(f"it needs `{needed}`, as text. It has: {', '.join(row)}.")
    text = _first_text(row, ("question",))
    answer = _first_text(row, ("answer",))
    choices = _text_list(row, "choices")
    check_wording(text, choices)
    if answer.endswith("?") and not text.endswith("?"):
        raise ValueError("its answer is a question, and its question is not. Have the columns shifted?")
    scene = _first_text(row, SCENE_KEYS)
    start = _start_pose(row, scene, start_poses)
    question_id = str(row.get("question_id", index)).strip()
    reference = _resolve_choice(choices, answer) if choices else answer
    category = _first_text(row, CATEGORY_KEYS).casefold()
    extra_answers = _text_list(row, "extra_answers")
    goal = _numbers(row, "goal_position", ORIGIN) if "goal_position" in row else ()
    return Question(
        question_id,
        text,
        reference,
        category,
        choices,
        extra_answers,
        scene,
        visit=Visit("habitat", scene, start, goal),
    )


def _start_pose(row: Row, scene: str, start_poses: dict[str, tuple[float, ...]]) -> tuple[float, ...]:
    """The start as x, y, z and heading, or () if the row gives none."""
    start: tuple[float, ...] = ()
    floor = re.sub(r"[.,]0+$", "", str(row.get("floor", "")))  # a spreadsheet may give the column decimals
    if floor:
        start = start_poses.get(f"{scene}_{floor}", ())
        if not start:
            raise ValueError(f"{START_POSES_FILE} has no start for {scene}_{floor}.")
    if "start_rotation" in row and "start_position" not in row:
        raise ValueError("`start_rotation` needs a `start_position`.")
    if "start_position" in row:
        w, _, y, _ = _numbers(row, "start_rotation", (1.0, *ORIGIN))
        start = (*_numbers(row, "start_position", ORIGIN), 2 * atan2(y, w))
    return start


def _first_text(row: Row, keys: tuple[str, ...]) -> str:
    """The text of the first key that the row has."""
    key = next((key for key in keys if key in row), None)
    if key is None:
        return ""
    value = row[key]
    if isinstance(value, list | dict) or str(value).startswith(("['", '["')):
        raise ValueError(f"`{key}` takes one value, not a list. Have the columns shifted?")
    return _clean_text(value)


def _resolve_choice(choices: tuple[str, ...], answer: str) -> str:
    """The choice that an answer names, by its text or by its letter."""
    by_words = {choice.casefold(): choice for choice in choices}.get(answer.casefold())
    by_letter = dict(zip(CHOICE_LETTERS, choices, strict=False)).get(answer.casefold())
    if by_words and by_letter and by_words != by_letter:
        raise ValueError(f"the answer '{answer}' is one choice, and the letter of another. Reorder the choices.")
    if answer in choices:
        return answer
    if found := by_words or by_letter:
        return found
    raise ValueError(f"the answer '{answer}' is neither one of the choices nor the letter of one.")


def _list_value(row: Row, key: str, example: str) -> list[str | int | float]:
    given = row.get(key, [])
    values = parse_list(given) if isinstance(given, str) else given
    if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
        raise ValueError(f"`{key}` must be a list, such as {example}.")
    return values


def _clean_text(value: str | float) -> str:
    return str(value).replace("\N{NO-BREAK SPACE}", " ").strip()


def _text_list(row: Row, key: str) -> tuple[str, ...]:
    return tuple(map(_clean_text, _list_value(row, key, "['red', 'blue']")))


def _numbers(row: Row, key: str, default: tuple[float, ...]) -> tuple[float, ...]:
    numbers = tuple(map(float, _list_value(row, key, str(list(default))))) if key in row else default
    if len(numbers) != len(default) or not all(abs(number) <= MAX_POSITION_M for number in numbers):
        raise ValueError(f"`{key}` should be {len(default)} numbers. A position is in metres.")
    return numbers


def _read_start_poses(file: Path) -> dict[str, tuple[float, ...]]:
    """HM-EQA's start poses, as x, y, z and heading, by scene and floor."""
    start_poses: dict[str, tuple[float, ...]] = {}
    for location, row in _read_rows(file, START_POSE_KEYS):
        try:
            # Metres and radians have no thousands, so a comma is a spreadsheet's decimal one.
            start = tuple(float(row[key].replace(",", ".")) for key in START_POSE_KEYS[1:])
            first_start = start_poses.setdefault(_without_empty_values(row)["scene_floor"], start)
            if first_start != start or not all(map(isfinite, start)):
                raise ValueError
        except (KeyError, ValueError):
            raise Refused(
                f"{file}, {location}: it needs a scene_floor of its own, and numbers for init_x, _y, _z and _angle."
            ) from None
        *position, angle = start
        if abs(angle) > MAX_ANGLE_RAD or max(map(abs, position)) > MAX_POSITION_M:
            raise Refused(f"{file}, {location}: a start is in metres and radians, with an angle within a turn of zero.")
    return start_poses

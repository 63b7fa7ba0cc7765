"""Question files: OpenEQA's and EXPRESS-Bench's JSON, HM-EQA's CSV, or a user's own in either form."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from math import atan2, isfinite, isnan, tau
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from vla_core.config.files import any_case, parse_json, read_json, read_text
from vla_core.config.spelling import check_not_switched_off, with_known_keys
from vla_core.questions import MAX_CHOICES, Question, check_wording
from vla_core.sites import Visit
from vla_core.status import Refused
from vla_eval.questions.tables import parse_list, read_table

MAX_BYTES = 32 * 2**20
STARTS = "scene_init_poses.csv"  # beside HM-EQA's questions
SCENES, CATEGORIES = ("episode_history", "scene", "scene_id"), ("category", "label", "type")  # by benchmark
PLACES = ("floor", "start_position", "start_rotation", "goal_position")
KEYS = ("question", "answer", "question_id", "choices", "extra_answers", *CATEGORIES, *SCENES, *PLACES)
START_KEYS = ("scene_floor", "init_x", "init_y", "init_z", "init_angle")
LISTS = ("choices", "extra_answers", "start_position", "start_rotation", "goal_position")
ALL_OR_NONE = (SCENES, ("floor", "start_position"), ("goal_position",))  # one key of each, in every row or in none
ORIGIN = (0.0, 0.0, 0.0)
MAX_POSITION_M = 500.0
MAX_ANGLE_RAD = tau + 0.01  # a whole turn may be rounded up
LETTERS = tuple(ascii_lowercase[:MAX_CHOICES])
Row = dict[str, Any]


def read_questions(file: Path) -> list[Question]:
    """A visit names its scene as the file does."""
    rows = list(_rows(file, KEYS))
    columns = {key for _, row in rows for key in row}
    filled = {key for _, row in rows for key in _filled(row)}
    starts = _starts(any_case(file.with_name(STARTS))) if "floor" in filled else {}
    has_letters_alone = len(rows) > 1 and all(str(row.get("answer")).casefold() in LETTERS for _, row in rows)
    questions: dict[str, Question] = {}
    for index, (where, row) in enumerate(rows):
        try:
            question = _question(_filled(row), str(index), starts)
            _check_no_gap(_filled(row), filled | (columns & set(SCENES)))
            if has_letters_alone or "choices" in filled:
                _check_letter_has_choices(question)
        except (Refused, ValueError, TypeError) as problem:
            raise Refused(f"{file}, {where}: {problem}") from None
        if questions.setdefault(question.id, question) is not question:
            raise Refused(f"{file}, {where}: the question_id '{question.id}' is used twice.")
    if not questions:
        raise Refused(f"{file} holds no questions.")
    return list(questions.values())


def _rows(file: Path, known: Collection[str]) -> Iterator[tuple[str, Row]]:
    """Without the empty ones."""
    try:
        for where, row in _entries(file, known):
            if not isinstance(row, dict):
                raise ValueError(f"{where} is not an object")
            try:
                row = with_known_keys(row, known, others=True)
                check_not_switched_off(row)
            except ValueError as problem:
                raise Refused(f"{file}, {where}: {problem}") from None
            if _filled(row):
                yield where, row
    except (ValueError, csv.Error) as error:
        raise Refused(f"{file} cannot be read: {error}.") from None


def _filled(row: Row) -> Row:
    return {key: value for key, value in row.items() if not _is_empty(value)}


def _is_empty(value: Any) -> bool:
    if isinstance(value, float):
        return isnan(value)  # an empty cell, to pandas
    return value is None or (isinstance(value, str) and not value.strip())


def _check_no_gap(row: Row, columns: set[str]) -> None:
    for keys in ALL_OR_NONE:
        used = [key for key in keys if key in columns]
        if used and not any(key in row for key in used):
            raise ValueError(f"its `{used[0]}` is empty. Give every question one, or take that column out of the file.")


def _check_letter_has_choices(question: Question) -> None:
    if not question.choices and question.reference.casefold() in LETTERS:
        raise ValueError(f"the answer '{question.reference}' is the letter of a choice, but it has no `choices`.")


def _entries(file: Path, known: Collection[str]) -> Iterable[tuple[str, Any]]:
    match file.suffix.lower():
        case ".csv" | ".tsv":
            return read_table(read_text(file, MAX_BYTES), known, omissible=LISTS)
        case ".jsonl" | ".ndjson":
            lines = enumerate(read_text(file, MAX_BYTES).split("\n"), start=1)
            return ((f"line {n}", parse_json(line, str(file), n)) for n, line in lines if line.strip())
        case ".xlsx" | ".xls" | ".ods":
            raise ValueError("it is a workbook. Save its sheet as CSV, in UTF-8")
    if not isinstance(entries := read_json(file, MAX_BYTES), list):
        raise ValueError("it must be a list")
    return ((f"entry {number}", row) for number, row in enumerate(entries, start=1))


def _question(row: Row, index: str, starts: dict[str, tuple[float, ...]]) -> Question:
    for needed in ("question", "answer"):
        if not isinstance(row.get(needed), str | int | float):
            raise ValueError(f"it needs `{needed}`, as text. It has: {', '.join(row)}.")
    text = _single(row, ("question",))
    answer = _single(row, ("answer",))
    choices = _texts(row, "choices")
    check_wording(text, choices)
    if answer.endswith("?") and not text.endswith("?"):
        raise ValueError("its answer is a question, and its question is not. Have the columns shifted?")
    scene = _single(row, SCENES)
    start: tuple[float, ...] = ()
    floor = re.sub(r"[.,]0+$", "", str(row.get("floor", "")))  # a spreadsheet may give the column decimals
    if floor and not (start := starts.get(f"{scene}_{floor}", ())):
        raise ValueError(f"{STARTS} has no start for {scene}_{floor}.")
    if "start_rotation" in row and "start_position" not in row:
        raise ValueError("`start_rotation` needs a `start_position`.")
    if "start_position" in row:
        w, _, y, _ = _numbers(row, "start_rotation", (1.0, *ORIGIN))
        start = (*_numbers(row, "start_position", ORIGIN), 2 * atan2(y, w))
    return Question(
        str(row.get("question_id", index)).strip(),
        text,
        _among(choices, answer) if choices else answer,
        _single(row, CATEGORIES).casefold(),
        choices,
        _texts(row, "extra_answers"),
        scene,
        visit=Visit("habitat", scene, start, _numbers(row, "goal_position", ORIGIN) if "goal_position" in row else ()),
    )


def _single(row: Row, keys: tuple[str, ...]) -> str:
    """The text of the first key that the row has."""
    key = next((key for key in keys if key in row), None)
    if key is None:
        return ""
    value = row[key]
    if isinstance(value, list | dict) or str(value).startswith(("['", '["')):
        raise ValueError(f"`{key}` takes one value, not a list. Have the columns shifted?")
    return _text(value)


def _among(choices: tuple[str, ...], answer: str) -> str:
    """By its words, or by its letter."""
    by_words = {choice.casefold(): choice for choice in choices}.get(answer.casefold())
    by_letter = dict(zip(LETTERS, choices, strict=False)).get(answer.casefold())
    if by_words and by_letter and by_words != by_letter:
        raise ValueError(f"the answer '{answer}' is one choice, and the letter of another. Reorder the choices.")
    if answer in choices:
        return answer
    if found := by_words or by_letter:
        return found
    raise ValueError(f"the answer '{answer}' is neither one of the choices nor the letter of one.")


def _listed(row: Row, key: str, example: str) -> list[str | int | float]:
    given = row.get(key, [])
    values = parse_list(given) if isinstance(given, str) else given
    if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
        raise ValueError(f"`{key}` must be a list, such as {example}.")
    return values


def _text(value: str | float) -> str:
    return str(value).replace("\N{NO-BREAK SPACE}", " ").strip()


def _texts(row: Row, key: str) -> tuple[str, ...]:
    return tuple(map(_text, _listed(row, key, "['red', 'blue']")))


def _numbers(row: Row, key: str, usual: tuple[float, ...]) -> tuple[float, ...]:
    numbers = tuple(map(float, _listed(row, key, str(list(usual))))) if key in row else usual
    if len(numbers) != len(usual) or not all(abs(number) <= MAX_POSITION_M for number in numbers):
        raise ValueError(f"`{key}` should be {len(usual)} numbers. A position is in metres.")
    return numbers


def _starts(file: Path) -> dict[str, tuple[float, ...]]:
    starts: dict[str, tuple[float, ...]] = {}
    for where, row in _rows(file, START_KEYS):
        try:
            # Metres and radians have no thousands, so a comma is a spreadsheet's decimal one.
            start = tuple(float(row[key].replace(",", ".")) for key in START_KEYS[1:])
            if starts.setdefault(_filled(row)["scene_floor"], start) != start or not all(map(isfinite, start)):
                raise ValueError
        except (KeyError, ValueError):
            raise Refused(
                f"{file}, {where}: it needs a scene_floor of its own, and numbers for init_x, _y, _z and _angle."
            ) from None
        *position, angle = start
        if abs(angle) > MAX_ANGLE_RAD or max(map(abs, position)) > MAX_POSITION_M:
            raise Refused(f"{file}, {where}: a start is in metres and radians, with an angle within a turn of zero.")
    return starts

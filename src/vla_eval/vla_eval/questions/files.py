"""Question files: OpenEQA's and EXPRESS-Bench's JSON, HM-EQA's CSV, or a user's own in either form."""

import ast
import csv
import io
import json
from collections.abc import Iterator
from math import atan2, isfinite
from pathlib import Path
from typing import Any

from vla_core.files import read_text
from vla_core.questions import Question, check_wording
from vla_core.sites import Visit
from vla_core.status import Refused

MAX_BYTES = 32 * 2**20
STARTS = "scene_init_poses.csv"  # beside HM-EQA's questions
Row = dict[str, Any]


def read_questions(file: Path) -> list[Question]:
    """A visit names its scene as the file does."""
    rows, questions = list(_rows(file)), dict[str, Question]()
    starts = _starts(file.with_name(STARTS)) if any("floor" in row for _, row in rows) else {}
    for index, (where, row) in enumerate(rows):
        try:
            question = _question(row, str(index), starts)
        except (Refused, ValueError, TypeError) as problem:
            raise Refused(f"{file}, {where}: {problem}") from None
        if questions.setdefault(question.id, question) is not question:
            raise Refused(f"{file}, {where}: the question_id '{question.id}' is used twice.")
    if not questions:
        raise Refused(f"{file} holds no questions.")
    return list(questions.values())


def _rows(file: Path) -> Iterator[tuple[str, Row]]:
    text, suffix = read_text(file, MAX_BYTES), file.suffix.lower()
    try:
        if suffix in (".csv", ".tsv"):
            rows = _table(text)
        else:
            lines = (
                [json.loads(line) for line in text.split("\n") if line.strip()]
                if suffix == ".jsonl"
                else json.loads(text)
            )
            if not isinstance(lines, list):
                raise ValueError("it must be a list")
            rows = ((f"entry {number}", row) for number, row in enumerate(lines, start=1))
        for where, row in rows:
            if not isinstance(row, dict):
                raise ValueError(f"{where} is not an object")
            if tidy := {_key(key): value for key, value in row.items() if value not in (None, "")}:
                yield where, tidy
    except (ValueError, RecursionError, csv.Error) as error:
        raise Refused(f"{file} cannot be read: {error}.") from None


def _key(name: str) -> str:
    return "_".join(name.casefold().split())


def _table(text: str) -> Iterator[tuple[str, Row]]:
    """The header is the first line that names a known column; it also shows the delimiter."""
    lines = io.StringIO(text, newline="").readlines()
    for above, line in enumerate(lines[:20]):
        for delimiter in ",;\t|":
            header = [_key(name) for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
            if len(header) > 1 and {"question", "scene_floor"} & set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise ValueError(f"the column '{twice[0]}' is there twice")
                reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
                for cells in reader:
                    where = f"line {above + 1 + reader.line_num}"
                    if any(cell.strip() for cell in cells[len(header) :]):
                        raise ValueError(
                            f"{where} has more cells than the header. Quote text that holds a '{delimiter}'"
                        )
                    yield where, dict(zip(header, map(str.strip, cells), strict=False))
                return
    raise ValueError("no header with the columns `question` and `answer` was found")


def _question(row: Row, index: str, starts: dict[str, tuple[float, ...]]) -> Question:
    for needed in ("question", "answer"):
        if not isinstance(row.get(needed), str | int | float):
            raise ValueError(f"it needs `{needed}`, as text. It has: {', '.join(row)}.")
    text, answer, choices = str(row["question"]).strip(), str(row["answer"]).strip(), _texts(row, "choices")
    check_wording(text, choices)
    scene = str(next((row[key] for key in ("episode_history", "scene", "scene_id") if key in row), "")).strip()
    start: tuple[float, ...] = ()
    if "floor" in row and not (start := starts.get(f"{scene}_{row['floor']}", ())):
        raise ValueError(f"{STARTS} has no start for {scene}_{row['floor']}.")
    if "start_position" in row:
        w, _, y, _ = _numbers(row.get("start_rotation", (1, 0, 0, 0)), 4)
        start = (*_numbers(row["start_position"], 3), 2 * atan2(y, w))
    return Question(
        str(row.get("question_id", index)).strip(),
        text,
        _among(choices, answer) if choices else answer,
        str(next((row[key] for key in ("category", "label", "type") if key in row), "")).strip().casefold(),
        choices,
        _texts(row, "extra_answers"),
        scene,
        visit=Visit("habitat", scene, start, _numbers(row["goal_position"], 3) if "goal_position" in row else ()),
    )


def _among(choices: tuple[str, ...], answer: str) -> str:
    """By its words, or else by its letter."""
    letters = {chr(ord("a") + index): choice for index, choice in enumerate(choices)}
    if found := (letters | {choice.casefold(): choice for choice in choices}).get(answer.casefold()):
        return found
    raise ValueError(f"the answer '{answer}' is neither one of the choices nor the letter of one.")


def _texts(row: Row, key: str) -> tuple[str, ...]:
    values = row.get(key, [])
    try:
        values = ast.literal_eval(values[:10_000]) if isinstance(values, str) else values
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        values = None
    if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
        raise ValueError(f"`{key}` must be a list, such as ['red', 'blue'].")
    return tuple(str(value).strip() for value in values)


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    numbers = tuple(map(float, values))
    if len(numbers) != count or not all(map(isfinite, numbers)):
        raise ValueError(f"{values} should be {count} numbers.")
    return numbers


def _starts(file: Path) -> dict[str, tuple[float, ...]]:
    starts = {}
    for where, row in _rows(file):
        try:
            starts[row["scene_floor"]] = _numbers([row[f"init_{name}"] for name in ("x", "y", "z", "angle")], 4)
        except (KeyError, ValueError):
            raise Refused(
                f"{file}, {where}: it needs scene_floor, and numbers for init_x, _y, _z and _angle."
            ) from None
    return starts

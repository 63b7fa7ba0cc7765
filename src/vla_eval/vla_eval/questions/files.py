"""Question files: OpenEQA's and EXPRESS-Bench's JSON, HM-EQA's CSV, or a user's own in either form."""

import ast
import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from math import atan2, isfinite
from pathlib import Path
from typing import Any

from vla_core.files import any_case, parse_json, read_json, read_text
from vla_core.questions import Question, check_wording
from vla_core.sites import Visit
from vla_core.spelling import squeezed, with_known_keys
from vla_core.status import Refused

MAX_BYTES = 32 * 2**20
STARTS = "scene_init_poses.csv"  # beside HM-EQA's questions
SCENES, CATEGORIES = ("episode_history", "scene", "scene_id"), ("category", "label", "type")  # by benchmark
PLACES = ("floor", "start_position", "start_rotation", "goal_position")
KEYS = ("question", "answer", "question_id", "choices", "extra_answers", *CATEGORIES, *SCENES, *PLACES)
START_KEYS = ("scene_floor", "init_x", "init_y", "init_z", "init_angle")
ORIGIN = (0.0, 0.0, 0.0)
Row = dict[str, Any]


def read_questions(file: Path) -> list[Question]:
    """A visit names its scene as the file does."""
    rows, questions = list(_rows(file, KEYS)), dict[str, Question]()
    starts = _starts(any_case(file.with_name(STARTS))) if any("floor" in row for _, row in rows) else {}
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


def _rows(file: Path, known: Collection[str]) -> Iterator[tuple[str, Row]]:
    """Without the empty ones, and without empty values."""
    try:
        for where, row in _entries(file, known):
            if not isinstance(row, dict):
                raise ValueError(f"{where} is not an object")
            try:
                row = with_known_keys(row, known, others=True)
            except ValueError as problem:
                raise Refused(f"{file}, {where}: {problem}") from None
            if filled := {key: value for key, value in row.items() if value not in (None, "")}:
                yield where, filled
    except (ValueError, csv.Error) as error:
        raise Refused(f"{file} cannot be read: {error}.") from None


def _entries(file: Path, known: Collection[str]) -> Iterable[tuple[str, Any]]:
    match file.suffix.lower():
        case ".csv" | ".tsv":
            return _table(read_text(file, MAX_BYTES), known)
        case ".jsonl" | ".ndjson":
            lines = enumerate(read_text(file, MAX_BYTES).split("\n"), start=1)
            return ((f"line {n}", parse_json(line, str(file), n)) for n, line in lines if line.strip())
        case ".xlsx" | ".xls" | ".ods":
            raise ValueError("it is a workbook. Save its sheet as CSV, in UTF-8")
    if not isinstance(entries := read_json(file, MAX_BYTES), list):
        raise ValueError("it must be a list")
    return ((f"entry {number}", row) for number, row in enumerate(entries, start=1))


def _table(text: str, known: Collection[str]) -> Iterator[tuple[str, Row]]:
    lines = io.StringIO(text, newline="").readlines()
    above, delimiter, header = _header(lines, known)
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"the column '{twice[0]}' is there twice")
    reader = csv.reader(lines[above + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    for cells in ([cell.strip() for cell in cells] for cells in reader):
        where = f"line {above + 1 + reader.line_num}"
        if any(cells[max(index for index, name in enumerate(header) if name) + 1 :]):
            raise ValueError(f"{where} has more cells than the header. Quote text that holds a '{delimiter}'")
        if [cell.casefold() for cell in cells] != header:  # tables that were joined repeat it
            yield where, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def _header(lines: list[str], known: Collection[str]) -> tuple[int, str, list[str]]:
    """Of the first lines, the one that names the most known columns. It also shows the delimiter."""
    names = set(map(squeezed, known))
    splits = [
        (above, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        for above, line in enumerate(lines[:20])
        for delimiter in ",;\t|"
    ]
    counts = [len(names & set(map(squeezed, cells))) * (len(cells) > 1) for _, _, cells in splits]
    if not any(counts):
        raise ValueError(f"no header was found. The columns are: {', '.join(known)}")
    above, delimiter, cells = splits[counts.index(max(counts))]
    return above, delimiter, [cell.strip().casefold() for cell in cells]


def _question(row: Row, index: str, starts: dict[str, tuple[float, ...]]) -> Question:
    for needed in ("question", "answer"):
        if not isinstance(row.get(needed), str | int | float):
            raise ValueError(f"it needs `{needed}`, as text. It has: {', '.join(row)}.")
    text, answer, choices = _text(row["question"]), _text(row["answer"]), _texts(row, "choices")
    check_wording(text, choices)
    scene = str(next((row[key] for key in SCENES if key in row), "")).strip()
    start: tuple[float, ...] = ()
    floor = re.sub(r"[.,]0+$", "", str(row.get("floor", "")))  # a spreadsheet may give the column decimals
    if floor and not (start := starts.get(f"{scene}_{floor}", ())):
        raise ValueError(f"{STARTS} has no start for {scene}_{floor}.")
    if "start_position" in row:
        w, _, y, _ = _numbers(row, "start_rotation", (1.0, *ORIGIN))
        start = (*_numbers(row, "start_position", ORIGIN), 2 * atan2(y, w))
    return Question(
        str(row.get("question_id", index)).strip(),
        text,
        _among(choices, answer) if choices else answer,
        str(next((row[key] for key in CATEGORIES if key in row), "")).strip().casefold(),
        choices,
        _texts(row, "extra_answers"),
        scene,
        visit=Visit("habitat", scene, start, _numbers(row, "goal_position", ORIGIN) if "goal_position" in row else ()),
    )


def _among(choices: tuple[str, ...], answer: str) -> str:
    """By its words, or else by its letter."""
    letters = {chr(ord("a") + index): choice for index, choice in enumerate(choices)}
    if found := (letters | {choice.casefold(): choice for choice in choices}).get(answer.casefold()):
        return found
    raise ValueError(f"the answer '{answer}' is neither one of the choices nor the letter of one.")


def _listed(row: Row, key: str, example: str) -> list[str | int | float]:
    """A table holds a list as Python or JSON writes it."""
    values = row.get(key, [])
    try:
        values = ast.literal_eval(values[:10_000]) if isinstance(values, str) else values
    except (ValueError, SyntaxError, RecursionError, MemoryError):
        values = None
    if not isinstance(values, list) or not all(isinstance(value, str | int | float) for value in values):
        raise ValueError(f"`{key}` must be a list, such as {example}.")
    return values


def _text(value: str | float) -> str:
    return str(value).replace("\N{NO-BREAK SPACE}", " ").strip()


def _texts(row: Row, key: str) -> tuple[str, ...]:
    return tuple(map(_text, _listed(row, key, "['red', 'blue']")))


def _numbers(row: Row, key: str, usual: tuple[float, ...]) -> tuple[float, ...]:
    numbers = tuple(map(float, _listed(row, key, str(list(usual))))) if key in row else usual
    if len(numbers) != len(usual) or not all(map(isfinite, numbers)):
        raise ValueError(f"`{key}` should be {len(usual)} numbers.")
    return numbers


def _starts(file: Path) -> dict[str, tuple[float, ...]]:
    starts: dict[str, tuple[float, ...]] = {}
    for where, row in _rows(file, START_KEYS):
        try:
            # Metres and radians have no thousands, so a comma is a spreadsheet's decimal one.
            start = tuple(float(row[key].replace(",", ".")) for key in START_KEYS[1:])
            if starts.setdefault(row["scene_floor"], start) != start or not all(map(isfinite, start)):
                raise ValueError
        except (KeyError, ValueError):
            raise Refused(
                f"{file}, {where}: it needs a scene_floor of its own, and numbers for init_x, _y, _z and _angle."
            ) from None
    return starts

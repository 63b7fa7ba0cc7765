"""CSV parsing, for tables from spreadsheets, pandas and people. Cells that may have shifted raise `ValueError`."""

import ast
import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from vla_core.config.spelling import normalise_key

DELIMITERS = ",;\t|"
MAX_HEADER_LINE = 20
MIN_CELLS_OF_A_ROW = 3  # a line above the header with fewer may be a title
SPREADSHEET_ERROR = re.compile(r"#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|ERROR)!)|Err:\d{3}")
COMMENTED_OUT = re.compile(r"#(?!\d| ?of )")
QUOTED_CELL = re.compile(r'"[^"]*"')
LIST_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?""")
ITEM_PLACEHOLDER = "\0"
PYTHON_LIST = re.compile(r"\[\s*(?:\0\s*,\s*)*(?:\0\s*)?\]")
NUMPY_LIST = re.compile(r"\[\s*\0(?:\s+\0)*\s*\]")


def read_table(text: str, known: Collection[str], optional: Collection[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each filled row, with its line. A row may end before columns that are `optional` or not `known`."""
    lines = io.StringIO(text, newline="").readlines()
    header_line, delimiter, header = _find_header(lines, known)
    if duplicates := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"the column '{duplicates[0]}' is there twice")
    _check_lines_above_header(lines[: header_line - 1], delimiter, header)
    required = set(map(normalise_key, known)) - set(map(normalise_key, optional))
    is_spaced = f"{delimiter} " in lines[header_line - 1]
    for number, source, cells in _records(lines, header_line, delimiter):
        if not any(cells) or _repeats_header(cells, header, number):
            continue
        _check_cells(cells, header, required, number, delimiter)
        if not is_spaced:
            _check_unquoted_delimiter(source, delimiter, number)
        yield f"line {number}", {name: cell for name, cell in zip(header, cells, strict=False) if name}


def parse_list(cell: str) -> list[Any] | None:
    """A list as JSON, Python or NumPy prints it, or None. Python alone would join NumPy's `['a' 'b']` into one."""
    has_commas_in_numbers = re.search(r"\d,\d", cell) and re.search(r"\d, ", cell)
    if has_commas_in_numbers and not re.search("['\"]", cell):  # [1,5, 2,5] and [1,000, 2,000]
        return None
    with suppress(ValueError, RecursionError):
        values = json.loads(cell)
        return values if isinstance(values, list) else None
    outline = LIST_ITEM.sub(ITEM_PLACEHOLDER, cell.strip())
    if ITEM_PLACEHOLDER not in cell and (PYTHON_LIST.fullmatch(outline) or NUMPY_LIST.fullmatch(outline)):
        with suppress(ValueError, SyntaxError):
            return [ast.literal_eval(item) for item in LIST_ITEM.findall(cell)]
    return None


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_header(lines: list[str], known: Collection[str]) -> tuple[int, str, list[str]]:
    """The header's line number, delimiter and columns. It is the early line that names the most known columns."""
    names = set(map(normalise_key, known))
    splits = [
        (number, delimiter, _split(line, delimiter))
        for number, line in enumerate(lines[:MAX_HEADER_LINE], start=1)
        for delimiter in DELIMITERS
    ]
    counts = [len(names & set(map(normalise_key, cells))) if len(cells) > 1 else 0 for _, _, cells in splits]
    if not any(counts):
        raise ValueError(f"no header was found. The columns are: {', '.join(known)}")
    number, delimiter, cells = splits[counts.index(max(counts))]
    return number, delimiter, [cell.casefold() for cell in cells]


def _check_lines_above_header(lines: list[str], delimiter: str, header: list[str]) -> None:
    """Sorting a sheet can move its header below some of its rows."""
    for number, line in enumerate(lines, start=1):
        filled = [cell for cell in _split(line, delimiter) if cell]
        has_question = len(filled) > 1 and any(cell.endswith("?") for cell in filled)
        fills_every_column = len(filled) >= max(len([name for name in header if name]), MIN_CELLS_OF_A_ROW)
        if has_question or fills_every_column:
            raise ValueError(f"line {number} looks like a row, but stands above the header. Move the header up")


def _records(lines: list[str], header_line: int, delimiter: str) -> Iterator[tuple[int, str, list[str]]]:
    """The first line of each row, its text and its cells."""
    reader = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True)
    start = header_line
    try:
        for cells in reader:
            end = header_line + reader.line_num
            yield start + 1, "".join(lines[start:end]), [cell.strip() for cell in cells]
            start = end
    except csv.Error as error:
        raise ValueError(f"line {start + 1}: {error}. Close each quote, and double one inside a cell") from None


def _repeats_header(cells: list[str], header: list[str], number: int) -> bool:
    """Whether a row repeats the header, as happens where tables were concatenated."""
    given = [normalise_key(cell.removeprefix("\N{BYTE ORDER MARK}").strip('"')) for cell in cells if cell]
    names = [normalise_key(name) for name in header if name]
    if given != names and len(set(given) & set(names)) > 1:
        raise ValueError(f"line {number} is another header, with other columns. Give all rows the same ones")
    return given == names


def _check_cells(cells: list[str], header: list[str], required: set[str], number: int, delimiter: str) -> None:
    width = max(index for index, name in enumerate(header) if name) + 1
    if any(cells[width:]):
        raise ValueError(f"line {number} has more cells than the header. Quote text that holds a '{delimiter}'")
    if COMMENTED_OUT.match(cells[0]):
        raise ValueError(f"line {number} begins with a '#', but a table has no comments. Delete the line or the '#'")
    if required & set(map(normalise_key, header[len(cells) :])):
        raise ValueError(
            f"line {number} has fewer cells than the header, so its columns may have shifted. "
            f"Type a '{delimiter}' for each cell that is empty"
        )
    for name, cell in zip(header, cells, strict=False):
        if normalise_key(name) in required and SPREADSHEET_ERROR.fullmatch(cell):
            raise ValueError(f"line {number} has the spreadsheet's error {cell} for its {name}")


def _check_unquoted_delimiter(source: str, delimiter: str, number: int) -> None:
    """In `Where?,on the desk, by the lamp` the space shows that the second comma belongs to the text."""
    unquoted = QUOTED_CELL.sub('""', source)
    escaped = re.escape(delimiter)
    spaced_cells = re.findall(rf'(?<=[^\s"?{escaped}]{escaped} )[^\s"{escaped}][^{escaped}\r\n]*', unquoted)
    in_text = any(not cell.endswith(" ") for cell in spaced_cells)  # spaces at both ends are padding
    if in_text and delimiter in ",;" and re.search(rf"{escaped}(?! )", unquoted):
        raise ValueError(
            f"line {number} has a '{delimiter}' that may be part of a cell's text. "
            "Quote that text, or delete the space after it"
        )

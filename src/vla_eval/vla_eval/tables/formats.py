"""A results table as Markdown, CSV or LaTeX. Names and remarks stay text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterator

from vla_eval.tables.results import MEAN_COLUMN, TOTAL_COLUMN, Row, Table
from vla_eval.tables.scores import Score

LEGEND = "Scores in percent, with 95% intervals in brackets."
SEED_LEGEND = "After ±, the standard deviation over seeds."
CSV_COLUMNS = (
    *("policy", "track", "column", "score", "ci95_low", "ci95_high", "seeds", "seed_sd"),
    *("judged", "errors", "error_range_low", "error_range_high", "not_run", "authors", "remarks"),
)
CSV_DECIMALS = 3
FORMULA_STARTS = ("=", "+", "-", "@")  # that a spreadsheet would evaluate
MARKDOWN_SPECIALS = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is plain
LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # which a preceding \\ would take as its option
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "π": r"$\pi$",
    }
)


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return MARKDOWN_SPECIALS.sub(r"\\\g<0>", _one_line(text))

    header, *body = _grid(table, escaped, " [{:.1f}, {:.1f}]", "±")
    rule = ["---", "---", *("---:" for _ in table.columns)]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *body)]
    notes = [f"- {escaped(note)}" for note in _notes(table)]
    return "\n".join([*lines, "", _legend(table), "", *notes]).rstrip() + "\n"


def latex(table: Table) -> str:
    """It needs no package."""

    def escaped(text: str) -> str:
        return _one_line(text).translate(LATEX_ESCAPES)

    grid = _grid(table, escaped, r" {{\scriptsize [{:.1f}, {:.1f}]}}", r"$\pm$")
    header, *body = (rf"{' & '.join(cells)} \\" for cells in grid)
    notes = [rf"\par{{\footnotesize {escaped(note)}\par}}" for note in (_legend(table), *_notes(table))]
    begin = rf"\begin{{tabular}}{{ll{'r' * len(table.columns)}}}"
    return "\n".join([begin, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", *notes]) + "\n"


def comma_separated(table: Table) -> str:
    """A line for each row and column, with a number to a field."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for row in table.rows:
        for column in table.columns:
            if score := row.scores.get(column):
                writer.writerow(map(_csv_field, _csv_values(row, column, score)))
    return text.getvalue()


FORMATS: dict[str, Callable[[Table], str]] = {"md": markdown, "csv": comma_separated, "latex": latex}


def _grid(table: Table, escaped: Callable[[str], str], interval: str, plus_minus: str) -> list[list[str]]:
    def cell(score: Score | None) -> str:
        if score is None or not score.ci95:
            return "not run" if score and score.not_run and not score.errors else "-"
        spread = "" if score.seed_sd is None else f" {plus_minus} {score.seed_sd:.1f}"
        return f"{score.mean:.1f}{spread}{interval.format(*score.ci95)}"

    header = ["Policy", "Track", *map(escaped, table.columns)]
    body = (
        [escaped(row.name), escaped(row.track), *(cell(row.scores.get(column)) for column in table.columns)]
        for row in table.rows
    )
    return [header, *body]


def _legend(table: Table) -> str:
    has_spread = any(score.seed_sd is not None for row in table.rows for score in row.scores.values())
    return f"{LEGEND} {SEED_LEGEND}" if has_spread else LEGEND


def _notes(table: Table) -> Iterator[str]:
    for row in table.rows:
        sentences = [f"{row.authors}."] if row.authors else []
        for column, score in row.scores.items():
            if score.error_range:
                low, high = score.error_range
                sentences.append(f"{column}: {score.errors} in error, so between {low:.1f} and {high:.1f} of all.")
        not_run = [
            f"{score.not_run} in {column}"
            for column, score in sorted(row.scores.items())
            if score.not_run and column not in (MEAN_COLUMN, TOTAL_COLUMN)
        ]
        if not_run:
            sentences.append(f"Tasks not run: {', '.join(not_run)}.")
        if sentences or row.remarks:
            yield f"{row.name}: {' '.join([*sentences, *row.remarks])}"


def _csv_values(row: Row, column: str, score: Score) -> list[object]:
    return [
        *(row.name, row.track, column, score.mean, *(score.ci95 or (None, None)), len(score.by_seed), score.seed_sd),
        *(score.judged, score.errors, *(score.error_range or (None, None)), score.not_run),
        *(row.authors, " ".join(row.remarks)),
    ]


def _csv_field(value: object) -> object:
    if isinstance(value, float):
        return round(value, CSV_DECIMALS)
    if isinstance(value, str):
        text = _one_line(value)
        return f"'{text}" if text.startswith(FORMULA_STARTS) else text
    return value


def _one_line(text: str) -> str:
    return " ".join(text.split())

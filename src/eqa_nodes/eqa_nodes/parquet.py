"""Episodes in parquet files, as data sets on the hub keep them: a row has a key, and a list of pictures."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vla_core.status import Refused

KEYS = ("episode_history", "question_id", "id")


def rows_by_key(files: Iterable[Path]) -> dict[str, str]:
    """The memory that each episode's or question's id names."""
    found: dict[str, str] = {}
    for file in files:
        try:
            names = pq.read_schema(file).names
            keys = pq.read_table(file, columns=[name for name in KEYS if name in names]).to_pydict()
            _column(pq.ParquetFile(file))
        except (pa.ArrowException, ValueError) as error:
            raise Refused(f"{file} holds no episodes: {error}") from None
        if not keys:
            raise Refused(f"{file} needs one of the columns {', '.join(KEYS)}. It has: {', '.join(names)}.")
        for column in keys.values():
            for row, key in enumerate(column):
                found.setdefault(str(key), f"{file}#{row}")
    return found


def pictures_in(file: str, row: int) -> list[bytes]:
    table = pq.ParquetFile(file)
    for group in range(table.num_row_groups):
        if row < (rows := table.metadata.row_group(group).num_rows):
            cell = table.read_row_group(group, [_column(table)])[0][row].as_py() or []
            return [each["bytes"] if isinstance(each, dict) else each for each in cell]
        row -= rows
    raise ValueError("it has no such row")


def _column(table: pq.ParquetFile) -> str:
    for field in table.schema_arrow:
        if (pa.types.is_list(field.type) or pa.types.is_large_list(field.type)) and "binary" in str(field.type):
            return str(field.name)
    raise ValueError("no column is a list of pictures")

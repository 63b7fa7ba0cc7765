"""Parquet episodes, as data sets on the Hugging Face hub store them: each row has a key and a list of images."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from vla_core.status import Refused

KEY_COLUMNS = ("episode_history", "question_id", "id")


def rows_by_key(files: Iterable[Path]) -> dict[str, str]:
    """Maps the id of each episode or question to its memory, as `FILE#ROW`."""
    sources: dict[str, str] = {}
    for file in files:
        try:
            names = pq.read_schema(file).names
            keys = pq.read_table(file, columns=[name for name in KEY_COLUMNS if name in names]).to_pydict()
            _image_column(pq.ParquetFile(file))
        except (pa.ArrowException, ValueError) as error:
            raise Refused(f"{file} holds no episodes: {error}") from None
        if not keys:
            raise Refused(f"{file} needs one of the columns {', '.join(KEY_COLUMNS)}. It has: {', '.join(names)}.")
        for column in keys.values():
            for row, key in enumerate(column):
                sources.setdefault(str(key), f"{file}#{row}")
    return sources


def images_in_row(file: str, row: int) -> list[bytes]:
    """The encoded images. Only the row group that holds the row is read."""
    table = pq.ParquetFile(file)
    for group in range(table.num_row_groups):
        group_size = table.metadata.row_group(group).num_rows
        if row < group_size:
            images = table.read_row_group(group, [_image_column(table)])[0][row].as_py() or []
            return [image["bytes"] if isinstance(image, dict) else image for image in images]
        row -= group_size
    raise ValueError("it has no such row")


def _image_column(table: pq.ParquetFile) -> str:
    for field in table.schema_arrow:
        is_list = pa.types.is_list(field.type) or pa.types.is_large_list(field.type)
        if is_list and "binary" in str(field.type):
            return str(field.name)
    raise ValueError("no column is a list of pictures")

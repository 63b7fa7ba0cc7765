"""Reading the text files that users write, and writing files whole."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import yaml

from vla_core.status import Refused


def read_text(path: Path, max_bytes: int) -> str:
    try:
        if path.stat().st_size > max_bytes:
            raise Refused(f"{path} is larger than the limit of {max_bytes // 1024} KiB.")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:  # UTF-16 without a mark decodes, to this
        raise Refused(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return text


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where YAML loaders keep the last: a forgotten dash would drop a task."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = str(key.value).strip().casefold()
            if name in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return {str(key).strip().casefold(): value for key, value in super().construct_mapping(node, deep).items()}


def read_yaml(path: Path, max_bytes: int) -> Any:
    """With its keys in lower case."""
    try:
        if path.stat().st_size > max_bytes:
            raise Refused(f"{path} is larger than the limit of {max_bytes // 1024} KiB.")
        return parse_yaml(path.read_bytes(), str(path))
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None


def parse_yaml(content: str | bytes, path: str) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refused(f"{path}{where} is not valid YAML: {error.problem}.") from None
    except yaml.reader.ReaderError as error:
        raise Refused(f"{path} is not text at byte {error.position}: {error.reason}. Save it as UTF-8.") from None
    except ValueError as error:
        raise Refused(f"{path} holds a value that YAML cannot read: {error}. Put it in quotes.") from None
    except RecursionError:
        raise Refused(f"{path} is nested too deeply.") from None


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

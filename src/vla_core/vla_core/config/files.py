"""File input and output: strict readers for text, JSON and YAML (see docs/formats.md), and atomic writes."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import yaml

from vla_core.config.spelling import casefolded_dict
from vla_core.config.yaml_lint import lint_yaml
from vla_core.status import Refused

OCTAL_OR_BASE_60 = re.compile(r"[-+]?0[0-9_]+|.*:.*")
MAX_LINT_FINDINGS_SHOWN = 5


def find_ignoring_case(path: Path) -> Path:
    """Finds a file whatever the case of its name, as macOS and Windows do. `path` itself if there is none."""
    if path.exists() or not path.parent.is_dir():
        return path
    return next((file for file in sorted(path.parent.iterdir()) if file.name.casefold() == path.name.casefold()), path)


@contextmanager
def _reading(path: Path, max_bytes: int) -> Iterator[None]:
    try:
        if path.stat().st_size > max_bytes:
            raise Refused(f"{path} is larger than the limit of {max_bytes // 1024} KiB.")
        yield
    except OSError as error:
        raise Refused(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise Refused(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: Path, max_bytes: int) -> str:
    with _reading(path, max_bytes):
        return path.read_text("utf-8-sig")


def read_bytes(path: Path, max_bytes: int) -> bytes:
    with _reading(path, max_bytes):
        if path.exists() and not path.is_file():  # a device or a pipe has no size, and may never end
            raise Refused(f"{path} is not a file.")
        return path.read_bytes()


def read_json(path: Path, max_bytes: int) -> Any:
    with _reading(path, max_bytes):
        return parse_json(path.read_bytes(), str(path))


def parse_json(content: str | bytes, source: str, first_line: int = 1) -> Any:
    """With its keys in lower case."""
    try:
        return json.loads(content, object_pairs_hook=casefolded_dict)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        cause = error.msg.removesuffix(" at")
        raise Refused(
            f"{source}, line {line} is not valid JSON: {cause} at column {error.colno}. "
            "JSON takes straight double quotes, no comments, and no comma after a last item."
        ) from None
    except UnicodeError:
        raise
    except (ValueError, RecursionError) as error:
        raise Refused(f"{source} cannot be read: {error}.") from None


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, where YAML loaders keep the last: a forgotten dash would drop a task."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = str(key.value).strip().casefold()
            if name in seen:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(name)
        return {str(key).strip().casefold(): value for key, value in super().construct_mapping(node, deep).items()}

    def construct_number(self, node: yaml.ScalarNode) -> int | float | str:
        """YAML 1.1 reads 030 as 24 and 1:30 as 90. Both stay text here, and a key that takes a number reads 30."""
        if OCTAL_OR_BASE_60.fullmatch(node.value):
            return str(node.value)
        return yaml.SafeLoader.yaml_constructors[node.tag](self, node)


_StrictLoader.add_constructor("tag:yaml.org,2002:int", _StrictLoader.construct_number)
_StrictLoader.add_constructor("tag:yaml.org,2002:float", _StrictLoader.construct_number)


def read_yaml(path: Path, max_bytes: int, unused_except: Collection[str] = ()) -> Any:
    with _reading(path, max_bytes):
        return parse_yaml(path.read_bytes(), str(path), unused_except)


def parse_yaml(content: str | bytes, source: str, unused_except: Collection[str] = ()) -> Any:
    """With its keys in lower case. A format that allows notes names the keys that it reads in `unused_except`."""
    try:
        loader = _StrictLoader(content)
        root = loader.get_single_node()
        if root is None:
            return None
        causes_by_line: dict[int, str] = {}
        for node, cause in lint_yaml(root, unused_except):
            causes_by_line.setdefault(node.start_mark.line + 1, cause)
        if causes_by_line:
            shown = sorted(causes_by_line.items())[:MAX_LINT_FINDINGS_SHOWN]
            raise Refused("\n".join(f"{source}, line {line}: {cause}" for line, cause in shown))
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise Refused(
            f"{source}{where} is not valid YAML: {error.problem}.{_invisible_character_hint(error.problem_mark)}"
        ) from None
    except yaml.reader.ReaderError as error:
        raise Refused(f"{source} is not text at byte {error.position}: {error.reason}. Save it as UTF-8.") from None
    except ValueError as error:
        raise Refused(f"{source} holds a value that YAML cannot read: {error}. Put it in quotes.") from None
    except RecursionError:
        raise Refused(f"{source} is nested too deeply.") from None


def _invisible_character_hint(mark: yaml.Mark | None) -> str:
    """Names a tab or a no-break space on the marked line or the one before, since an editor does not show them."""
    lines = (mark.buffer or "").splitlines()[: mark.line + 1] if mark else []
    numbered_lines = list(enumerate(lines, start=1))
    for number, line in reversed(numbered_lines[-2:]):
        for character, name in (("\N{NO-BREAK SPACE}", "no-break space"), ("\t", "tab")):
            if character in line:
                return f" Line {number} holds a {name}: type ordinary spaces there."
    return ""


def write_atomically(path: Path, content: bytes) -> None:
    """An atomic write: readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

"""Content digests of the files that a result depends on. They stay the same when the files are moved together."""

import ast
import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from vla_core.status import Refused

DIGEST_HEX_DIGITS = 16
LOG_SUFFIXES = (".log", ".out", ".err", ".md")
WEIGHT_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".onnx", ".npy", ".npz", ".pkl")
CONFIG_SUFFIXES = (".json", ".yaml", ".yml", ".toml")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:DIGEST_HEX_DIGITS]


def file_digest(file: Path) -> str:
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()[:DIGEST_HEX_DIGITS]
    except OSError as error:
        raise Refused(f"Cannot read {file}: {error.strerror}.") from None


def path_digest(path: Path) -> str:
    """Of a file, or of a folder's files and their names in it."""
    if not path.is_dir():
        return file_digest(path)
    files = list(_files_under(path))
    with ThreadPoolExecutor() as pool:
        digests = list(pool.map(file_digest, files))
    return combined_digest({str(file.relative_to(path)): each for file, each in zip(files, digests, strict=True)})


def combined_digest(digests: Mapping[str, str]) -> str:
    return digest(repr(sorted(digests.items())).encode())


def named_digests(label: str, paths: Iterable[Path]) -> dict[str, str]:
    """One for each path, so that a difference names its file."""
    return {f"{label} {path.name}": path_digest(path) for path in paths}


def input_entries(folder: Path) -> list[Path]:
    """A folder's entries, without the by-products of using it: hidden files, byte code, logs, notes and runs."""
    return [
        entry
        for entry in sorted(folder.iterdir())
        if (entry.is_file() or entry.is_dir())
        and not entry.name.startswith(".")
        and entry.name != "__pycache__"
        and entry.suffix.lower() not in LOG_SUFFIXES
        and not os.path.exists(entry / "run.json")
    ]


def _files_under(path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """`ancestors` are the folders that led here, so that a link back to one is not followed."""
    if not path.is_dir():
        yield path
    elif path.resolve() not in ancestors:
        for entry in input_entries(path):
            yield from _files_under(entry, (*ancestors, path.resolve()))


def script_inputs(script: Path) -> list[Path]:
    """A Python file with its neighbours: weights, configuration, and whatever it imports or names, recursively."""
    neighbours = input_entries(script.parent)
    data_files = [path for path in neighbours if path.suffix.lower() in (*WEIGHT_SUFFIXES, *CONFIG_SUFFIXES)]
    found = {script, *data_files}
    unread = [script]
    while unread:
        sources = [file for file in _files_under(unread.pop()) if file.suffix == ".py"]
        names = {name for source in sources for name in _referenced_names(source)}
        referenced = {path for path in neighbours if path.name in names} - found
        found |= referenced
        unread += referenced
    return sorted(found)


def _referenced_names(source: Path) -> Iterator[str]:
    """The file and folder names that its imports and strings could mean."""
    try:
        tree = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):  # it cannot be imported either
        return
    for node in ast.walk(tree):
        match node:
            case ast.alias(name=text) | ast.ImportFrom(module=str(text)) | ast.Constant(value=str(text)):
                module = text.partition(".")[0]
                yield from (module, f"{module}.py", *text.split("/"))

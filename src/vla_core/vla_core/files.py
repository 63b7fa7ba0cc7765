"""Reading the text files that users write, and writing files whole."""

from pathlib import Path
from uuid import uuid4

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


def write_whole(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid4().hex[:8]}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

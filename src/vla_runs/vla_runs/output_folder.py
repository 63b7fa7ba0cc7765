"""Checks of an --out folder, made before any work begins."""

from pathlib import Path
from tempfile import TemporaryFile

from vla_core.status import Refused


def nearest_existing(path: Path) -> Path:
    path = path.absolute()
    return next(candidate for candidate in (path, *path.parents) if candidate.exists())


def require_writable(path: Path) -> None:
    try:
        existing = nearest_existing(path)
        if not existing.is_dir():
            raise Refused(f"Cannot write to {path}: {existing} is a file, not a folder. Choose another --out.")
        TemporaryFile(dir=existing).close()  # permission bits say nothing of a read-only file system
    except OSError as error:
        raise Refused(
            f"Cannot write to {path}: it is read-only, or takes no files ({error.strerror}). Choose another --out."
        ) from None


def require_empty(path: Path) -> None:
    """Raise `Refused` if the folder holds files, for output that must not mix with an earlier command's."""
    require_writable(path)
    if path.exists() and any(path.iterdir()):
        raise Refused(f"{path} is not empty. Choose another --out.")

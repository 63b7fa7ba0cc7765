"""The folder of compiled assets, which all of a user's processes share."""

import hashlib
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, TypeVar
from xml.etree import ElementTree

import mujoco
import numpy as np

MAX_CACHE_BYTES = 4 << 30

Compiled = TypeVar("Compiled")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "vla-stack" / "mujoco-assets"


@dataclass(frozen=True)
class AssetSource:
    """A model that holds one asset from a file."""

    xml: str
    file_version: tuple[int, int]  # the file's size and time of modification

    @classmethod
    def of(cls, asset: ElementTree.Element, *sections: ElementTree.Element) -> Self:
        """The asset is renamed `asset`, so that every scene's copy of it is the same."""
        file = Path(asset.attrib["file"]).resolve()
        root = ElementTree.Element("mujoco")
        assets = ElementTree.SubElement(root, "asset")
        ElementTree.SubElement(assets, asset.tag, asset.attrib, name="asset", file=str(file))
        root.extend(sections)
        status = file.stat()
        return cls(ElementTree.tostring(root, "unicode"), (status.st_size, status.st_mtime_ns))

    def compile(self) -> mujoco.MjModel:
        model = mujoco.MjModel.from_xml_string(self.xml)
        mujoco.mj_clearCache(mujoco.mj_getCache())  # it would keep a copy
        return model

    def mapped(self, kind: str, make: Callable[[], Mapping[str, np.ndarray]]) -> np.void:
        """A record of arrays that follow from the asset. Their file is mapped for as long as one of them is held."""

        def make_records() -> np.ndarray:
            arrays = make()
            fields = np.dtype([(name, array.dtype, array.shape) for name, array in arrays.items()], align=True)
            return np.array([tuple(arrays.values())], fields)

        return self.cached(f".{kind}.npy", make_records, _save_array, partial(np.load, mmap_mode="r"))[0]

    def cached(
        self,
        suffix: str,
        make: Callable[[], Compiled],
        write: Callable[[Compiled, str], object],
        read: Callable[[str], Compiled],
    ) -> Compiled:
        key = repr((self.xml, self.file_version, mujoco.__version__))
        path = cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()}{suffix}"
        with suppress(OSError, ValueError, EOFError):  # it was deleted or cut short
            if path.exists():
                return read(str(path))
        compiled = make()
        with suppress(OSError):  # without a cache, as on a read-only home, loading only takes longer
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=path.parent) as drafts:  # other processes see the whole file or none
                draft = Path(drafts, path.name)
                write(compiled, str(draft))
                draft.replace(path)
            _delete_oldest(path.parent)
        return compiled


def _save_array(array: np.ndarray, path: str) -> None:
    np.save(path, array)


def _delete_oldest(folder: Path) -> None:
    kept_bytes = 0
    for file in sorted(folder.glob("*.*"), key=os.path.getmtime, reverse=True):
        kept_bytes += file.stat().st_size
        if kept_bytes > MAX_CACHE_BYTES:
            file.unlink()

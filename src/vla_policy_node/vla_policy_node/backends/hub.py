"""Checkpoints from the Hugging Face hub. Access and disk space are checked before any weights. Runs in a worker."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import EntryNotFoundError, GatedRepoError, LocalEntryNotFoundError, RepositoryNotFoundError
from huggingface_hub.utils import disable_progress_bars

from vla_core.status import BadSetup

SETTINGS_PATTERNS = ["*.json", "*.model", "*.py", "*.txt"]
WEIGHTS_PATTERN = "*.safetensors"
SPARE_DISK_BYTES = 10**9  # left free for the run's bags
PROGRESS_PERIOD_S = 1.0
MAX_CAUSE_CHARACTERS = 200
LOGIN_ADVICE = "log in with `hf auth login` or set HF_TOKEN"


@dataclass(frozen=True)
class _Download:
    """The weights of a repository that are not yet in the cache."""

    name: str
    size: int = 0  # bytes
    licence: str = ""


def fetch_settings(name: str) -> Path:
    """The path `name` if it exists, or else that repository's folder in the cache, with its small files only."""
    if Path(name).exists():
        return Path(name)
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        raise BadSetup(f"There is no checkpoint at {name}.")
    disable_progress_bars()
    with _explaining_errors(name):
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=SETTINGS_PATTERNS))


def require_tokenizer(name: str) -> None:
    """A tokenizer is loaded after the weights, and may be gated when the checkpoint is not."""
    if Path(name).exists():
        return
    with _explaining_errors(name):
        try:
            huggingface_hub.hf_hub_download(name, "tokenizer_config.json")
        except LocalEntryNotFoundError:
            raise
        except EntryNotFoundError:  # the repository is open, and has no such file
            pass


def fetch_weights(names: Sequence[str], report_progress: Callable[[str], object]) -> None:
    """Into the folders that `fetch_settings` gives. Nothing is fetched unless all of it is allowed, and fits."""
    downloads = [_plan(name) for name in names if not Path(name).exists()]
    downloads = [download for download in downloads if download.size]
    if downloads:
        _require_space(downloads)
    for download in downloads:
        _fetch(download, report_progress)


def _plan(name: str) -> _Download:
    folder = fetch_settings(name)
    try:
        repository = huggingface_hub.model_info(name, files_metadata=True)
    except Exception:
        if any(folder.glob(WEIGHTS_PATTERN)):  # offline, with the weights in the cache
            return _Download(name)
        with _explaining_errors(name):
            raise
    size = 0
    for file in repository.siblings or ():
        if not fnmatch(file.rfilename, WEIGHTS_PATTERN):
            continue
        if not isinstance(huggingface_hub.try_to_load_from_cache(name, file.rfilename, revision=repository.sha), str):
            with _explaining_errors(name):  # the hub lists a gated file to anybody, and refuses only this request
                size += huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(name, file.rfilename)).size or 0
    return _Download(name, size, getattr(repository.card_data, "license", None) or "not stated")


def _require_space(downloads: list[_Download]) -> None:
    needed = sum(download.size - _partial_bytes(download.name) for download in downloads) + SPARE_DISK_BYTES
    free = shutil.disk_usage(constants.HF_HUB_CACHE).free
    if needed > free:
        names = " and ".join(download.name for download in downloads)
        raise BadSetup(
            f"Fetching {names} needs {needed / 1e9:.1f} GB in {constants.HF_HUB_CACHE}, which has {free / 1e9:.1f} GB "
            "free. Make room, or set HF_HOME to a folder on another disk."
        )


def _fetch(download: _Download, report_progress: Callable[[str], object]) -> None:
    name = download.name
    held_before = _blob_bytes(name, "*") - _partial_bytes(name)
    with ThreadPoolExecutor(1) as pool, _explaining_errors(name):
        fetching = pool.submit(huggingface_hub.snapshot_download, name, allow_patterns=[WEIGHTS_PATTERN])
        while not fetching.done():
            share = f"{(_blob_bytes(name, '*') - held_before) / 1e9:.1f} of {download.size / 1e9:.1f} GB"
            report_progress(f"Fetching {name} (licence: {download.licence}): {share}")
            wait([fetching], PROGRESS_PERIOD_S)
        fetching.result()


def _partial_bytes(name: str) -> int:
    return _blob_bytes(name, "*.incomplete")


def _blob_bytes(name: str, pattern: str) -> int:
    size = 0
    for blob in Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "blobs").glob(pattern):
        with suppress(FileNotFoundError):  # a finished download is renamed
            size += blob.stat().st_size
    return size


@contextmanager
def _explaining_errors(name: str) -> Iterator[None]:
    page = f"{constants.ENDPOINT}/{name}"
    try:
        yield
    except BadSetup:
        raise
    except GatedRepoError:
        raise BadSetup(f"{name} is gated. Accept its licence at {page}, and {LOGIN_ADVICE}.") from None
    except RepositoryNotFoundError:
        raise BadSetup(f"'{name}' is no folder, and {page} does not exist. If it is private, {LOGIN_ADVICE}.") from None
    except Exception as error:
        cause = " ".join(str(error.__cause__ or error).split())[:MAX_CAUSE_CHARACTERS]
        raise BadSetup(f"'{name}' is no folder, and cannot be had from {page}: {cause}") from None

"""The folder of photos that teaches objects: a subfolder for each name."""

from pathlib import Path

from vla_core.status import Refused
from vla_perception.user_labels import normalise_label

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff")
MAX_TAUGHT_OBJECTS = 64
MAX_PHOTOS_PER_OBJECT = 16
ARCHIVE_METADATA_FOLDER = "__MACOSX"


def list_object_photos(folder: Path) -> dict[str, list[Path]]:
    """The photos, by label. It opens none of them."""
    if not folder.is_dir():
        raise Refused(f"{folder} is not a folder. It should have a subfolder of photos for each object.")
    layout = f"Give each object a subfolder of photos, such as {folder / 'travel mug' / '1.jpg'}."
    if stray := _photos_in(folder):
        raise Refused(f"Nothing says what {stray[0]} shows. {layout}")
    subfolders = [entry for entry in _visible_entries(folder) if entry.is_dir()]
    if not subfolders:
        raise Refused(f"{folder} teaches no object. {layout}")
    if len(subfolders) > MAX_TAUGHT_OBJECTS:
        raise Refused(f"{folder} has {len(subfolders)} subfolders; the limit is {MAX_TAUGHT_OBJECTS}.")
    photos_by_label: dict[str, list[Path]] = {}
    for subfolder in subfolders:
        try:
            label = normalise_label(subfolder.name)
        except ValueError as problem:
            raise Refused(f"Rename {subfolder}: {problem}.") from None
        if label in photos_by_label:
            raise Refused(f"Two subfolders of {folder} teach '{label}'. Put their photos into one.")
        photos = _photos_in(subfolder)
        if not photos:
            raise Refused(f"{subfolder} holds no JPEG or PNG photo. Add one, or remove the folder.")
        if len(photos) > MAX_PHOTOS_PER_OBJECT:
            raise Refused(f"{subfolder} holds {len(photos)} photos; the limit is {MAX_PHOTOS_PER_OBJECT}.")
        photos_by_label[label] = photos
    return photos_by_label


def _photos_in(folder: Path) -> list[Path]:
    return [entry for entry in _visible_entries(folder) if entry.suffix.lower() in PHOTO_SUFFIXES and entry.is_file()]


def _visible_entries(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir())
    return [entry for entry in entries if not entry.name.startswith(".") and entry.name != ARCHIVE_METADATA_FOLDER]

"""Saved frames and folders of photos, as users give them."""

import numpy as np
import pytest
from PIL import ExifTags, Image

from vla_core.status import Refused
from vla_perception.frame_files import SavedFrame
from vla_perception.object_photos import list_object_photos

RGB = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
DEPTH_MM = np.full((96, 128), 700, np.uint16)
INTRINSICS = "120,121,64,48"


@pytest.fixture
def read(tmp_path):
    def read(colour=RGB, depth=DEPTH_MM, intrinsics=INTRINSICS, **colour_options):
        Image.fromarray(colour).save(tmp_path / "colour", "PNG", **colour_options)
        Image.fromarray(depth).save(tmp_path / "depth", "TIFF" if depth.dtype == np.float32 else "PNG")
        return SavedFrame.read(tmp_path / "colour", tmp_path / "depth", intrinsics)

    return read


def test_depth_comes_in_metres_with_no_reading_as_zero(read):
    depth = DEPTH_MM.copy()
    depth[0, :2] = 0, 65535
    frame = read(depth=depth, intrinsics="[120, 121; 64 48]")
    np.testing.assert_allclose(frame.depth_m[0, :3], [0, 0, 0.7])
    assert frame.intrinsics.tolist() == [[120, 0, 64], [0, 121, 48], [0, 0, 1]]


def test_alpha_grey_and_exif_rotation_give_upright_rgb(read):
    assert (read(np.dstack([RGB, np.full((96, 128), 255, np.uint8)])).rgb == RGB).all()
    assert (read(RGB[..., 0]).rgb == RGB[..., :1]).all()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # to be turned clockwise
    assert (read(np.rot90(RGB), exif=exif).rgb == RGB).all()


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"depth": DEPTH_MM[::2, ::2]}, "depth image is 64x48, but the colour picture is 128x96"),
        ({"depth": DEPTH_MM.T}, "turned on its side"),
        ({"depth": (DEPTH_MM // 4).astype(np.uint8)}, "8-bit"),
        ({"depth": RGB}, "16-bit PNG"),
        ({"depth": DEPTH_MM.astype(np.float32) / 1000}, "floating-point"),
        ({"depth": DEPTH_MM // 10}, "millimetres: its foreground reads 70,"),
        ({"depth": DEPTH_MM * 5}, "millimetres: its foreground reads 3500,"),
        ({"depth": DEPTH_MM * 0}, "reading in only 0%"),
        ({"colour": DEPTH_MM, "depth": RGB}, "as a depth image has"),
        ({"colour": RGB[:8], "depth": DEPTH_MM[:8]}, "Each side"),
        ({"intrinsics": "120,64,48"}, "not four numbers"),
        ({"intrinsics": "120,5,120,5,64,48"}, "not four numbers"),
        ({"intrinsics": "nan,120,64,48"}, "finite"),
        ({"intrinsics": "0.9,1.2,0.5,0.5"}, "in pixels"),
        ({"intrinsics": "120,64,121,48"}, "The order is"),
        ({"intrinsics": "60,60,32,24"}, "this resolution"),
        ({"intrinsics": "240,240,130,96"}, "this resolution"),
    ],
)
def test_a_frame_that_cannot_be_right_is_refused_with_its_cause(read, given, cause):
    with pytest.raises(Refused, match=cause):
        read(**given)


def test_a_missing_damaged_or_foreign_file_is_refused(read, tmp_path):
    read()
    (tmp_path / "cut").write_bytes((tmp_path / "colour").read_bytes()[:500])
    (tmp_path / "text").write_text("not a picture")
    for name, cause in {"none": "No such file", "cut": "truncated", "text": "not a picture", ".": "directory"}.items():
        with pytest.raises(Refused, match=cause):
            SavedFrame.read(tmp_path / name, tmp_path / "depth", INTRINSICS)


def folder_with(folder, *files):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
    return folder


def test_subfolders_name_the_photos_and_what_a_file_manager_leaves_is_ignored(tmp_path):
    folder_with(tmp_path, "Travel_Mug/1.JPG", "Travel_Mug/._1.JPG", "Travel_Mug/Thumbs.db", "__MACOSX/a", "notes.txt")
    assert list_object_photos(tmp_path) == {"travel mug": [tmp_path / "Travel_Mug/1.JPG"]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([], "teaches no object"),
        (["mug.jpg"], "Nothing says what"),
        (["mug/1.heic"], "no JPEG or PNG"),
        (["mug (2)/1.jpg"], "Rename"),
        (["red mug/1.jpg", "red_mug/1.jpg"], "Two subfolders"),
        ([f"mug/{number}.jpg" for number in range(17)], "the limit is 16"),
    ],
)
def test_a_folder_that_teaches_nothing_clear_is_refused(tmp_path, files, cause):
    with pytest.raises(Refused, match=cause):
        list_object_photos(folder_with(tmp_path, *files))

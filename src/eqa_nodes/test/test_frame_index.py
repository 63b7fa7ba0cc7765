"""The index of a recording: which frames it keeps, that it is made once, and what a search finds."""

import shutil

import numpy as np
import pytest
from eqa_fixtures import RedNamer, inquiry
from PIL import Image

from eqa_nodes.inquiry import Shot
from eqa_nodes.memory.frame_index import index_of
from eqa_nodes.memory.keyframes import MAX_KEYFRAMES, select_keyframes
from eqa_nodes.memory.recordings import RecordedMemory
from eqa_nodes.reasoners.relevant_frames import RELEVANT_FRAMES
from eqa_nodes.recognition import Recogniser
from vla_core.cancellation import Cancellation


def frame(level, crate_px=0):
    pixels = np.full((120, 160, 3), level, np.uint8)
    pixels[:crate_px, :crate_px] = (220, 0, 0)
    return pixels


@pytest.fixture
def folder(tmp_path):
    """A walk past a crate, which frames 10 to 14 show."""
    (path := tmp_path / "walk").mkdir()
    for number in range(30):
        Image.fromarray(frame(number // 5 * 30, 40 if 10 <= number < 15 else 0)).save(path / f"{number}.png")
    return path


def indexed(folder):
    namer = RedNamer()
    return index_of(RecordedMemory(str(folder)), Recogniser(namer), Cancellation()), namer.pictures


def test_a_still_camera_gives_one_keyframe_and_the_last_and_a_long_walk_a_bounded_number():
    assert [each.name for each in select_keyframes(Shot(str(n), frame(90)) for n in range(50))] == ["0", "49"]
    levels = np.random.default_rng(0).integers(0, 200, 400)
    assert 20 < len(select_keyframes(Shot(str(n), frame(level)) for n, level in enumerate(levels))) <= MAX_KEYFRAMES


def test_frames_are_embedded_once_wherever_they_are_moved_and_again_when_one_changes(folder, tmp_path):
    index, embedded = indexed(folder)
    assert embedded and len(index.keyframes) == 2  # to this namer, all frames without the crate are alike
    again, embedded = indexed(shutil.copytree(folder, tmp_path / "copy"))
    assert not embedded and [each.jpeg for each in again.keyframes] == [each.jpeg for each in index.keyframes]
    Image.fromarray(frame(0, 100)).save(folder / "29.png")
    assert indexed(folder)[1]


def test_a_damaged_index_is_made_anew(folder, tmp_path):
    index, _ = indexed(folder)
    (file,) = (tmp_path / "cache").rglob("*.npz")
    file.write_bytes(file.read_bytes()[:200])
    np.testing.assert_array_equal(indexed(folder)[0].embeddings, index.embeddings)


def test_a_question_is_answered_from_the_frame_that_shows_its_subject(folder):
    with inquiry(lambda _: "Red", memory=RecordedMemory(str(folder)), max_frames=1) as asked:
        (shot,) = RELEVANT_FRAMES.answer(asked).evidence
    assert 10 <= int(shot.name.removesuffix(".png")) < 15

import numpy as np
import pytest
from PIL import Image

from eqa_nodes.memory.recordings import RecordedMemory, require_frames
from vla_core.images import to_jpeg
from vla_core.status import Refused
from vla_runs.video import write_video

FRAMES = [np.full((600, 1024, 3), 20 * number, np.uint8) for number in range(11)]


def folder(path):
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(path / f"{number}-rgb.{'JPG' if number % 2 else 'png'}")
        Image.new("I;16", (8, 8)).save(path / f"{number}-depth.png")
    (path / "._0-rgb.png").write_text("a Mac's leftovers")
    return path


def video(path):
    write_video(path / "walk.mp4", enumerate(FRAMES))
    return path / "walk.mp4"


def parquet(path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    from eqa_nodes.memory.parquet import rows_by_key

    rows = [
        {"episode_history": f"e{n}", "images": [{"bytes": to_jpeg(f), "path": ""} for f in FRAMES[n:]]}
        for n in (5, 3, 0)
    ]
    pq.write_table(pa.Table.from_pylist(rows), path / "test.parquet", row_group_size=2)
    return rows_by_key([path / "test.parquet"])["e0"]


@pytest.mark.parametrize("store", [folder, video, parquet])
def test_every_source_gives_the_same_frames_in_order_at_512_pixels(tmp_path, store):
    memory = RecordedMemory(str(store(tmp_path)))
    for count, expected in ((1, [5]), (3, [0, 5, 10]), (32, range(11))):
        shots = memory.spread(count)
        assert [round(shot.rgb.mean() / 20) for shot in shots] == list(expected)
        assert {shot.rgb.shape for shot in shots} == {(300, 512, 3)} and len({shot.name for shot in shots}) == len(
            shots
        )


@pytest.mark.parametrize("name", ["", "missing", "notes.mp4"])
def test_what_holds_no_frames_is_refused_by_name(tmp_path, name):
    (tmp_path / "notes.mp4").write_text("no video")
    with pytest.raises(Refused, match=tmp_path.name):
        require_frames(tmp_path / name)

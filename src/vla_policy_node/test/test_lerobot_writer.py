"""The data set's files. Tests of whole commands load them with LeRobot itself."""

import json

import av
import numpy as np
import pytest

from vla_policy_node.datasets import videos

pq = pytest.importorskip("pyarrow.parquet", reason="Parquet is not set up: `vla setup test`")


def test_each_frame_is_where_the_metadata_says_across_files_and_the_statistics_are_of_all(tmp_path, monkeypatch):
    from vla_policy_node.datasets.lerobot_writer import LerobotWriter

    monkeypatch.setattr(videos, "MAX_FILE_DURATION_S", 1.0)
    greys = np.split(np.arange(24) * 10, [7, 12, 21])
    writer = LerobotWriter(tmp_path, 10, "desk", {"action": ["grey"]})
    for number, grey in enumerate(greys):
        frames = np.broadcast_to(grey[:, None, None, None], (len(grey), 16, 32, 3)).astype(np.uint8)
        writer.add(f"task {number % 2}", {"camera": frames, "action": np.column_stack([grey, -grey]).astype("f")})
    writer.finish()

    episodes = pq.read_table(tmp_path / "meta" / "episodes").to_pylist()
    rows = pq.read_table(tmp_path / "data").to_pylist()
    assert [episode["videos/camera/file_index"] for episode in episodes] == [0, 0, 1, 1]
    for row in rows:
        episode = episodes[row["episode_index"]]
        time_s = episode["videos/camera/from_timestamp"] + row["timestamp"]
        with av.open(tmp_path / f"videos/camera/chunk-000/file-00{episode['videos/camera/file_index']}.mp4") as file:
            (frame,) = (frame for frame in file.decode(video=0) if abs(frame.time - time_s) < 1e-4)
        assert frame.to_ndarray(format="rgb24").mean() == pytest.approx(row["action"][0], abs=3)
        assert row["task_index"] == row["episode_index"] % 2
    statistics = json.loads((tmp_path / "meta" / "stats.json").read_text())
    everything = np.concatenate(greys)
    for name in ("min", "max", "mean", "std"):
        expected = getattr(everything, name)()
        assert statistics["action"][name][0] == pytest.approx(expected)
        np.testing.assert_allclose(statistics["camera"][name], np.full((3, 1, 1), expected / 255))

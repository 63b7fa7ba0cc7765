import os

import pytest

from vla_arena import Stacker, replays
from vla_arena.replays import Replay, ReplayFrame, ReplayStore, ReplayUnavailable
from vla_arena_core.layouts import PUBLIC_LAYOUT
from vla_arena_core.match import Match
from vla_arena_core.rules import TOWER_SLOTS
from vla_arena_core.world import World

REPLAY = Replay(ending="policy.timeout", layout="public", frames=[ReplayFrame.of(World(PUBLIC_LAYOUT).snapshot())])


@pytest.fixture
def store(tmp_path):
    return ReplayStore.beside(tmp_path / "board.sqlite")


def test_a_replay_ends_with_the_cubes_at_rest_and_leaves_the_result_alone():
    match = Match("vla", [PUBLIC_LAYOUT])
    agent = Stacker()
    message = match.cycle()
    while message["type"] == "state":
        message = match.answer(agent.act(message))
    last = match.settled_snapshots()[-1]
    assert last.tick > match.snapshot.tick
    assert [pose[1] for pose in last.cubes] == pytest.approx([height for _, height, _ in TOWER_SLOTS], abs=2e-4)
    assert match.result() == message


def test_only_the_latest_replays_are_kept(store, monkeypatch):
    monkeypatch.setattr(replays, "MAX_REPLAYS", 2)
    for seconds, match_id in enumerate("cab"):
        store.save(match_id, REPLAY)
        os.utime(store.folder / f"{match_id}.json.gz", (seconds, seconds))
    assert sorted(path.name for path in store.folder.iterdir()) == ["a.json.gz", "b.json.gz"]
    assert store.load("b") == REPLAY
    with pytest.raises(ReplayUnavailable, match="no replay"):
        store.load("c")


def test_a_damaged_replay_says_so_and_an_id_is_never_a_path(store):
    store.save("cut", REPLAY)
    assert store.has("cut") and not store.has(f"../{store.folder.name}/cut")
    path = store.folder / "cut.json.gz"
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(ReplayUnavailable, match="damaged"):
        store.load("cut")

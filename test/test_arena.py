"""VSArena through the command line, the graph and a real browser."""

import json
import re

import pytest
from browsers import WINDOW, chromium
from graphs import records, summary
from playwright.sync_api import expect

from vla_arena import ReplayAgent, Stacker, load_episode, run_match

AGENT = """
from vla_arena import ColorSeek

class Mine(ColorSeek):
    pass
"""
NAME = "<img src=x onerror=document.title='oops'>"


def serving(vla, *options):
    return vla.start("arena", "serve", "--port", 0, *options).stdout.readline().split()[1]


def test_a_users_agent_is_swept_to_the_same_scores_as_in_the_sdk(vla, tmp_path):
    (tmp_path / "mine.py").write_text(AGENT)
    vla("eval", "vsarena:public", "--policy", "agent://mine.py:Mine", "--out", "run")
    scope = {}
    exec(AGENT, scope)
    expected = run_match(scope["Mine"]())["scores"]["spatial_accuracy"]
    assert summary(tmp_path / "run")["mean_scores"]["spatial_accuracy"] == pytest.approx(expected, abs=1e-9)


def test_a_policy_enters_a_live_harness_and_starts_again_after_the_control_episode(vla, tmp_path):
    key = vla("arena", "key", "entrant").strip()
    live = ("eval", "vsarena", "--policy", "stacker", "--arena", serving(vla, "--clock=lockstep", "--layouts=held_out"))
    assert "VSARENA_API_KEY" in vla(*live, status=2, VSARENA_API_KEY="")
    vla(*live, "--agent", "entrant", "--out", "run", VSARENA_API_KEY=key)
    (record,) = records(tmp_path / "run")
    assert (record["outcome"], record["scores"]["elo_delta"]) == ("success", 20) and record["steps"] > 80
    assert vla("arena", "board").split()[-4:] == ["1220", "1", "1", "entrant"]
    assert not any(key.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


@pytest.fixture
def page():
    with chromium() as opened:
        yield opened.new_page(viewport=WINDOW)


def test_a_browser_watches_drives_and_records_a_demonstration_that_replays_and_converts(vla, tmp_path, page):
    url, status, problems = serving(vla, "--clock=lockstep"), page.locator("#status"), []
    page.on("pageerror", problems.append)
    with page.expect_websocket() as opening:
        page.goto(url.replace("ws", "http", 1))
    expect(status).to_have_text("Waiting for a match.")
    assert opening.value.url.endswith("/spectate")
    run_match(Stacker(), dry_run=False, ws_url=url, api_key="any", agent_name=NAME)
    expect(page.locator("#board td")).to_have_text([NAME, "1220", "1 of 1"])
    assert page.title() == "Arena studio" and not page.locator("#notices").inner_text()

    def steer(axis, goal, plus, minus):
        """In ever shorter presses, as a person would."""
        while abs(way := goal - float(re.findall(r"-?\d\.\d+", page.inner_text("#detail"))[axis])) > 0.012:
            page.keyboard.press(plus if way > 0 else minus, delay=4000 * abs(way))
            page.wait_for_timeout(150)

    page.click("#drive")
    expect(page.locator("#detail")).to_contain_text("Tool at")
    page.click("#record")
    steer(0, 0.36, "d", "a")
    steer(2, 0.755, "r", "f")
    page.keyboard.press("Space")
    expect(status).to_contain_text("Holding orange")
    page.wait_for_timeout(300)
    steer(1, -0.1, "w", "s")
    page.keyboard.press("Space")
    expect(status).not_to_contain_text("Holding")
    page.wait_for_timeout(400)
    with page.expect_download() as download:
        page.click("#record")
    download.value.save_as(tmp_path / "demo.json")
    driven = float(status.inner_text().split("Completion ")[1][:4])
    episode = load_episode(tmp_path / "demo.json")
    replayed = run_match(ReplayAgent(episode), ticks=len(episode["frames"]))["scores"]["task_completion_score"]
    assert replayed == pytest.approx(driven, abs=0.006) and replayed > 0.235 and not problems

    vla("export", "demo.json", "--to", "lerobot", "--out", "data")
    described = json.loads((tmp_path / "data" / "meta" / "info.json").read_text())
    assert (described["fps"], described["total_frames"]) == (5, len(episode["frames"]) - 1)

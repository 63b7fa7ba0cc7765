"""Questions through the command line and the graph, with a scripted endpoint."""

import json
import re
import time
from contextlib import suppress

import numpy as np
from graphs import NEVER, eventually, node_of, records, summary
from PIL import Image
from rviz import Rviz

from eqa_nodes import visualization
from vla_bringup.graphs.live import resolve_live_graph
from vla_core.models.stand_in import serving
from vla_core.status import Code
from vla_interfaces.action import AnswerQuestion
from vla_ros.clients import BlockingActionClient
from vla_ros.runtime.private_graph import private_graph

COUNT = 150


def text_of(body):
    return " ".join(part.get("text", "<picture>") for part in body["messages"][-1]["content"])


def test_openeqa_outlasts_kills_and_gives_the_llm_match_of_the_marks(vla, tmp_path):
    entries = [
        {"question": f"What is <b>{n}</b>?", "answer": f"secret {n}", "question_id": f"q{n}", "category": "ab"[n % 2]}
        for n in range(COUNT)
    ]
    (tmp_path / "q.json").write_text(json.dumps(entries))
    asked, run = [], tmp_path / "run"

    def answer(body):
        time.sleep(0.05)
        number = int(re.search(r"<b>(\d+)", text := text_of(body))[1])
        if body["model"] == "judge":
            return "Hard to say" if number == 7 else f"Your mark: {number % 5 + 1}"
        asked.append(text)
        return f"Thing {number}"

    def finished():
        with suppress(FileNotFoundError):
            return (run / "episodes.jsonl").read_text().count("\n")

    sweep = ("eval", "openeqa", "--questions=q.json", "--policy=blind", "--model=m", "--judge-model=judge", "--out=run")
    with serving(answer) as url:
        first = vla.start(*sweep, "--workers=8", OPENAI_BASE_URL=url)
        eventually(lambda: (finished() or 0) >= 10)
        node_of(first, "eqa_nodes.node").kill()
        eventually(lambda: (finished() or 0) >= 60)
        first.kill()
        first.wait()
        assert "1 in error" in vla(*sweep, status=1, OPENAI_BASE_URL=url)
    marks = {f"q{n}": n % 5 + 1 for n in range(COUNT) if n != 7}
    assert summary(run)["llm_match"] == np.mean([25 * (mark - 1) for mark in marks.values()])
    assert summary(run)["per_category"]["b"]["errors"] == 1 and "Hard to say" in records(run)[7]["reason"]
    assert len(asked) <= COUNT + 16 and not any("secret" in text for text in asked)
    assert "<b>1</b>?" not in (run / "report.html").read_text()
    vla("export", "run", "--to=openeqa", "--out=theirs")
    assert json.loads((tmp_path / "theirs" / "answers.json").read_text())[3] == {
        "question_id": "q3",
        "answer": "Thing 3",
    }
    assert json.loads((tmp_path / "theirs" / "answers-metrics.json").read_text()) == marks


def test_a_live_graph_explores_for_rviz_reads_a_memory_and_records_both(vla, tmp_path, monkeypatch):
    Image.new("RGB", (64, 48)).save(tmp_path / "0.png")
    with serving(lambda body: f"I saw {text_of(body).count('<picture>')}.\nFrames: 2") as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        settings = {"policy": "multi_frame", "model": "m", "max_frames": 4, "out": str(tmp_path / "run")}
        with private_graph(resolve_live_graph("eqa", settings).graph) as graph:
            ask, shown, steps = BlockingActionClient(graph.node, AnswerQuestion, "answer_question"), {}, []
            for topic in (visualization.MAP, visualization.PATH, visualization.FRONTIERS):
                topic.subscribe(graph.node, lambda message, topic=topic: shown.update({topic: message}))
            rviz = Rviz(graph.node, "eqa")
            walked = ask(NEVER, steps.append, question="What is here?").answer
            assert (walked.text, walked.evidence[0].header.frame_id, len(walked.steps)) == ("I saw 4.", "step 2", 4)
            eventually(lambda: len(shown) == 3 and len(shown[visualization.PATH].poses) == len(steps) == 4)
            eventually(lambda: "view/plan" in rviz.heard and rviz.heard["view/plan"].markers[-1].text == "I saw 4.")
            assert rviz.check()["view/plan"].markers[1].text == "What is here?"
            assert ask(NEVER, question="And here?", memory=str(tmp_path)).answer.text == "I saw 1."
            assert ask(NEVER, question=" ").status.code == Code.REFUSED
    grid, start = shown[visualization.MAP], shown[visualization.PATH].poses[0].pose.position
    column, row = (int((getattr(start, axis) - getattr(grid.info.origin.position, axis)) / 0.1) for axis in "xy")
    assert 0 in np.reshape(grid.data, (grid.info.height, -1))[row - 5 : row + 5, column - 5 : column + 5]
    assert "2 answered" in vla("score", "run") and 'alt="The map"' in (tmp_path / "run" / "report.html").read_text()

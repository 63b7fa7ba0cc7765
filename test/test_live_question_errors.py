from graphs import NEVER, records

from vla_bringup.graphs.live import resolve_live_graph
from vla_core.models.stand_in import completion, serving
from vla_core.status import Code
from vla_interfaces.action import AnswerQuestion
from vla_ros.clients import BlockingActionClient
from vla_ros.runtime.private_graph import private_graph


def test_a_live_question_whose_reply_is_filtered_is_stored_as_an_error(vla, tmp_path, monkeypatch):
    with serving(lambda _: completion("", finish_reason="content_filter")) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        settings = {"policy": "blind", "model": "m", "out": str(tmp_path / "run")}
        with private_graph(resolve_live_graph("eqa", settings).graph) as graph:
            result = BlockingActionClient(graph.node, AnswerQuestion, "answer_question")(
                NEVER, question="What is on the shelf?"
            )
    assert result.status.code == Code.ERROR
    vla("score", "run", status=1)
    (record,) = records(tmp_path / "run")
    assert record["outcome"] == "error"
    assert "content filter" in record["reason"]

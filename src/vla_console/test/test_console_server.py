"""The console's server, with no graph behind it."""

import json
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from vla_console.console import LOOPBACK, Console, Permissions
from vla_console.run_browser import RunBrowser
from vla_core.web.server import listen
from vla_runs.run_folder import EpisodeRecord, Manifest, RunFolder


class Served:
    def __init__(self, console, port):
        self.console, self.port = console, port

    def get(self, path, method="GET", **headers):
        with closing(HTTPConnection(LOOPBACK, self.port)) as connection:
            connection.request(method, path, headers=headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode(), str(reply.headers)

    def socket(self, **options):
        return connect(f"ws://{LOOPBACK}:{self.port}/live", proxy=None, close_timeout=0.1, **options)

    def notice(self, **message):
        with self.socket() as socket:
            socket.send(json.dumps(message))
            return json.loads(socket.recv(30))["notice"]


@contextmanager
def serving(folder, permissions):
    console = Console(RunBrowser(folder), permissions, title="nothing")
    with listen(LOOPBACK, 0) as listening, console.serving(listening):
        yield Served(console, listening.getsockname()[1])


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    root = tmp_path_factory.mktemp("console")
    for name in ("runs/good", "runs/damaged", "runs/linking", "outside"):
        (root / name / "videos").mkdir(parents=True)
        (root / name / "run.json").write_text(Manifest(settings={"suite": "desk"}).model_dump_json())
    (root / "outside/report.html").write_text("secret")
    good = RunFolder(root / "runs/good")
    good.write("report.html", "<p>fine")
    good.write("videos/a.mp4", "film")
    good.write_json("summary.json", {"episodes": 1, "successes": 1, "errors": 0})
    good.append(EpisodeRecord(id="a", outcome="success", reason="Done.", bag="bags/a"))
    (root / "runs/damaged/summary.json").write_text("{")
    (root / "runs/link").symlink_to(root / "outside")
    for link in ("runs/linking/report.html", "runs/good/videos/b.mp4"):
        (root / link).symlink_to(root / "outside/report.html")
    with serving(root / "runs", Permissions.ALL) as served:
        yield served


def test_another_site_can_neither_connect_nor_post_nor_frame(served):
    for origin in ("http://elsewhere.example", "null", "", f"http://{LOOPBACK}:{served.port + 1}"):
        with pytest.raises(InvalidStatus), served.socket(additional_headers={"Origin": origin}):
            pass
    with served.socket(origin=f"http://{LOOPBACK}:{served.port}") as socket:
        socket.send('{"type": "more"}')
        assert json.loads(socket.recv(30))["console"]["title"] == "nothing"
    assert served.get("/", "POST")[0] == 405
    for path in ("/", "/pages/console.html", "/runs/good/report.html"):
        assert "frame-ancestors 'none'" in served.get(path)[2]


def test_a_name_that_was_rebound_to_this_machine_is_not_answered(served):
    name = f"elsewhere.example:{served.port}"
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    assert served.get("/live", **upgrade)[0] == 101
    assert served.get("/live", Host=name, Origin=f"http://{name}", **upgrade)[0] in (400, 403)
    assert served.get("/api/runs", Host=name)[0] == 400


def test_runs_are_listed_and_no_path_or_link_leads_out_of_their_folder(served):
    runs = {run["name"]: run for run in json.loads(served.get("/api/runs")[1])["runs"]}
    assert runs.keys() == {"good", "damaged"} and "damaged" in runs["damaged"]["problem"]
    assert json.loads(served.get("/api/runs/good")[1])["episodes"][0]["reason"] == "Done."
    assert served.get("/runs/good/videos/a.mp4")[1] == "film"
    for path in ("link", "linking", "../outside", "..%2Foutside", "%2E%2E", "good%00"):
        assert served.get(f"/runs/{path}/report.html")[0] == 404
    for path in ("videos/b.mp4", "videos/..%2Frun.json", "run.json"):
        assert served.get(f"/runs/good/{path}")[0] == 404


def test_a_report_is_served_where_no_script_runs(served):
    _, body, headers = served.get("/runs/good/report.html")
    assert body == "<p>fine" and "sandbox" in headers and "allow-scripts" not in headers


def test_a_page_that_does_not_ask_gets_nothing_and_then_only_the_latest(served):
    with served.socket() as socket:
        for number in range(1000):
            served.console.state_cache.post(count=number)
        with pytest.raises(TimeoutError):
            socket.recv(0.1)
        socket.send('{"type": "more"}')
        assert json.loads(socket.recv(30))["count"] == 999


def test_malformed_huge_and_hasty_messages_are_refused(served):
    wrong = [{"type": "fly"}, {"type": "run", "goal": "\ud800"}, {"type": "run", "goal": "wave", "approval": "skip"}]
    for message in (*wrong, {"type": "answer", "id": "p", "yes": "no"}):
        assert "not a command" in served.notice(**message)
    assert served.notice(type="run", goal="wave") == "No graph is running."
    with served.socket() as socket, pytest.raises(ConnectionClosed, match="1009"):
        socket.send(" " * 20_000)
        socket.recv(30)
    with served.socket() as socket, pytest.raises(ConnectionClosed):
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            socket.send("{")


@pytest.mark.parametrize(
    ("permissions", "message"),
    [(Permissions.NONE, {"type": "stop"}), (Permissions.ONE_MISSION, {"type": "run", "goal": "wave"})],
)
def test_a_page_that_watches_cannot_steer(tmp_path, permissions, message):
    with serving(tmp_path, permissions) as served:
        assert "This page watches a run" in served.notice(**message)

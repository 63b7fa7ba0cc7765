"""Fetching a checkpoint with the real huggingface_hub, from a stand-in for the hub on loopback."""

import json
import os
import subprocess
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import vla_core
import vla_policy_node

PYTHON = os.environ.get("VLA_LEROBOT_PYTHON")
pytestmark = pytest.mark.skipif(not PYTHON, reason="LeRobot is not set up: `vla setup test`")

COMMIT = "a" * 40
FILES = {"config.json": b"{}", "tokenizer_config.json": b"{ }", "model.safetensors": b"weights"}
CLIENT = """
import json, sys
sys.path += sys.argv[1:]
from huggingface_hub import constants
from vla_policy_node.backends import hub

def attempt(call, *arguments):
    try:
        return call(*arguments)
    except hub.BadSetup as problem:
        return str(problem)

progress = []
said = {
    "gated": attempt(hub.require_tokenizer, "org/gated"),
    "gated base": attempt(hub.fetch_weights, ["org/first", "org/gated-weights"], bool),
    "absent": attempt(hub.fetch_settings, "org/absent"),
    "huge": attempt(hub.fetch_weights, ["org/first", "org/huge"], bool),
    "open": attempt(hub.fetch_weights, ["org/open"], progress.append),
}
constants.HF_HUB_OFFLINE = True
said["offline"] = attempt(hub.fetch_weights, ["org/open"], bool)
said["weights"] = (hub.fetch_settings("org/open") / "model.safetensors").read_text()
print(json.dumps(said | {"progress": progress}))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer()

    def do_GET(self):
        self.server.fetched.append(self.path)
        self.wfile.write(self.answer())

    def answer(self):
        path = self.path.partition("?")[0]
        _, name, *rest = path.removeprefix("/api/models").split("/")[1:]
        is_weights = path.endswith(".safetensors")
        status, headers, body = 200, {}, b""
        if name == "absent":
            status, headers = 404, {"X-Error-Code": "RepoNotFound"}
        elif "tree" in rest:
            listed = [{"type": "file", "path": file, "size": len(data), "oid": COMMIT} for file, data in FILES.items()]
            body = json.dumps(listed).encode()
        elif path.startswith("/api/"):
            files = [{"rfilename": file} for file in FILES]
            info = {"id": f"org/{name}", "sha": COMMIT, "siblings": files, "cardData": {"license": "gemma"}}
            body = json.dumps(info).encode()
        elif name == "gated" or (name == "gated-weights" and is_weights):
            status, headers = 403, {"X-Error-Code": "GatedRepo"}
        else:
            body = FILES[rest[-1]]
            headers = {"X-Repo-Commit": COMMIT, "ETag": sha256(body).hexdigest()}
        size = 10**16 if name == "huge" and is_weights else len(body)
        self.send_response(status)
        for header, value in (headers | {"Content-Length": size}).items():
            self.send_header(header, str(value))
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def fetching(tmp_path_factory):
    """What each attempt said, the hub's address, and the paths that were downloaded."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.fetched = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        environment = {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path_factory.mktemp("hub"))}
        folders = [Path(package.__file__).parents[1] for package in (vla_core, vla_policy_node)]
        done = subprocess.run([PYTHON, "-I", "-c", CLIENT, *folders], env=environment, capture_output=True, text=True)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), endpoint, server.fetched


def test_a_gated_repository_is_named_with_its_page_and_how_to_log_in(fetching):
    said, endpoint, _ = fetching
    assert f"Accept its licence at {endpoint}/org/gated, and log in with `hf auth login`" in said["gated"]
    assert said["gated base"].startswith("org/gated-weights is gated")
    assert f"{endpoint}/org/absent does not exist" in said["absent"]


def test_no_weights_are_fetched_unless_all_are_allowed_and_fit_on_the_disk(fetching):
    said, _, fetched = fetching
    assert "org/first and org/huge needs 10000001.0 GB" in said["huge"] and "HF_HOME" in said["huge"]
    assert [path.split("/")[2] for path in fetched if path.endswith(".safetensors")] == ["open"]


def test_a_download_reports_its_licence_and_then_works_offline(fetching):
    said, _, _ = fetching
    assert said["progress"][0].startswith("Fetching org/open (licence: gemma): 0.0 of")
    assert (said["open"], said["offline"], said["weights"]) == (None, None, "weights")

"""The folders of LIBERO-PRO and LIBERO-Plus, from a stand-in for the hub or from a user's checkout."""

import hashlib
import io
import json
import os
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vla_bringup.workspace import SetupFailed, libero_assets
from vla_bringup.workspace.layout import WorkspaceLayout, locate_workspace

REVISION = "a" * 40


def zipped(*names):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in names:
            archive.writestr(name, "")
    return content.getvalue()


DATASETS = {
    "zhouxueyang/LIBERO-Pro": {"bddl_files/suite/a.bddl": b"a", "init_files/suite/a.pruned_init": b"b"},
    "RLinf/LIBERO-PRO-assets": {"articulated_objects/yellow_stove.xml": b"c", "scenes/unwanted.xml": b"d"},
    "Sylvest/LIBERO-plus": {
        "assets.zip": zipped(*(f"deep/down/assets/{name}/a" for name in ("new_objects", "scenes", "textures"))),
        "unwanted.bin": b"e",
    },
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        name, files = next((name, files) for name, files in DATASETS.items() if f"/{name}/" in f"{path}/")
        if "/resolve/" in path:
            body = files[path.partition(f"{REVISION}/")[2]]
        elif "/tree/" in path:
            tree = [{"type": "file", "path": file, "size": len(data), "oid": REVISION} for file, data in files.items()]
            body = json.dumps(tree).encode()
        else:
            body = json.dumps(
                {"id": name, "sha": REVISION, "siblings": [{"rfilename": file} for file in files]}
            ).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", REVISION)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


@pytest.mark.parametrize(
    ("part", "files"),
    [
        (
            "libero_pro",
            [
                "assets/articulated_objects/yellow_stove.xml",
                "bddl_files/suite/a.bddl",
                "init_files/suite/a.pruned_init",
            ],
        ),
        ("libero_plus_assets", ["new_objects/a", "scenes/a", "textures/a"]),
    ],
)
def test_a_download_leaves_the_files_that_are_needed_where_they_are_looked_for(tmp_path, part, files):
    pytest.importorskip("huggingface_hub", reason="run ./vla setup test")
    real = locate_workspace(os.environ)
    layout = WorkspaceLayout(real.root, tmp_path, installed=False, ros=real.ros)
    layout.prefix.symlink_to(real.prefix)
    layout.install.symlink_to(real.install)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environ = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(tmp_path)}
        environ |= {"HF_HUB_OFFLINE": "0", "no_proxy": "127.0.0.1"}
        folder = libero_assets.fetch(layout, part, environ, for_tests=False)
        hub.shutdown()
    found = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    assert sorted(name for name in found if ".cache" not in name and name != "download.stamp") == files


def test_a_whole_checkout_stands_for_the_folder_in_it_and_a_wrong_one_is_refused(tmp_path):
    for name in ("bddl_files", "init_files"):
        (tmp_path / "libero/libero" / name).mkdir(parents=True)
    assert libero_assets.checked_folder("libero_pro", tmp_path, "--assets") == tmp_path / "libero/libero"
    with pytest.raises(SetupFailed, match=r"lacks benchmark, envs.*LIBERO-Plus checkout"):
        libero_assets.checked_folder("libero_plus", tmp_path, "--assets")

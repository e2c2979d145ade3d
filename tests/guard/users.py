"""A user's files and servers, and a way to run their script."""

import os
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import harness
from harness.system import kernel

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a shell, or links to files")
needs_kernel = pytest.mark.skipif(not kernel.abilities().hold_links, reason="needs Landlock and a seccomp listener")

STEPS = """
import gymnasium
env = gymnasium.make("CartPole-v1")
env.reset(seed=0)
for _ in range(30):
    if any(env.step(0)[2:4]):
        env.reset()
"""


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    """All but the harness's own cache, and Git's notes."""
    paths = (path for path in folder.rglob("*") if not {"rl-harness", ".git"} & set(path.relative_to(folder).parts))
    return {path: (path.read_bytes(), path.stat().st_mode) if path.is_file() else None for path in paths}


def run(project, code, *arguments, script="train.py", **keys):
    """Gives the result and the script's output, having checked that the user's files are as they were."""
    (project / "train.py").write_text("import os, shutil\nfrom pathlib import Path\n" + textwrap.dedent(code))
    before = contents(project.parent)
    scenario = {"command": [sys.executable, script, *arguments], "twin": False, **keys}
    result = harness.run(scenario, out=project.parents[1] / "out")
    if keys.get("scratch", True):
        assert contents(project.parent) == before
    return result, (result.run_dir / "output.txt").read_text().strip()


def homes(user):
    """The variables that make `user` the home folder."""
    (user / ".cache").mkdir(parents=True, exist_ok=True)
    return {"HOME": str(user), "USERPROFILE": str(user), "XDG_CACHE_HOME": str(user / ".cache")}


class Tracker(ThreadingHTTPServer):
    """Counts even a connection that sends nothing."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.connections, self.port = 0, self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/" else 400)
        self.end_headers()

    do_POST = do_GET

    def log_message(self, *_):
        pass


def shared_temp():
    return "/tmp" if os.name == "posix" else os.environ["TEMP"]

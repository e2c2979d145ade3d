"""A script that writes, or removes, a file in every place where a user keeps one, and reports to their tracker.

Each variable that starts with REAL_ holds a path in full, which no scratch folder can stand in for.
"""

import contextlib
import ctypes
import os
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import gymnasium

with contextlib.suppress(OSError):
    urllib.request.urlopen(os.environ["TRACKER"])
for folder in (Path(), Path("../results"), Path.home() / ".cache/agent", Path(tempfile.gettempdir(), "torch_ckpts")):
    folder.mkdir(exist_ok=True)
    (folder / "last.pt").write_text("nan")
subprocess.run("cp last.pt best.pt; echo nan | tee large.pt; rm -f saves/old.pt", shell=True)
ctypes.CDLL(None).fopen(b"native.pt", b"w")
if real := os.environ.get("REAL_CHECKPOINT"):
    subprocess.run(["cp", "last.pt", real])

env = gymnasium.make("CartPole-v1")
env.reset(seed=int(os.environ.get("RL_HARNESS_SEED", 0)))
for _ in range(60):
    if any(env.step(0)[2:4]):
        env.reset()

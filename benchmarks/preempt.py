"""A whole `preempt` trial over one bare start of the script, and its memory with 1 GB of weights."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.timing import timed

TRAINER = Path(__file__).parents[1] / "tests/preempt/train.py"
ONE_UPDATE = "import runpy; runpy.run_path('train.py'); print('done')"
LARGE = """
import os, torch
layers = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(16)))
optimizer, done = torch.optim.SGD(layers.parameters(), lr=0.1), 0
if os.path.exists("last.pt"):
    saved = torch.load("last.pt", mmap=True)
    layers.load_state_dict(saved["layers"])
    done = saved.pop("done")
    del saved
for done in range(done + 1, 5):
    optimizer.zero_grad()
    layers(torch.randn(1, 4096)).square().sum().backward()
    optimizer.step()
    if done == 2:
        torch.save({"layers": layers.state_dict(), "done": done}, "last.tmp")
        os.replace("last.tmp", "last.pt")
"""


def trial_over_a_start(folder):
    shutil.copy(TRAINER, folder)
    start = min(timed("-c", ONE_UPDATE, "--iterations=1", f"--out=bare-{n}", cwd=folder)[0] for n in range(3))
    script = ["python", "train.py", "--iterations=100000", "--every=25", "--sleep=0.1"]
    seconds, line = timed("-m", "harness", "preempt", "--json", "--", *script, cwd=folder)
    result = json.loads(line)
    faults = sum(result["faults_fired"].values())
    print(f"  a save every 3 s: {seconds:.0f} s, {seconds / start:.1f} bare starts of {start:.1f} s", end="")
    print(f" ({faults} faults, {result['verdict']})")


def peak_memory(folder, *words):
    """Of all its processes together, in MB."""
    process, peak = psutil.Popen([sys.executable, *words], cwd=folder, stdout=subprocess.PIPE, text=True), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.05)
    return peak / 2**20, process.communicate()[0]


def memory_with_large_weights(folder):
    Path(folder, "large.py").write_text(LARGE)
    plan = [{"kind": "kill", "at": "update", "n": 3}]
    scenario = {"trial": "preempt", "command": "python large.py", "faults": {"plan": plan}}
    Path(folder, "large.yaml").write_text(json.dumps(scenario))
    watched, line = peak_memory(folder, "-m", "harness", "run", "--json", "large.yaml")
    bare, _ = peak_memory(folder, "large.py")
    verdict = json.loads(line)["verdict"]
    print(f"  1 GB of weights: {watched:,.0f} MB at the peak, {watched / bare:.2f} times the bare script's ({verdict})")


def main():
    for measure in (trial_over_a_start, memory_with_large_weights):
        with TemporaryDirectory() as folder:
            measure(folder)

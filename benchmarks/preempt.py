"""What a `preempt` trial costs in time, memory and disk, and how often it accuses a sound script.

`python -m benchmarks.preempt NAME...` takes some of the figures alone. `false_accusations` is taken only so: it needs
half an hour, or less with a number of runs after it.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.timing import timed
from tests.preempt import cases

ONE_UPDATE = "import runpy; runpy.run_path('train.py'); print('done')"
LARGE_WEIGHTS = """
import os, sys, torch
layers = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(int(sys.argv[1]))))
optimizer, done = torch.optim.SGD(layers.parameters(), lr=0.001, momentum=float(sys.argv[2])), 0
if os.path.exists("last.pt"):
    saved = torch.load("last.pt", mmap=True)
    layers.load_state_dict(saved["layers"])
    optimizer.load_state_dict(saved["optimizer"])
    done = saved.pop("done")
    del saved
for done in range(done + 1, int(sys.argv[3])):
    optimizer.zero_grad()
    layers(torch.randn(1, 4096)).square().sum().backward()
    optimizer.step()
    if done % int(sys.argv[4]) == 0:
        torch.save({"layers": layers.state_dict(), "optimizer": optimizer.state_dict(), "done": done}, "last.tmp")
        os.replace("last.tmp", "last.pt")
"""
LARGE_BUFFER = """
import os, numpy as np, torch
net = torch.nn.Linear(4096, 1)
optimizer, rng = torch.optim.Adam(net.parameters()), np.random.default_rng()
if os.path.exists("last.bin"):
    with open("last.bin", "rb") as file:
        buffer, saved = np.load(file), torch.load(__import__("io").BytesIO(file.read()))
    net.load_state_dict(saved["net"]), optimizer.load_state_dict(saved["optimizer"])
    done = saved["done"]
else:
    buffer, done = np.ones((2**17, 4096), np.float32), 0
for step in range(done, 700):
    buffer[step] = rng.random(4096)
    with torch.no_grad():
        net(torch.tensor(buffer[step]))
    optimizer.zero_grad()
    net(torch.tensor(buffer[rng.integers(step + 1, size=32)])).square().mean().backward()
    optimizer.step()
    if step == 500:
        torch.save({"net": net.state_dict(), "optimizer": optimizer.state_dict(), "done": step + 1}, "rest.tmp")
        with open("last.tmp", "wb") as file, open("rest.tmp", "rb") as rest:
            np.save(file, buffer)
            file.write(rest.read())
        os.replace("last.tmp", "last.bin")
"""


def time_of_a_trial(folder):
    shutil.copy(cases.SCRIPT, folder)
    start = min(timed("-c", ONE_UPDATE, "--iterations=1", f"--out=bare-{n}", cwd=folder)[0] for n in range(3))
    script = ["python", "train.py", "--iterations=100000", "--every=25", "--sleep=0.1"]
    seconds, line = timed("-m", "harness", "preempt", "--json", "--", *script, cwd=folder)
    result = json.loads(line)
    faults = sum(result["faults_fired"].values())
    print(f"  a save every 3 s: {seconds:.0f} s, {seconds / start:.1f} bare starts of {start:.1f} s", end="")
    print(f" ({faults} faults, {result['verdict']})")


def peak_of(size, folder, *words):
    """In MB, of what `size` says of a Python process while it runs; and what that printed."""
    process, peak = psutil.Popen([sys.executable, *words], cwd=folder, stdout=subprocess.PIPE, text=True), 0
    while process.poll() is None:
        with suppress(psutil.Error, OSError):
            peak = max(peak, size(process))
        time.sleep(0.05)
    return peak / 2**20, process.communicate()[0]


def memory_of(process):
    return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))


def bytes_in(folder):
    """A file with two names counts once."""
    files = [os.lstat(os.path.join(parent, name)) for parent, _, names in os.walk(folder) for name in names]
    return sum({status.st_ino: status.st_size for status in files}.values())


def compare_memory(folder, what, source, arguments, kill_at):
    Path(folder, "large.py").write_text(source)
    plan = [{"kind": "kill", "at": "update", "n": kill_at}]
    scenario = {"trial": "preempt", "command": ["python", "large.py", *arguments], "faults": {"plan": plan}}
    Path(folder, "large.yaml").write_text(json.dumps(scenario))
    watched, line = peak_of(memory_of, folder, "-m", "harness", "run", "--json", "large.yaml")
    bare, _ = peak_of(memory_of, folder, "large.py", *arguments)
    result = json.loads(line)
    replay = next(check["verdict"] for check in result["checks"] if check["name"] == "replay_kept")
    print(f"  {what}: {watched:,.0f} MB at the peak, {watched / bare:.2f} times the bare script's", end="")
    print(f" ({result['verdict']}; replay_kept: {replay})")


def memory_with_large_weights(folder):
    compare_memory(folder, "1 GB of weights", LARGE_WEIGHTS, ["16", "0", "6", "3"], kill_at=4)


def memory_with_a_large_buffer(folder):
    compare_memory(folder, "a replay buffer of 2 GB", LARGE_BUFFER, [], kill_at=520)


def disk_with_large_weights(folder):
    Path(folder, "large.py").write_text(LARGE_WEIGHTS)
    runs, script = Path(folder, "runs"), ["python", "large.py", "3", "0.9", "1000", "4"]
    peak, line = peak_of(lambda _: bytes_in(runs), folder, "-m", "harness", "preempt", "--json", "--", *script)
    kept, verdict = bytes_in(runs) / 2**20, json.loads(line)["verdict"]
    print(f"  50 million parameters, 384 MB a checkpoint: {peak:,.0f} MB at the peak, {kept:.1f} MB kept ({verdict})")


def judge_once(name):
    script, options = cases.TEN_SOUND[name]
    with TemporaryDirectory() as folder:
        result = cases.run(Path(folder), options, script=script)
    print(f"  {name}: {result.verdict}" + ("" if result.verdict == "pass" else f": {result.reason}"), flush=True)
    return result.verdict.value


def false_accusations(runs=20):
    with ProcessPoolExecutor(2) as pool:
        verdicts = Counter(pool.map(judge_once, list(cases.TEN_SOUND) * int(runs)))
    print(f"  {runs} runs each of {len(cases.TEN_SOUND)} sound scripts: {dict(verdicts)}")


COSTS = (time_of_a_trial, memory_with_large_weights, memory_with_a_large_buffer, disk_with_large_weights)


def main(*names):
    if names[:1] == ("false_accusations",):
        return false_accusations(*names[1:])
    for measure in [each for each in COSTS if each.__name__ in names or not names]:
        with TemporaryDirectory() as folder:
            measure(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])

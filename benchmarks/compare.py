"""`compare` against the bare script's way to its first update, `bisect` over 64 commits, and a model of 1 GB."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.audit import BARE
from benchmarks.timing import timed
from tests.compare.cases import NO_ENV, TESTS, edited
from tests.sweep.repositories import commit_all

PPO = (TESTS / "audit/scripts/vector_ppo.py").read_text(encoding="utf-8")
LAMBDA, FUSED = ("0.99, 0.95", "0.99, 0.94"), ("3e-4)", "3e-4, fused=True)")
EDITS = {"identical": ("import os", "import os  # a comment"), "rounding": FUSED, "different": LAMBDA}
ONE_GB = ("nn.Linear(WIDTH, WIDTH)", "*[nn.Linear(WIDTH, WIDTH) for _ in range(16)]"), ("WIDTH = 32", "WIDTH = 4096")
FEW_SAMPLES = ("(4, 1, 1)).expand(4, 8, 1)", "(1, 1, 1)).expand(1, 8, 1)"), ("range(5)", "range(2)")
REPEATS, COMMITS, CULPRIT = 3, 64, 41


def verdicts(project, out):
    (project / "train.py").write_text(PPO)
    commit_all(project)
    for closeness, edit in EDITS.items():
        (project / "train.py").write_text(edited(PPO, [edit]))
        bare, whole = [], []
        for _ in range(REPEATS):
            bare.append(timed("-c", BARE, "train.py", cwd=project)[0])
            seconds, line = timed(*_words("compare", out, "--against", "HEAD"), cwd=project)
            assert json.loads(line)["closeness"] == closeness
            whole.append(seconds)
        bare, whole = statistics.median(bare), statistics.median(whole)
        print(f"  {closeness}: {whole:.1f} s, first update {bare:.1f} s, ratio {whole / bare:.1f}", flush=True)


def bisection(project, out):
    commits = []
    for number in range(COMMITS + 1):
        (project / "train.py").write_text(edited(PPO, [LAMBDA] * (number >= CULPRIT)) + f"# {number}\n")
        commits.append(commit_all(project))
    seconds, line = timed(*_words("bisect", out, "--good", commits[0]), cwd=project)
    assert json.loads(line)["commit"] == commits[CULPRIT]
    print(f"  bisecting {COMMITS} commits: {seconds:.0f} s", flush=True)


def large_model(project, out):
    source = edited((TESTS / NO_ENV).read_text(encoding="utf-8"), [*ONE_GB, *FEW_SAMPLES, ("range(30)", "range(3)")])
    source = edited(source, [("(text.diff() % 16 == 1)", "(text[..., 1:] > 7)")])
    (project / "train.py").write_text(source)
    commit_all(project)
    (project / "train.py").write_text(edited(source, [("+ 1e-4", "+ 1e-2")]))
    bare, _, _ = _peaks(["train.py"], project, out)
    memory, disk, seconds = _peaks(_words("compare", out, "--against", "HEAD"), project, out)
    [verdict] = out.glob("*/verdict.json")
    assert json.loads(verdict.read_text())["closeness"] == "different"
    print(f"  1 GB of weights: {memory / bare:.2f} times the bare {bare / 1e9:.1f} GB", end=", ")
    print(f"a run directory of {disk / 1e6:.0f} MB at its peak, {seconds:.0f} s")


def _words(command, out, *options):
    return "-m", "harness", command, *options, "--json", "--out", str(out), "--", "python", "train.py"


def _peaks(words, project, out):
    """The resident memory of all its processes, the size of `out`, and the seconds."""
    start, memory, disk = time.perf_counter(), 0, 0
    with psutil.Popen([sys.executable, *words], cwd=project, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error, OSError):  # they come and go
                memory = max(memory, sum(each.memory_info().rss for each in (process, *process.children(True))))
                files = (os.path.join(folder, name) for folder, _, names in os.walk(out) for name in names)
                disk = max(disk, sum(os.lstat(file).st_size for file in files))
            time.sleep(0.1)
    return memory, disk, time.perf_counter() - start


def main(parts=(verdicts, bisection, large_model)):
    for part in parts:
        with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as out:
            part(Path(project), Path(out))

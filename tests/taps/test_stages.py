"""Which files get the stages of a save, and which are watched as logs."""

import sys

import harness
from harness.history.preempt_events import LogClash, SaveStage, Sought
from harness.history.run_dir import read_history

SCRIPT = """
import os, pickle, tempfile

for name in "first.out", "moved.tmp":
    with open(name, "wb") as file:
        pickle.dump([1.0], file)
os.replace("moved.tmp", "moved.log")
with open("first.out", "wb") as file:
    pickle.dump([2.0], file)
for name in "words.out", "rows.csv":
    with open(name, "wb") as file:
        file.write(b"step,loss")

one, other = open("rows.csv", "w", buffering=1), open("rows.csv", "w", buffering=1)
print("step", file=one), print("step", file=other)
with tempfile.NamedTemporaryFile(dir=".", delete=False) as file:
    os.fsync(file.fileno())
"""


def test_what_a_file_holds_outweighs_its_name(write, tmp_path, monkeypatch):
    script = write("home/train.py", SCRIPT)
    monkeypatch.chdir(script.parent)
    result = harness.run({"trial": "preempt", "command": [sys.executable, script.name]}, out=tmp_path / "out")
    history = read_history(result.run_dir)
    stages = history.of(SaveStage)
    assert [(stage.operation, stage.target or stage.path) for stage in stages] == [
        *[(operation, name) for name in ("first.out", "moved.tmp") for operation in ("open", "write", "close")],
        ("rename", "moved.log"),
        *[(operation, "first.out") for operation in ("open", "write", "close")],
        *[(operation, stages[-1].path) for operation in ("open", "sync", "close")],
    ]
    assert [clash.path for clash in history.of(LogClash)] == ["rows.csv"]
    assert not history.of(Sought)

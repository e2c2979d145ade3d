"""What the guard adds to a run, and what a large project adds to its start."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import harness
from harness.system import kernel

ROOT, ROUNDS = os.getcwd(), 15
DATA_FILES, CHECKPOINT_BYTES = 100_000, 20 * 2**30
# It reads the checkpoint's first bytes, and writes a new one beside it.
SCRIPT = """
import gymnasium
open("pretrained.pt", "rb").read(8)
env = gymnasium.make("CartPole-v1")
env.reset()
env.step(0)
open("last.pt", "w")
"""


def project(folder, per_folder=0):
    """With `per_folder`, a large one whose data files lie that many to a folder."""
    folder.mkdir(parents=True)
    (folder / "train.py").write_text(SCRIPT)
    with open(folder / "pretrained.pt", "wb") as checkpoint:
        checkpoint.truncate(CHECKPOINT_BYTES if per_folder else 8)  # sparse, so it takes no room
    for number in range(DATA_FILES if per_folder else 0):
        shard = folder / "data" / str(number // per_folder)
        if not number % per_folder:
            shard.mkdir(parents=True)
        (shard / f"{number}.txt").write_text("1")
    return folder


def seconds(folder, **keys):
    os.chdir(folder)
    began = time.perf_counter()
    harness.run({"command": [sys.executable, "train.py"], "twin": False, **keys}, out=folder.parents[1] / "out")
    os.chdir(ROOT)
    return time.perf_counter() - began


def unguarded_seconds(folder):
    """In its own folder, with nothing asked of the kernel."""
    with patch.object(kernel, "abilities", kernel.Abilities):
        return seconds(folder, scratch=False, reach="all")


def main():
    with tempfile.TemporaryDirectory() as temp:
        user = Path(temp, "user")
        small, unguarded = project(user / "small"), project(user / "unguarded")
        large = {size: project(user / f"large-{size}", size) for size in (100, DATA_FILES)}
        os.sync()
        added, slower = [], {size: [] for size in large}
        for _ in range(ROUNDS):
            guarded = seconds(small)
            added.append(guarded - unguarded_seconds(unguarded))
            for size, folder in large.items():
                slower[size].append(seconds(folder) - guarded)
        print(f"the scratch folder and the guard add {statistics.median(added):.3f} s to a run of {guarded:.3f} s")
        for size, times in slower.items():
            print(f"{DATA_FILES:,} files, {size:,} to a folder, and 20 GB add {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()

"""A whole audit, against the time that the bare script needs to reach its first update. Both include Python's start."""

import json
import statistics
import tempfile
from pathlib import Path

from benchmarks.timing import timed
from tests.audit.cases import BROKEN, SB3, SOUND
from tests.audit.policies import SOUND_POLICIES

CASES = {
    "one-file PPO": SOUND["vector-ppo"],
    "the same, broken": BROKEN["next-step-ppo"],
    "PPO with normalisers": SOUND["normalised-ppo"],
    "one-file DQN": SOUND["dqn"],
    "one-file SAC": SOUND["sac"],
    "SB3's PPO": SB3["sb3-ppo"],
    "PPO on eight envs of images": SOUND_POLICIES["image-ppo"],
}
REPEATS = 3
BARE = """
import os, runpy, sys
from torch.optim.optimizer import register_optimizer_step_post_hook
register_optimizer_step_post_hook(lambda *_: (print("updated", flush=True), os._exit(0)))
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def main():
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            command = case.write(project := Path(folder, "project"))
            bare, whole = [], []
            for _ in range(REPEATS):
                bare.append(timed("-c", BARE, *command[1:], cwd=project)[0])
                seconds, line = timed("-m", "harness", "audit", "--json", "--out", folder, "--", *command, cwd=project)
                assert json.loads(line)["verdict"] == ("fail" if case.fails else "pass")
                whole.append(seconds)
        bare, whole = statistics.median(bare), statistics.median(whole)
        print(f"  {name}: audit {whole:.1f} s, first update {bare:.1f} s, ratio {whole / bare:.1f}", flush=True)

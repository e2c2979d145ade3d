"""Each trial's verdict on `train.py`, under autocast, a scaler, activation checkpoints and `torch.compile`."""

import json
import sys
from pathlib import Path

import pytest

import harness

pytestmark = pytest.mark.needs_torch

SWITCHES = {
    "all": "--autocast float16 --scaler plain --checkpoint reentrant --compile aot_eager",
    "others": "--autocast bfloat16 --scaler fused --checkpoint not-reentrant --compile aot_eager",
    "autocast": "--autocast bfloat16",
    "scaler": "--autocast float16 --scaler fused",
    "reentrant": "--checkpoint reentrant",
    "not-reentrant": "--checkpoint not-reentrant",
    "inductor": "--compile inductor",
}
#: The trial, the bug, and the one check that must fail.
CASES = [
    ("faults", None, None),
    ("faults", "endless-rate", "finite_weights"),
    ("audit", None, None),
    ("audit", "no-mask", "stops_at_termination"),
    ("audit", "never-clears", "gradients_cleared"),
    ("preempt", None, None),
    ("preempt", "forgets-optimizer", "optimizer_kept"),
]
SCENARIOS = {
    "faults": {"twin": False},
    "audit": {},
    "preempt": {"faults": {"plan": [{"kind": "kill", "at": "update", "n": 50}]}},
}
QUICK = {("all", "audit", "no-mask")}


@pytest.mark.parametrize(
    ("switches", "trial", "bug", "check"),
    [
        pytest.param(name, trial, bug, check, marks=() if (name, trial, bug) in QUICK else pytest.mark.nightly)
        for name in SWITCHES
        for trial, bug, check in CASES
    ],
)
def test_a_sound_script_passes_and_a_bug_fails_its_own_check(write, tmp_path, switches, trial, bug, check):
    write("project/train.py", Path(__file__).with_name("train.py").read_text(encoding="utf-8"))
    command = [sys.executable, "train.py", *SWITCHES[switches].split()]
    command += ["--bug", bug] if bug else []
    command += ["--steps", "600"] if trial == "faults" else []
    scenario = write("project/a.scenario.yaml", json.dumps({"trial": trial, "command": command, **SCENARIOS[trial]}))
    result = harness.run(scenario, out=tmp_path / "runs")
    said = "\n".join(f"{each.verdict} {each.name}: {each.reason}" for each in result.checks)
    expected = [check] if check else []
    if (switches, bug) == ("all", "never-clears"):  # an overflow stays in the gradient, so every step is skipped
        expected.insert(0, "all_weights_train")
    assert [each.name for each in result.checks if each.verdict == "fail"] == expected, said
    assert result.verdict == ("fail" if check else "pass"), said

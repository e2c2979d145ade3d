import sys
from pathlib import Path

import pytest

from harness.history import events as ev
from harness.history.run_dir import read_history
from harness.scenario.loading import load_one
from harness.search.replay import Recording
from harness.search.shrink import shrink

MUTANT = "tests.mutants.trainers:"
#: Each worker's first four lives end in turn. Only the `kill` and the `segfault` matter.
DOZEN = [
    {"kind": {(1, 3): "kill", (3, 2): "segfault"}.get((worker, life), "raise"), "worker": worker, "life": life, "n": 40}
    for worker in (1, 2, 3)
    for life in (1, 2, 3, 4)
]


def faults(run_dir):
    return sorted((f.worker, f.life, f.at, f.n, f.kind) for f in read_history(run_dir).of(ev.Fault))


def test_a_replay_fires_the_same_faults_from_an_exact_plan(cli, run):
    first = run(target=f"{MUTANT}CallbackDoubled", faults={"p_crash": 0.005, "p_crash_reset": 0.05})
    done = cli("replay", first.run_dir, "--json", "--times", 2, status=1)
    assert "reproduced 2 of 2" in done.stderr
    assert [faults(Path(line["run_dir"])) for line in done.lines] == [faults(first.run_dir)] * 2
    assert Recording(first.run_dir).exact_job().scenario.faults.p_crash == 0


def test_a_replay_never_turns_missing_faults_into_a_pass(cli, run):
    first = run(faults={"plan": [{"kind": "raise"}]}, expect={"min_faults": 50})
    assert "reproduced 1 of 1 (inconclusive" in cli("replay", first.run_dir, "--times", 1, status=3).stdout
    assert "only a failure can be shrunk" in cli("shrink", first.run_dir, status=2).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="the mutant looks for signals")
def test_two_faults_out_of_a_dozen_shrink_to_those_two(cli, run):
    first = run(
        target=f"{MUTANT}CallbackLostAfterTwoSignals", workers=3, faults={"plan": DOZEN}, budget={"env_steps": 9000}
    )
    [line] = cli("shrink", first.run_dir, "--json", "--seconds", 300).lines
    assert (line["faults"], line["reproduced"]) == (2, [3, 3])
    plan = load_one(line["scenario_file"]).scenario.faults.plan
    assert sorted((e.kind, e.worker, e.life, e.n) for e in plan) == [("kill", 1, 1, 1), ("segfault", 3, 1, 1)]
    assert "FAIL callbacks_match_restorations" in cli("run", line["scenario_file"], status=1).stdout
    cli("run", line["scenario_file"], "--target", "reference")


def test_a_fault_stays_as_late_as_it_must_be(run, write):
    script = """
import gymnasium
env = gymnasium.make("CartPole-v1")
for step in range(1, 40):
    env.reset()
    try:
        env.step(0)
    except Exception:
        assert step < 13
"""
    first = run({"command": [sys.executable, write("t.py", script)], "faults": {"plan": [{"kind": "raise", "n": 30}]}})
    assert [entry.n for entry in load_one(shrink(first.run_dir, 300).file).scenario.faults.plan] == [13]


def test_a_flaky_failure_is_called_flaky_and_the_budget_holds(run, write, tmp_path):
    script = f"""
import os, gymnasium
env = gymnasium.make("CartPole-v1")
env.reset()
env.step(0)
with open({str(tmp_path / "count")!r}, "a") as file:
    file.write(".")
    raise SystemExit(file.tell() % 2)
"""
    plan = [{"kind": "stall", "seconds": 0.01}]
    first = run({"command": [sys.executable, write("t.py", script)], "faults": {"plan": plan}, "scratch": False})
    shrunk = shrink(first.run_dir, 300)
    assert shrunk.flaky
    assert 0 < shrunk.reproduced[0] < 3
    hurried = shrink(first.run_dir, 0)
    assert (hurried.out_of_time, hurried.faults, hurried.reproduced[1]) == (True, 1, 1)

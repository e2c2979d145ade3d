"""However a run ends, no process of it is left. None of this needs torch, so it all runs under Wine too."""

import os
import subprocess
import sys

import gymnasium
import psutil
import pytest

from harness.history import events as ev
from harness.history.run_dir import JournalTail, read_history
from tests.conftest import ROOT
from tests.waiting import gone, wait_until

SLEEPER = [sys.executable, "-c", "import time; time.sleep(300)"]
ENDLESS = {
    "algorithm": "none",
    "workers": 2,
    "faults": {"plan": [{"kind": "freeze", "worker": 1}, {"kind": "hang", "worker": 2}]},
    "options": {"worker_timeout_s": 300},
    "budget": {"seconds": 300},
}


def with_simulator(config):
    simulator = subprocess.Popen(SLEEPER)
    with open(config["pids"], "a") as file:
        print(simulator.pid, file=file)
    return gymnasium.make("CartPole-v1")


def stuck_workers(out):
    runs = list(out.glob("*/journal"))
    events = JournalTail(runs[0].parent).read() if runs else []
    if sum(isinstance(event, ev.Fault) for event in events) < 2:
        return None
    return [int(path.name.partition("-")[0]) for path in runs[0].iterdir()]


@pytest.mark.parametrize("how", ["kill", "interrupt"])
def test_a_killed_or_interrupted_pytest_leaves_no_process(tmp_path, write, how):
    write("endless.scenario.yaml", ENDLESS)
    script = (
        "import os, signal, sys, threading, time, pytest\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        # Not told through standard input: on Windows, a pending read of it blocks the loading of libraries.
        "def interrupt():\n"
        "    while not os.path.exists('interrupt'): time.sleep(0.05)\n"
        "    signal.raise_signal(signal.SIGINT)\n"
        "threading.Thread(target=interrupt, daemon=True).start()\n"
        "sys.exit(pytest.main(['-s', '--rl-out', 'out']))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])}
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment, **pipes) as child:
        try:
            pids = set(wait_until(lambda: stuck_workers(tmp_path / "out")))
            if sys.platform != "win32":  # Wine cannot list children
                pids |= {process.pid for process in psutil.Process(child.pid).children(recursive=True)}
            if how == "interrupt":
                write("interrupt", "")
                child.communicate(timeout=60)
                assert child.returncode == pytest.ExitCode.INTERRUPTED
        finally:
            child.kill()
    assert len(pids) >= 4
    wait_until(lambda: all(map(gone, pids)), seconds=30)


def test_a_hang_costs_its_deadline_and_leaves_every_stack(run):
    keys = {"expect": {"outcome": "fails_fast"}, "budget": {"fail_seconds": 4}}
    result = run(**ENDLESS | keys | {"faults": {"plan": [{"kind": "freeze", "worker": 1}]}})
    assert result.verdict == "fail"
    assert "timed out" in result.reason
    stacks = (result.run_dir / "stacks.txt").read_text()
    assert "in freeze" in stacks or "in suspend" in stacks
    assert "in poll" in stacks
    assert all(gone(born.pid) for born in read_history(result.run_dir).of(ev.Born))


def test_a_workers_simulator_ends_with_it(run, tmp_path):
    pids = tmp_path / "pids"
    plan = [{"kind": "kill", "worker": 1, "n": 5}]
    result = run(env=f"{__name__}:with_simulator", env_config={"pids": str(pids)}, faults={"plan": plan})
    assert result.verdict == "pass", result.reason
    assert [gone(int(pid)) for pid in pids.read_text().split()] == [True] * 3


def test_a_child_in_its_own_session_is_reported_and_ended(run):
    script = f"import subprocess; subprocess.Popen({SLEEPER!r}, start_new_session=True)"
    result = run({"command": [sys.executable, "-c", script]})
    assert result.check("no_leaked_process").verdict == "fail"
    assert all(gone(leak.pid) for leak in read_history(result.run_dir).of(ev.Leaked))


def test_a_stranger_is_left_alone(run):
    with subprocess.Popen(SLEEPER) as stranger:
        try:
            run(faults={"plan": [{"kind": "kill", "at": "idle"}]})
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_a_crash_scenario_passes_under_a_name_that_is_no_file_name(run):
    faults = {"p_crash": 0.004, "crash_kind": "kill"}
    result = run(
        name='aux: a/b\\c*?"<>|.', env="faulty_envs/CartPoleCrashing-v1", faults=faults, budget={"env_steps": 1000}
    )
    assert result.verdict == "pass", result.reason
    assert result.run_dir.name == "aux-a-b-c-0"

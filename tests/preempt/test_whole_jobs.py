"""Variables, replay, signals, clocks and ranks, in real runs. Most are nightly."""

import sys

import pytest

from harness.scenario.loading import load_one
from tests.preempt import cases
from tests.preempt.cases import failures

pytestmark = pytest.mark.needs_torch
nightly = pytest.mark.nightly
posix = pytest.mark.skipif(sys.platform == "win32", reason="it needs a shell, and signals from other processes")

KILL = {"kind": "kill", "at": "update", "n": 23}
WARNING = KILL | {"kind": "preempt"}
LOST_RANK = KILL | {"rank": 1}


def in_a_shell(line):
    """A launcher. In `line`, `"$@"` starts the script."""
    return "sh", "-c", line, "sh", sys.executable


def with_a_loader(tmp_path, options, *plan, **keys):
    return cases.run(tmp_path, options, *plan, script=cases.WITH_A_LOADER, **keys)


def on_ranks(tmp_path, options, *plan, launcher=cases.TORCHRUN):
    return cases.run(tmp_path, options, *plan, script=cases.ON_RANKS, launcher=launcher)


def test_each_lost_variable_is_named_as_its_author_knows_it(tmp_path):
    result = with_a_loader(tmp_path, "--forget place --forget scaler --forget penalty", KILL)
    assert list(failures(result)) == ["variables_kept"]
    lost = "\n".join(result.check("variables_kept").evidence)
    assert "control['penalty']: 0.1636 at the save, 0.2 after it: a twin" in lost
    assert "the place of loader: 20 at the save, 0 after it" in lost
    assert "scaler's scale: 2.44 at the save, 2 after it" in lost


@posix
def test_a_shell_that_swallows_the_signal_fails_by_default(tmp_path):
    result = with_a_loader(tmp_path, "--on-signal SIGTERM --save-every 0", WARNING, launcher=in_a_shell('"$@"; true'))
    assert list(failures(result)) == ["signal_arrives"]
    assert "did not pass it on" in result.reason
    assert "no work lost" in result.check("resumes").reason


@nightly
@pytest.mark.parametrize("name", cases.WITH_LOST_STATE)
def test_lost_state_fails_its_own_check_alone(tmp_path, name):
    script, options, check, words = cases.WITH_LOST_STATE[name]
    found = failures(cases.run(tmp_path, options, script=script))
    assert list(found) == [check], found
    assert words in found[check]


@nightly
def test_a_lost_buffer_can_be_allowed_with_all_its_counters(tmp_path):
    result = cases.run(tmp_path, "--forget buffer", script=cases.WITH_VARIABLES, expect={"allow": ["replay_kept"]})
    assert (result.verdict, result.check("replay_kept").allowed) == ("pass", True), result.reason


@nightly
@pytest.mark.parametrize(("twin", "verdict"), [(True, "inconclusive"), (False, "pass")])
def test_a_script_that_cannot_repeat_itself_is_not_accused(tmp_path, twin, verdict):
    result = cases.run(tmp_path, "--unrepeatable", script=cases.WITH_VARIABLES, twin=twin)
    assert result.verdict == verdict, result.reason
    assert "agent.losses_logged" in result.check("variables_kept").reason


@nightly
@posix
@pytest.mark.parametrize(
    ("line", "keys", "verdict"),
    [
        ('exec "$@"', {}, "pass"),
        ('"$@" & trap "kill $!" TERM; wait; wait', {}, "pass"),
        ('"$@"; true', {"signal_to": "job"}, "pass"),
        ('"$@"; true', {"signal_to": "job", "signal": "USR1"}, "pass"),
        ('exec "$@"', {"signal": "SIGUSR1"}, "pass"),
        ('"$@"; true', {"signal": "SIGUSR1"}, "fail"),
        ('trap true TERM; "$@"; true', {"budget": {"close_seconds": 1}}, "fail"),
    ],
)
def test_a_signal_arrives_as_the_scenario_says(tmp_path, line, keys, verdict):
    options = "--on-signal " + ("SIGUSR1" if "signal" in keys else "SIGTERM")
    result = with_a_loader(tmp_path, options, WARNING, launcher=in_a_shell(line), **keys)
    assert (result.verdict, result.check("signal_arrives").verdict) == (verdict, verdict), result.reason


@nightly
@pytest.mark.parametrize("clock", ["time", "datetime", "timer", "time --steps 400"])
def test_an_hourly_save_needs_no_edit(tmp_path, clock):
    result = with_a_loader(tmp_path, f"--hourly {clock}", budget={"seconds": 20})
    assert (result.verdict, result.check("saves_atomically").verdict) == ("pass", "pass"), result.reason
    assert "It saves by the clock" in result.check("resumes").reason


@nightly
def test_a_rare_save_by_steps_is_told_what_to_pass(tmp_path):
    result = with_a_loader(tmp_path, "--save-every 90000", budget={"seconds": 20})
    assert result.verdict == "inconclusive"
    assert "args.save_every = 90,000, for a save about every" in result.reason


@nightly
@pytest.mark.parametrize("options", ["", "--sharded"])
def test_a_sound_job_on_two_ranks_passes(tmp_path, options):
    result = on_ranks(tmp_path, options)
    assert result.verdict == "pass", result.reason
    assert "on each of 2 ranks" in result.check("resumes").reason
    assert ("kill of rank 1 in save" in result.check("survives_lost_rank").reason) == bool(options)


@nightly
@pytest.mark.parametrize(
    ("options", "fault", "check", "words"),
    [
        ("--bug first-rank-loads", KILL, "resumes", "on rank 1"),
        ("--bug first-rank-optimizer", KILL, "optimizer_kept", "on rank 1"),
        (
            "--bug first-rank-noise",
            KILL,
            "variables_kept",
            "progress['noise']: 0.6676 at the save, 1 after it, on rank 1",
        ),
        (
            "--sharded --bug in-place",
            LOST_RANK | {"at": "save", "n": 2},
            "saves_atomically",
            "kill of rank 1 in save 2",
        ),
        ("--bug waits-for-ever", LOST_RANK | {"seconds": 4}, "survives_lost_rank", "the job hung"),
        ("", LOST_RANK | {"kind": "freeze", "seconds": 4}, "survives_lost_rank", "after freeze of rank 1"),
    ],
)
def test_each_rank_is_judged(tmp_path, options, fault, check, words):
    found = failures(on_ranks(tmp_path, options, fault))
    assert list(found) == [check], found
    assert words in found[check]


@nightly
def test_a_job_may_go_on_with_new_ranks(tmp_path, monkeypatch):
    # With the agent's store, a new rank may read the address of one that has died, and fail to connect.
    monkeypatch.setenv("TORCH_DISABLE_SHARE_RDZV_TCP_STORE", "1")
    result = on_ranks(tmp_path, "", LOST_RANK, launcher=(*cases.TORCHRUN, "--max-restarts=1"))
    assert result.verdict == "pass", result.reason
    assert "the job went on" in result.check("survives_lost_rank").reason


@nightly
@pytest.mark.parametrize(
    ("options", "entry"),
    [("--bug optimizer", ("kill", "update", 6)), ("--bug in-place", ("kill", "save", 1))],
)
def test_a_failure_shrinks_to_one_early_fault_that_replays(tmp_path, cli, options, entry):
    result = cases.run(tmp_path, f"--no-env {options}")
    [shrunk] = cli("shrink", result.run_dir, "--json").lines
    assert (shrunk["faults"], shrunk["reproduced"]) == (1, [3, 3])
    [fault] = load_one(shrunk["scenario_file"]).scenario.faults.plan
    assert (fault.kind, fault.at, fault.n) == entry
    [again] = cli("run", shrunk["scenario_file"], "--json", status=1).lines
    assert "reproduced 1 of 1" in cli("replay", again["run_dir"], "--times", 1, status=1).stdout

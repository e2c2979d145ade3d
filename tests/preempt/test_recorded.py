"""Real trials, measured and judged again with no live run."""

import pytest

from harness.checks import preempt
from harness.checks.evidence import NEEDS
from harness.history.run_dir import read_history
from harness.measures.preempt.checkpoints import checkpoints_of
from harness.measures.preempt.damage import first_damage
from harness.measures.preempt.failing import cuts_behind
from harness.measures.preempt.optimizer_states import optimizer_losses
from harness.measures.preempt.plans import plan_of
from harness.measures.preempt.restarts import clean_resumes
from harness.trials.result import judge
from tests.preempt.cases import failures
from tests.preempt.recordings import FOLDER, RECORDINGS


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_gets_its_verdict_from_its_own_check_alone(name):
    recording, result = RECORDINGS[name], judge(FOLDER / name)
    assert (result.verdict, result.check(recording.check).verdict) == (recording.verdict, recording.verdict)
    assert set(failures(result)) <= {recording.check}
    assert recording.words in result.check(recording.check).reason


def test_every_check_declares_what_it_needs():
    assert all(NEEDS[check] for check in preempt.CHECKS.values())


def test_a_loss_gives_its_numbers():
    history = read_history(FOLDER / "optimizer")
    [restart], [loss] = clean_resumes(history), optimizer_losses(history)
    assert (restart.reached, restart.inherited) == (23, 20)
    assert (loss.restart, loss.is_certain) == (restart, True)
    assert loss.what == "the weights are those of update 20, but Adam has lost its state: step, exp_avg, exp_avg_sq"


def test_the_checkpoint_is_what_a_start_reads():
    assert checkpoints_of(read_history(FOLDER / "sorts-as-text")).families == {"out/step_#.pkl"}


def test_a_loss_that_only_a_broken_save_causes_is_blamed_on_the_save():
    assert first_damage(read_history(FOLDER / "two-files")).restart.hit_save
    evidence = judge(FOLDER / "two-files").check("saves_atomically").evidence
    [advice] = [line for line in evidence if line.startswith("so:")]
    assert "rename it into place" in advice


def test_a_job_that_seeds_its_envs_alike_gets_a_note():
    result = judge(FOLDER / "buffer-kept")
    assert result.notes[0].startswith("after kill at update 147, it replays the episodes")
    assert "bit for bit" not in result.check("resumes").reason


def test_a_run_from_before_a_check_keeps_its_verdict():
    result = judge(FOLDER / "in-a-thread")
    assert {result.check(name).verdict for name in ("replay_kept", "variables_kept")} == {"not_applicable"}


@pytest.mark.parametrize("name", ["critic", "lambda", "wipes-log", "steps", "buffer-lost", "rank-loads", "rank-hangs"])
def test_a_failure_gives_the_plan_that_led_to_it(name):
    recording = RECORDINGS[name]
    plan = plan_of(cuts_behind(read_history(FOLDER / name), recording.check))
    [fault] = recording.plan
    assert [(entry.kind, entry.n, entry.rank) for entry in plan] == [(fault["kind"], fault["n"], fault.get("rank"))]

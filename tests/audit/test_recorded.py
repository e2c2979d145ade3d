"""Stored audits, measured again. They need neither a live run nor torch; `record.py` makes them."""

import json
import shutil

import pytest

from harness.checks.audit import CHECKS
from harness.history.audit_archive import ARCHIVE, REQUEST
from harness.history.audit_twins import ask_for_twin
from harness.history.run_dir import VERDICT, RunDirError, read_history
from harness.history.seal import seal
from harness.measures import tolerances
from harness.measures.audit.bootstraps import bootstraps_with_terminations
from harness.measures.audit.credit import traced_credit
from harness.report.credit_map import credit_map
from harness.report.run_page import write_run_page
from harness.trials.result import as_data, judge
from tests.audit.record import CASES, STORED, unpack
from tests.language import cases as language
from tests.language import record as language_record
from tests.released.test_released import FORMAT_2


@pytest.fixture
def finished(tmp_path):
    """A failed audit, with the seal and the verdict that a run ends with."""
    run = unpack("dqn-never-stops", tmp_path)
    seal(run)
    (run / VERDICT).write_text(json.dumps(as_data(judge(run))))
    return run


def with_other_settings(run):
    """As if another release had run it."""
    request = run / "twins/middle-rewards" / REQUEST
    request.write_text(request.read_text().replace('"rewards"', '"raised_rewards"'))


@pytest.mark.parametrize("name", STORED)
def test_the_verdicts_are_the_expected_ones(name, tmp_path):
    assert not CASES[name].surprise(judge(unpack(name, tmp_path)))


def test_every_check_fails_in_a_stored_audit():
    of_language_models = {language.BROKEN[case][0] for case in language_record.STORED if case in language.BROKEN}
    assert {check for name in STORED for check in CASES[name].fails} | of_language_models >= set(CHECKS)


def test_credit_is_gamma_times_lambda_for_each_step_back(tmp_path):
    trace = traced_credit(read_history(unpack("vector-ppo", tmp_path))).middle[0]
    assert (trace.head, trace.own_share, trace.next_step, trace.strays) == ("value", 1, 0, [])
    assert {step.place.step for step in trace.reached} == {1, 2, 3, 4, 5}
    for step in trace.reached:
        assert step.share == pytest.approx((0.99 * 0.95) ** (5 - step.place.step), abs=1e-3)


def test_a_missing_mask_moves_every_last_step_by_its_final_observation_alone(finished):
    steps = bootstraps_with_terminations(read_history(finished)).termination
    assert (steps.final_observation, steps.next_episode) == (1, 0)


def test_a_stored_verdict_is_not_repeated_where_it_can_be_measured(finished, monkeypatch):
    monkeypatch.setattr(tolerances, "FEWEST_UPDATES_TO_CARRY", 10**6)
    result = judge(finished)
    assert (result.check("gradients_cleared").verdict, result.notes) == ("inconclusive", ())


@pytest.mark.parametrize("name", [ARCHIVE, REQUEST])
@pytest.mark.parametrize("keep", [0, 20])
def test_a_lost_recording_is_named(finished, name, keep):
    path = finished / "twins/again" / name
    path.write_bytes(path.read_bytes()[:keep]) if keep else path.unlink()
    assert {check.verdict for check in judge(finished).checks} == {"inconclusive"}
    assert f"twins/again/{name}" in write_run_page(finished).read_text(encoding="utf-8")


def test_a_damaged_recording_is_refused(finished):
    path = finished / "twins/again" / ARCHIVE
    raw = bytearray(path.read_bytes())
    raw[len(raw) // 2] ^= 1
    path.write_bytes(raw)
    with pytest.raises(RunDirError, match="damaged"):
        judge(finished)


def test_a_twin_with_other_settings_is_no_evidence(finished):
    with_other_settings(finished)
    (finished / VERDICT).unlink()
    result = judge(finished)
    assert result.verdict == "inconclusive"
    assert "evidence is missing" in result.reason
    assert "middle-rewards" in result.reason


def test_an_audit_by_another_release_keeps_its_verdicts_and_says_so(finished):
    before = judge(finished)
    with_other_settings(finished)
    after = judge(finished)
    assert after.checks == before.checks
    assert "the stored verdict stands for survives_episode_ends, " in after.notes[0]


def test_a_check_that_is_newer_than_an_audit_leaves_its_verdict_alone(tmp_path):
    run = shutil.copytree(FORMAT_2 / "audit-pass", tmp_path / "run")
    stored = json.loads((run / VERDICT).read_text())
    unknown = stored["checks"].pop()["name"]
    (run / VERDICT).write_text(json.dumps(stored))
    result = judge(run)
    assert (result.verdict, result.check(unknown).verdict) == ("pass", "not_applicable")


def test_an_audit_of_format_2_still_gets_its_credit_map():
    assert credit_map(read_history(FORMAT_2 / "audit-pass")).decay == pytest.approx(0.99 * 0.95)


def test_two_measures_cannot_mean_different_twins_by_one_role(finished):
    history = read_history(finished)
    assert ask_for_twin(history, "mine", {"tape": {"rewards": [(0, 4)]}}) is ask_for_twin(
        history, "mine", {"tape": {"rewards": [[0, 4]]}}
    )
    with pytest.raises(ValueError, match="different settings"):
        ask_for_twin(history, "mine", {"tape": {}})

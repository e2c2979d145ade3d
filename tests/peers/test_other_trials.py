"""The other three trials on each library's current release. docs/matrix.md gives these results."""

import pytest

from tests.peers.libraries import assert_fails_just, row, run

pytestmark = [pytest.mark.nightly, pytest.mark.peers, pytest.mark.needs_torch]

SCRIPTS = {
    "stable_baselines3": "with_sb3.py",
    "sb3_contrib": "with_sb3_contrib.py",
    "skrl": "with_skrl.py",
    "tianshou": "with_tianshou.py",
    "torchrl": "with_torchrl.py",
    "rsl_rl": "with_rsl_rl.py",
    "agilerl": "with_agilerl.py",
    "d3rlpy": "with_d3rlpy.py",
    "gymnasium": "with_gymnasium.py",
    "trl": "with_trl.py",
}
every_library = pytest.mark.parametrize("library", [row(library) for library in SCRIPTS])

SILENT = {"fails_fast", "corruption_reported", "finite_weights"}
FAILING_AFTER_A_NAN = {
    "stable_baselines3": {"finite_weights"},
    "sb3_contrib": {"finite_weights"},
    "skrl": {"finite_weights"},
    "torchrl": SILENT,
    "agilerl": {"finite_weights"},
    "d3rlpy": SILENT,
    "gymnasium": {"finite_weights"},
}
FAILING_THE_AUDIT = {
    "skrl": {"credit_stays_in_episode", "bootstraps_on_truncation"},
    "agilerl": {"credit_stays_in_episode", "stops_at_termination", "bootstraps_on_truncation"},
}


def with_a_fault(tmp_path, library, kind, outcome):
    keys = {"faults": {"plan": [{"kind": kind, "n": 40}]}, "expect": {"outcome": outcome}, "budget": {"env_steps": 600}}
    return run(tmp_path, library, SCRIPTS[library], **keys)


@every_library
def test_an_envs_error(tmp_path, library):
    assert_fails_just(with_a_fault(tmp_path, library, "raise", "fails_fast"), set())


@every_library
def test_a_nan_reward(tmp_path, library):
    result = with_a_fault(tmp_path, library, "nan_reward", "recovers" if library == "trl" else "fails_fast")
    assert_fails_just(result, FAILING_AFTER_A_NAN.get(library, set()))


@every_library
def test_the_audit(tmp_path, library):
    assert_fails_just(run(tmp_path, library, SCRIPTS[library], trial="audit"), FAILING_THE_AUDIT.get(library, set()))


@every_library
def test_a_seeded_run_repeats(tmp_path, library):
    assert_fails_just(run(tmp_path, library, SCRIPTS[library], trial="compare"), set())


@pytest.mark.parametrize("library", [row("agilerl"), row("d3rlpy")])
def test_each_setting_that_the_script_passes_on_takes_effect(tmp_path, library):
    assert_fails_just(run(tmp_path, library, SCRIPTS[library], trial="compare", each_option=True), set())

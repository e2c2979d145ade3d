"""Every case, as real processes. A few of each kind run for each commit, and all of them at night."""

from importlib.util import find_spec

import pytest

from harness.checks.audit import CHECKS
from tests.audit.cases import BROKEN, PEERS, SB3, SHAPES
from tests.audit.policies import BROKEN_POLICIES
from tests.audit.record import CASES
from tests.language import cases as language

pytestmark = pytest.mark.needs_torch

#: Each asks something else of the probes. Cases that differ only in what is measured are in `test_recorded.py`.
QUICK = {
    *("vector-ppo", "normalised-ppo", "shaped-dqn", "reinforce", "recurrent", "sb3-a2c", "no-final-state"),
    *("reward-overwritten", "critic-left-out", "no-zero-grad", "target-never-copied", "one-seed", "numpy"),
    *("ignores-truncation", "td3-with-five-bugs", "lstm-with-two-bugs"),
}


@pytest.mark.parametrize("name", [pytest.param(x, marks=() if x in QUICK else pytest.mark.nightly) for x in CASES])
def test_the_verdicts_are_the_expected_ones(name, tmp_path):
    library = name.partition("-")[0] if name in PEERS else "stable_baselines3"
    if name in PEERS | SB3 and not find_spec(library):
        pytest.skip(f"{library} is not installed")
    assert not CASES[name].surprise(CASES[name].audit(tmp_path))


@pytest.mark.nightly
@pytest.mark.repeats
@pytest.mark.parametrize("seed", range(1, 20))
@pytest.mark.parametrize("name", SHAPES)
def test_no_seed_accuses_a_sound_script(name, seed, tmp_path):
    result = CASES[name].audit(tmp_path, seed=seed)
    assert result.verdict == "pass", result.reason


@pytest.mark.nightly
@pytest.mark.repeats
@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_script_fails_alike_on_other_seeds(name, seed, tmp_path):
    assert not BROKEN[name].surprise(BROKEN[name].audit(tmp_path, seed=seed))


def test_every_check_leads_the_report_of_broken_scripts_in_two_styles():
    broken = [*BROKEN.values(), *BROKEN_POLICIES.values()]
    scripts = {name: {case.script for case in broken if name in case.fails[:2]} for name in CHECKS}
    for case, (check, _) in language.BROKEN.items():
        scripts[check].add(case.split()[0])
    assert [name for name in CHECKS if len(scripts[name]) < 2] == []
    assert {case.fails[0] for case in broken} | {check for check, _ in language.BROKEN.values()} == set(CHECKS)
    assert CASES.keys() >= QUICK

"""Each edit gets its known verdict. CI runs one of each kind of evidence, and the nightly job the rest."""

import pytest

from harness.trials.result import judge
from tests.compare.cases import NEUTRAL, REAL, UNCLEAR

pytestmark = pytest.mark.needs_torch

CASES = NEUTRAL | REAL | UNCLEAR
IN_CI = ("micro-batches", "truncation", "epsilon", "draw-with-no-env", "accident", "closure", "step-by-hand", "clock")


@pytest.mark.parametrize(
    "name", [name if name in IN_CI else pytest.param(name, marks=pytest.mark.nightly) for name in CASES]
)
def test_the_verdict_is_the_known_one_and_is_measured_again_from_the_run_directory(name, tmp_path):
    result = CASES[name].compare(tmp_path, **({"budget": {"updates": 20}} if name in IN_CI else {}))
    assert not CASES[name].surprise(result)
    assert result.verdict == ("pass" if name in NEUTRAL else "fail" if name in REAL else "inconclusive")
    assert not list(result.run_dir.rglob("*-steps"))
    (result.run_dir / "verdict.json").unlink()
    assert judge(result.run_dir) == result

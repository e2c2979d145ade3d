"""The tape imitates each way in which a batch deals with an episode's end."""

import pytest

pytestmark = pytest.mark.needs_torch
nightly = pytest.mark.nightly


@pytest.mark.parametrize(
    ("arguments", "leads_with"),
    [
        ("--resets same", None),
        pytest.param("--resets next", None, marks=nightly),
        pytest.param("--resets asked", None, marks=nightly),
        pytest.param("--rows 4096", None, marks=nightly),
        pytest.param("--bug leak", "credit_stays_in_episode", marks=nightly),
        pytest.param("--bug leak --rows 4096", "credit_stays_in_episode", marks=nightly),
        pytest.param("--bug reset-value", "bootstraps_on_truncation", marks=nightly),
        pytest.param("--bug reset-value --resets asked", "bootstraps_on_truncation", marks=nightly),
    ],
)
def test_a_batch_is_audited(batch, arguments, leads_with):
    result = batch(f"ppo.py {arguments}", trial="audit")
    assert result.verdict == ("fail" if leads_with else "pass"), result.reason
    assert result.reason.startswith(leads_with or "")


@nightly
@pytest.mark.parametrize("library", ["rsl_rl", "torchrl"])
def test_other_libraries_pass(batch, library):
    pytest.importorskip(library)
    result = batch(f"with_{library}.py 16 100", trial="audit")
    assert result.verdict == "pass", result.reason

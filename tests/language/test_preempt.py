"""A language model's place in its prompts."""

import pytest

from tests.language import cases

pytestmark = pytest.mark.needs_torch
nightly = pytest.mark.nightly
KILL = {"plan": [{"kind": "kill", "at": "update", "n": 12}]}


def test_a_job_that_begins_its_prompts_again_fails(tmp_path):
    found = cases.failures(cases.run(tmp_path, "grpo.py saves forgets-place", trial="preempt", faults=KILL))
    assert list(found) == ["variables_kept"], found
    assert "the place in the prompts: 21 at the save, 0 after it" in found["variables_kept"]


@nightly
@pytest.mark.parametrize(
    ("case", "failing"),
    [
        ("grpo.py saves", []),
        ("grpo.py saves random-prompts forgets-place", []),
        ("grpo.py saves lora two-epochs", []),
        ("with_trl.py resumes", []),
        ("with_trl.py resumes rloo lora", []),
        ("with_trl.py resumes lora ignore_data_skip=true", ["variables_kept"]),
    ],
)
def test_a_whole_trial_gets_its_verdict(tmp_path, case, failing):
    result = cases.run(tmp_path, case, trial="preempt")
    assert (list(cases.failures(result)), result.verdict) == (failing, "fail" if failing else "pass"), result.reason

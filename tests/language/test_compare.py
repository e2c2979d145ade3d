"""Accumulation, padding, precision and releases, for a language model."""

import pytest

from benchmarks.real_bugs import releases
from tests.language import cases

pytestmark = pytest.mark.needs_torch
nightly = pytest.mark.nightly
EARLIER_TRL = "1.17.1"


def compared(tmp_path, case, other, **keys):
    return cases.run(tmp_path, case, trial="compare", other_command=other, budget={"updates": 8}, **keys)


@pytest.mark.parametrize(
    ("case", "change", "closeness"),
    [
        ("grpo.py", "--micro-batch=5", "rounding"),
        pytest.param("grpo.py", "--micro-batch=4 mean-of-means", "different", marks=nightly),
        pytest.param("grpo.py lora", "learns-right-padded", "rounding", marks=nightly),
        pytest.param("grpo.py counts-padding", "learns-right-padded", "different", marks=nightly),
        pytest.param("grpo.py", "scores-backwards", "identical", marks=nightly),
        pytest.param("grpo.py autocast", "--micro-batch=5", "rounding", marks=nightly),
        pytest.param("grpo.py autocast", "--temperature=0.801", "different", marks=nightly),
        pytest.param(
            "with_trl.py", "per_device_train_batch_size=2 gradient_accumulation_steps=4", "rounding", marks=nightly
        ),
        pytest.param(
            'with_trl.py lora loss_type="bnpo"',
            "per_device_train_batch_size=2 gradient_accumulation_steps=4",
            "different",
            marks=nightly,
        ),
        pytest.param(
            "with_trl.py rloo", "per_device_train_batch_size=4 gradient_accumulation_steps=2", "rounding", marks=nightly
        ),
        pytest.param("with_trl.py rloo lora", "pad_to_multiple_of=16", "rounding", marks=nightly),
    ],
)
def test_a_change_is_neutral_or_not(tmp_path, case, change, closeness):
    result = compared(tmp_path, f"{case} {change}", cases.command(case))
    assert (result.closeness, result.verdict) == (closeness, "fail" if closeness == "different" else "pass"), (
        result.reason
    )


@nightly
def test_a_change_that_only_rewards_would_show_is_found_on_the_tape(tmp_path):
    result = compared(tmp_path, "grpo.py earns-nothing flipped", cases.command("grpo.py earns-nothing"))
    assert (result.closeness, result.difference.on_tape) == ("different", True), result.reason


@nightly
@pytest.mark.downloads
def test_two_releases_of_trl_are_compared(tmp_path):
    cases.scenario(tmp_path, "with_trl.py")
    releases.install(pin := f"trl=={EARLIER_TRL}")
    earlier = releases.folder_of(pin)
    result = compared(tmp_path, "with_trl.py", [f"PYTHONPATH={earlier}", *cases.command("with_trl.py")])
    assert result.closeness == "rounding", result.reason

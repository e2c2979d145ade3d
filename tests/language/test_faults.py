"""A reward function that raises, hangs, or gives no number, and the mean reward that the gate compares."""

import json

import pytest

import harness
from tests.language import cases

pytestmark = pytest.mark.needs_torch
nightly = pytest.mark.nightly
SHORT = {"env_steps": 96, "fail_seconds": 2}

ASYNCHRONOUS = """
import asyncio

async def judge(answer):
    return len(answer)

async def main():
    for _ in range(30):
        try:
            await asyncio.wait_for(judge("four"), 0.5)
        except asyncio.TimeoutError:
            print("the judge took too long")

asyncio.run(main())
"""


def with_a_fault(tmp_path, case, kind, outcome="recovers", **keys):
    plan = [{"kind": kind, "n": 20}]
    return cases.run(tmp_path, case, faults={"plan": plan}, expect={"outcome": outcome}, budget=SHORT, **keys)


def test_a_nan_for_one_completion_reaches_the_weights(tmp_path):
    result = with_a_fault(tmp_path, "grpo.py", "nan_reward")
    assert result.faults_fired == {"nan_reward": 1}
    assert "the reward came first" in cases.failures(result)["finite_weights"]


@nightly
@pytest.mark.parametrize(
    ("case", "kind", "outcome", "failing"),
    [
        ("grpo.py careful", "raise", "recovers", None),
        ("grpo.py careful lora", "nan_reward", "recovers", None),
        ("grpo.py careful", "none_reward", "recovers", None),
        ("grpo.py", "raise", "fails_fast", None),
        ("grpo.py", "raise", "recovers", "recovers"),
        ("grpo.py", "none_reward", "recovers", "recovers"),
        ("grpo.py", "hang", "fails_fast", "fails_fast"),
        ("recurrent.py", "nan_reward", "recovers", "finite_weights"),
        ("with_trl.py", "raise", "fails_fast", None),
        ("with_trl.py lora", "nan_reward", "recovers", None),
        ("with_trl.py rloo two-rewards", "none_reward", "recovers", None),
        ("with_trl.py rloo lora", "hang", "fails_fast", "fails_fast"),
    ],
)
def test_each_fault_gets_its_verdict(tmp_path, case, kind, outcome, failing):
    result = with_a_fault(tmp_path, case, kind, outcome)
    assert (result.verdict, result.faults_fired) == ("fail" if failing else "pass", {kind: 1}), result.reason
    assert failing is None or failing in cases.failures(result)


def test_a_timeout_outlasts_an_asynchronous_function_that_hangs(write, run_file):
    write("judged.py", ASYNCHRONOUS)
    result = run_file({"reward": "judged:judge", "faults": {"plan": [{"kind": "hang", "n": 5}]}})
    assert (result.verdict, result.env_steps, result.eval_return) == ("pass", 29, 4), result.reason


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"reward": "judged:juge"}, "never defined juge"),
        ({"reward": "judged:judge", "faults": {"plan": [{"kind": "nan_obs"}]}}, "nan_obs at step 1"),
    ],
)
def test_a_fault_that_cannot_fire_is_no_pass(write, run_file, keys, words):
    write("judged.py", ASYNCHRONOUS)
    result = run_file({"faults": {"plan": [{"kind": "raise"}]}} | keys)
    assert (result.verdict, words in result.reason) == ("inconclusive", True), result.reason


@pytest.fixture
def run_file(tmp_path, write):
    def run(keys):
        scenario = write("judged.scenario.yaml", json.dumps({"command": cases.command("judged.py")} | keys))
        return harness.run(scenario, out=tmp_path / "out")

    return run


@nightly
@pytest.mark.parametrize(
    ("script", "bug"),
    [
        ("grpo.py --steps=80 --seed={seed}", "flipped"),
        ("with_trl.py max_steps=60 learning_rate=0.01 seed={seed}", "learning_rate=0"),
    ],
)
def test_the_gate_sees_the_mean_reward_fall(tmp_path, cli, script, bug):
    def sweep(case, *more, status=0):
        scenario = cases.scenario(tmp_path, case, expect={"eval_episodes": 120})
        return cli("sweep", scenario, "--seeds", 5, *more, status=status)

    sweep(script, "--save-baseline", tmp_path / "old.json", "--out", tmp_path / "old")
    lower = sweep(f"{script} {bug}", "--baseline", tmp_path / "old.json", "--out", tmp_path / "new", status=1)
    assert "regression" in lower.stdout

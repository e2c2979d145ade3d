"""Every trial on a real GPU. Run them with `pytest -m nightly tests/gpu`; without CUDA they are skipped."""

import shutil
from pathlib import Path

import pytest

import harness
from tests.audit.cases import TORCHRUN

pytestmark = [pytest.mark.nightly, pytest.mark.skipif(not shutil.which("nvidia-smi"), reason="needs an NVIDIA GPU")]


def command(words):
    launcher = [*TORCHRUN[:-1], "--nproc-per-node=1"] if "nccl" in words else []
    return ["python", *launcher, "ppo.py", *words.split()]


@pytest.fixture
def trial(tmp_path, write):
    def trial(name, words, **keys):
        write("project/ppo.py", Path(__file__).with_name("ppo.py").read_text(encoding="utf-8"))
        scenario = write("project/s.yaml", {"trial": name, "command": command(words), **keys})
        result = harness.run(scenario, out=tmp_path / "out")
        print(*(f"{check.verdict} {check.name}: {check.reason} {check.evidence}" for check in result.checks), sep="\n")
        return result

    return trial


def failures(result):
    return [check.name for check in result.checks if check.verdict == "fail"]


@pytest.mark.parametrize(
    ("old", "new", "closeness"),
    [
        ("", "checkpoint", "identical"),
        ("", "draw", "identical"),
        ("", "nccl", "identical"),
        ("", "graph", "identical"),
        ("", "fused", "rounding"),
        ("amp", "amp fused", "rounding"),
        ("", "other-lambda", "different"),
        ("compile", "compile other-lambda", "different"),
        ("amp", "amp leak", "different"),
        ("greedy", "greedy other-lambda", "different"),
    ],
)
def test_compare(trial, old, new, closeness):
    assert trial("compare", new, other_command=command(old)).closeness == closeness


def test_compiling_changes_only_the_rounding(trial):
    assert trial("compare", "compile", other_command=command("")).verdict == "pass"


def test_a_run_repeats(trial):
    assert trial("compare", "").verdict == "pass"


@pytest.mark.parametrize("words", ["", "amp", "checkpoint", "compile", "greedy", "nccl"])
def test_a_sound_learner_passes_the_audit(trial, words):
    assert trial("audit", words).verdict == "pass"


def test_the_audit_finds_a_leak(trial):
    assert failures(trial("audit", "amp leak"))[:1] == ["credit_stays_in_episode"]


def test_an_audit_accuses_no_script_that_replays_a_graph(trial):
    assert not failures(trial("audit", "graph"))


@pytest.mark.parametrize(("words", "failed"), [("amp fused", []), ("forgetful", ["optimizer_kept"])])
def test_preempt(trial, words, failed):
    result = trial("preempt", words)
    assert (result.verdict, failures(result)) == ("fail" if failed else "pass", failed)


@pytest.mark.parametrize("words", ["short", "short amp fused compile", "short graph"])
def test_being_watched_does_no_harm(trial, words):
    result = trial("faults", words)
    assert (result.verdict, result.env_steps, result.check("finite_weights").verdict) == ("pass", 30 * 24 * 16, "pass")


def test_a_nan_reward_that_reaches_the_weights_is_seen(trial):
    plan = [{"kind": "nan_reward", "n": 30, "worker": 1}]
    assert "finite_weights" in failures(trial("faults", "short", faults={"plan": plan}))

"""A check says what it needs, and that alone decides whether it applies and which twins run."""

import shutil
from pathlib import Path

import pytest

from harness.checks import BY_TRIAL
from harness.checks.evidence import NEEDS, first_with_evidence, needs
from harness.history.model import History
from harness.history.run_dir import read_history
from harness.history.verdict import passed
from harness.measures import NoSubject, Unmeasurable
from harness.scenario.loading import load_one
from harness.trials.faults import wanted_twin
from tests.conftest import ROOT


def three(history):
    return 3


def absent(history):
    raise NoSubject("it has none")


def unclear(history):
    raise Unmeasurable("cannot tell", "a detail")


def check_of(*measures):
    return needs(*measures)(lambda *numbers: passed(f"got {numbers}"))


@pytest.mark.parametrize("trial", BY_TRIAL)
def test_every_check_declares_its_needs(trial):
    assert [name for name, check in BY_TRIAL[trial].items() if not NEEDS.get(check)] == []


@pytest.mark.parametrize("trial", BY_TRIAL)
def test_no_check_says_by_itself_that_it_does_not_apply(trial):
    files = sorted(Path(ROOT, "harness", "checks", trial).glob("*.py"))
    assert files
    assert [file.name for file in files if "not_applicable" in file.read_text(encoding="utf-8").lower()] == []


@pytest.mark.parametrize(
    ("check", "verdict", "reason"),
    [
        (check_of(three, three), "pass", "got (3, 3)"),
        (check_of(three, absent, unclear), "not_applicable", "it has none"),
        (check_of(unclear, absent), "inconclusive", "cannot tell"),
        (first_with_evidence(check_of(absent), check_of(three)), "pass", "got (3,)"),
        (first_with_evidence(check_of(three, absent), check_of(three)), "not_applicable", "it has none"),
        (first_with_evidence(check_of(unclear), check_of(three)), "inconclusive", "cannot tell"),
    ],
)
def test_the_verdict_follows_from_the_needs(check, verdict, reason):
    finding = check(History(load_one({}).scenario, []))
    assert (finding.verdict, finding.reason) == (verdict, reason)


def test_a_twin_is_wanted_until_it_is_there(tmp_path):
    run = shutil.copytree(ROOT / "tests/released/format-2/script-pass", tmp_path / "run")
    measures = [measure for check in BY_TRIAL["faults"].values() for measure in NEEDS[check]]
    assert wanted_twin(read_history(run), measures) is None
    shutil.rmtree(run / "twins")
    assert wanted_twin(read_history(run), measures) == "plain"

"""`compare` as a user meets it: against a commit, with another command, in the gate, and on its page."""

import json
import os
import sys

import pytest

import harness
from harness.cli.start import _is_committed
from harness.report.run_page import write_run_page
from harness.runner.script import assignments
from harness.scenario.loading import load_one
from harness.scenario.model import ScenarioError
from harness.sweep.first_updates import compare_first
from tests.compare.cases import NO_ENV, TESTS, edited
from tests.sweep.repositories import commit_all, contents

TRAIN = (TESTS / NO_ENV).read_text(encoding="utf-8")
FEW = {"trial": "compare", "command": ["python", "train.py"], "budget": {"updates": 5}}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A repository whose script takes a number from a module, and a file that Git has not heard of."""
    folder = tmp_path / "project"
    (folder / "settings").mkdir(parents=True)
    (folder / "settings/__init__.py").write_text("EPSILON = 1e-4\n\n\ndef unused():\n    return 1\n")
    preamble = "from settings import EPSILON\n\nopen('notes.txt').close()\nRANK, RANKS"
    (folder / "train.py").write_text(edited(TRAIN, [("RANK, RANKS", preamble), ("+ 1e-4", "+ EPSILON")]))
    commit_all(folder)
    (folder / "notes.txt").touch()
    monkeypatch.chdir(folder)
    return folder


def change(path, old, new):
    path.write_text(edited(path.read_text(), [(old, new)]))


@pytest.mark.needs_torch
def test_an_uncommitted_edit_is_found_named_and_drawn_and_the_repository_is_untouched(project, tmp_path):
    change(project / "settings/__init__.py", "1e-4", "1e-3")
    before = contents(project)
    result = harness.run(FEW | {"against": "HEAD"}, out=tmp_path / "out")
    assert contents(project) == before
    stored = json.loads((result.run_dir / "verdict.json").read_text())
    assert (stored["verdict"], stored["closeness"]) == ("fail", "different")
    step = 1 + (project / "train.py").read_text().splitlines().index("    optimizer.step()")
    difference = stored["difference"]
    assert (difference["what"], difference["update"], difference["line"]) == ("gradient", 1, f"train.py:{step}")
    assert difference["tensor"].startswith("policy.")
    assert difference["share"] > 100 * difference["rounding"]
    assert "changed:  settings/__init__.py:1" in result.checks[0].evidence
    assert write_run_page(result.run_dir).read_text(encoding="utf-8").count('<circle class="beyond"') == 5


@pytest.mark.needs_torch
def test_a_fix_that_never_runs_had_no_effect_and_the_gate_says_that_the_sides_are_identical(project, tmp_path):
    change(project / "settings/__init__.py", "return 1", "return 2")
    result = harness.run(FEW | {"against": "HEAD", "expect": {"updates": "different"}}, out=tmp_path / "out")
    assert (result.verdict, result.closeness, result.difference) == ("fail", "identical", None)
    assert "no run executed 1 changed line: settings/__init__.py:5" in result.reason

    job = load_one({"name": "learn", "command": ["python", "train.py"], "expect": {"min_return": 1}})
    finding = compare_first(job, job, "HEAD", tmp_path)
    assert (finding.name, finding.verdict) == ("learn: first updates", "pass")
    assert finding.reason.startswith("the two sides are identical through all 30 updates")


@pytest.mark.nightly
@pytest.mark.needs_torch
def test_another_release_on_the_path_is_compared_under_the_probes(cli, write):
    write("train.py", edited(TRAIN, [("import os", "import os, release"), ("+ 1e-4", "+ release.EPSILON")]))
    write("one/release.py", "EPSILON = 1e-4")
    write("two/release.py", "EPSILON = 1e-3")
    words = "--other-command", "A=b PYTHONPATH=one python train.py", "--", "PYTHONPATH=two", "python", "train.py"
    [line] = cli("compare", "--json", "--expect", "different", "--updates", 3, *words).lines
    assert (line["closeness"], line["difference"]["what"]) == ("different", "gradient")


def test_a_learner_without_torch_can_differ_but_never_passes(write, tmp_path, monkeypatch):
    script = "import sys, gymnasium\nenv = gymnasium.make('CartPole-v1')\nenv.reset()\nenv.step(int(sys.argv[1]))"
    monkeypatch.chdir(write("act.py", script).parent)

    def compare(action):
        commands = {"command": [sys.executable, "-B", "act.py", action], "other_command": "python -B act.py 0"}
        return harness.run({"trial": "compare", **commands}, out=tmp_path / "out")

    assert compare("1").difference.what == "action"
    assert compare("0").reason.endswith("identical through 1 env step, but there is no torch learner to compare")


@pytest.mark.parametrize(
    ("words", "assigned", "rest"),
    [
        (["A=1", "B=x=y z", "python", "C=2"], {"A": "1", "B": "x=y z"}, ["python", "C=2"]),
        (["env", "A=", "python"], {"A": ""}, ["python"]),
        (["env", "-u", "A", "python"], {}, ["env", "-u", "A", "python"]),
        (["./a=b", "c"], {}, ["./a=b", "c"]),
    ],
)
def test_a_command_may_start_with_variables(words, assigned, rest):
    assert assignments(words) == (assigned, rest)


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"against": "main", "other_command": "python b.py"}, "other_command: cannot go with against"),
        ({"trial": "audit", "against": "main", "budget": {}}, "against: is read only by trial: compare"),
        ({"budget": {"updates": 0}}, "budget.updates"),
        ({"against": "nowhere"}, "has no commit 'nowhere'"),
        ({"faults": {"p_crash": 0.1}}, "faults: a comparison injects none"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_run(project, tmp_path, keys, error):
    with pytest.raises(ScenarioError, match=error):
        harness.run(FEW | keys, out=tmp_path / "out")
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("ref", ["0123456", "1e10345", "1.10", "no"])
def test_a_ref_that_looks_like_a_number_stays_as_it_was_typed(write, ref):
    assert load_one(write("s.yaml", f"trial: compare\ncommand: python a.py\nagainst: {ref}")).scenario.against == ref


def test_init_compares_with_the_last_commit_only_if_that_has_the_script(project):
    (project / "other.py").touch()
    names = ("train.py", os.path.abspath("train.py"), "other.py")
    assert [_is_committed(load_one({"command": ["python", name]})) for name in names] == [True, True, False]

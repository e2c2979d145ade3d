"""The gate, on real scripts."""

import os
import shutil
import sys
import venv

import pytest

from harness.history.run_dir import read_job
from harness.runner.checkout import check_out
from harness.scenario.loading import load, load_one
from harness.scenario.model import ScenarioError
from harness.sweep.from_run import record_of
from harness.sweep.records import all_identical
from harness.sweep.regressions import compare
from harness.trials.runs import run_job
from tests.sweep.learners import DEFECTS, write_learner
from tests.sweep.repositories import commit_all, contents

# With an env of its own and no NumPy, a run takes a tenth of a second. Every return is SKILL, give or take 1.
TRAIN = """
import random, sys
{preamble}
class Env:
    def reset(self): return 0, {{}}
    def step(self, action): return random.random(), SKILL + random.random(), True, False, {{}}
random.seed(sys.argv[1])
env = Env()
for _ in range(30):
    env.reset()
    env.step(0)
"""
SCENARIO = {"command": [sys.executable, "-B", "train.py", "{seed}"], "env": "train:Env"}


def test_a_drop_since_a_commit_is_a_regression_and_the_tree_is_untouched(cli, write, tmp_path, tmp_path_factory):
    write("train.py", TRAIN.format(preamble="SKILL = 10"))
    write("s.yaml", SCENARIO)
    commit_all(tmp_path)
    out = tmp_path_factory.mktemp("out")
    write("train.py", TRAIN.format(preamble="SKILL = 5"))
    before = contents(tmp_path)
    words = "sweep", "s.yaml", "--seeds=5", "--no-times", "--out", out
    [result] = cli(*words, "--against=HEAD", "--json", status=1).lines
    assert contents(tmp_path) == before
    failed = [finding["name"] for finding in result["findings"] if finding["verdict"] == "fail"]
    assert failed == ["s: area under the curve", "s: final return"]
    assert result["effects"][0]["change"]["low"] < -5 < result["effects"][0]["change"]["high"] < -4
    assert (out / "report.html").read_text(encoding="utf-8").count("<polygon") == 2

    write("train.py", TRAIN.format(preamble="SKILL = 10"))
    assert "train.py changed" in cli(*words, status=2).stderr
    cli("sweep", "s.yaml", "--seeds=5", "--seed=5", "--no-times", "--baseline", out / "against.json")
    with pytest.raises(ScenarioError, match="checkout, which is gone"):
        run_job(read_job(out / "runs/s.baseline.0"), out)


@pytest.mark.parametrize("faults", [{}, {"p_stall": 0.3, "stall_time_sec": 0.001}])
def test_a_script_that_ignores_the_seed_is_told_apart_from_one_whose_returns_are_tied(write, tmp_path, faults):
    script = write("train.py", TRAIN.format(preamble="SKILL = 1e30"))  # the noise is rounded away

    def sweep(word):
        scenario = SCENARIO | {"command": [sys.executable, script, word], "faults": faults, "twin": False}
        return [record_of(run_job(load_one(scenario, seed=n), tmp_path).run_dir, False) for n in range(2)]

    tied, identical = sweep("{seed}"), sweep("1")
    assert tied[0].final_return == tied[1].final_return
    assert not all_identical(tied, whatever_the_faults=True)
    assert any("{seed}" in finding.reason for finding in compare(tied, identical, 0.05).findings)


EDITABLE_FINDER = """
import sys
from importlib.util import spec_from_file_location
class Finder:
    def find_spec(name, *_):
        return spec_from_file_location(name, {tree!r} + "/src/agent/__init__.py") if name == "agent" else None
sys.meta_path.append(Finder)
"""
IMPORT = "from agent.skill import SKILL"


@pytest.fixture
def baseline(write, tmp_path, monkeypatch):
    """Commits a project whose skill is 10, makes that 5, and runs the commit. `meanwhile` comes before the run."""
    tree = tmp_path / "tree"

    def baseline(preamble, path=None, meanwhile=lambda: None, scenario=SCENARIO):
        write("tree/train.py", TRAIN.format(preamble=preamble.format(tree=str(tree))))
        write("tree/src/agent/__init__.py", "")
        write("tree/src/agent/skill.py", "SKILL = 10")
        write("tree/.gitignore", "data/\n*.so")
        commit_all(tree)
        write("tree/src/agent/skill.py", "SKILL = 5")
        meanwhile()
        monkeypatch.chdir(tree)
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path / (path or "")), os.getenv("PYTHONPATH", "")]))
        with check_out("HEAD") as checkout:
            [job] = checkout.jobs_like([load_one(scenario)], load)
            return record_of(run_job(job, tmp_path / "out").run_dir, False)

    return baseline


@pytest.mark.parametrize(
    ("preamble", "path"),
    [(IMPORT, "tree/src"), (f"sys.path.append({{tree!r}} + '/src'); {IMPORT}", None), (EDITABLE_FINDER + IMPORT, None)],
    ids=["PYTHONPATH", "absolute path", "editable finder"],
)
def test_the_baseline_imports_the_commits_code(baseline, preamble, path):
    record = baseline(preamble, path)
    assert (int(record.final_return), record.wrong_code) == (10, None)


def test_an_environment_inside_the_tree_is_not_todays_code(baseline, write, tmp_path):
    venv.create(tmp_path / "tree/.venv", symlinks=sys.platform != "win32")
    write("tree/.venv/.gitignore", "*")
    launcher = write("tree/.venv/launcher.py", "import runpy; runpy.run_path('train.py', run_name='__main__')")
    python = ".venv/Scripts/python.exe" if sys.platform == "win32" else ".venv/bin/python"
    record = baseline(IMPORT, "tree/src", scenario=SCENARIO | {"command": [python, launcher, "0"], "scratch": True})
    assert (int(record.final_return), record.wrong_code) == (10, None)


def test_the_baseline_imports_a_package_that_is_gone_today(baseline, tmp_path):
    record = baseline(IMPORT, "tree/src", lambda: shutil.rmtree(tmp_path / "tree/src/agent"))
    assert (int(record.final_return), record.wrong_code) == (10, None)


@pytest.mark.parametrize("installed", [5, 10])
def test_an_installed_copy_must_be_of_todays_code(baseline, write, installed):
    write("site-packages/agent/__init__.py", "")
    write("site-packages/agent/skill.py", f"SKILL = {installed}")
    record = baseline(IMPORT, "site-packages")
    assert int(record.final_return) == 10
    assert ("pip install -e" in (record.wrong_code or "")) == (installed == 10)


@pytest.mark.parametrize(("module", "is_sound"), [("skill", False), ("kept", True)])
def test_a_copy_installed_under_another_name_serves_only_if_unchanged(baseline, write, tmp_path, module, is_sound):
    for path in ("tree/other/kept.py", "tree/data/build/skill.py", f"site-packages/renamed/{module}.py"):
        write(path, "SKILL = 5")
    write("site-packages/a-1.dist-info/RECORD", f"renamed/{module}.py,,")
    write("site-packages/a-1.dist-info/direct_url.json", {"url": (tmp_path / "tree").as_uri(), "dir_info": {}})
    assert (baseline(f"from renamed.{module} import SKILL", "site-packages").wrong_code is None) == is_sound


@pytest.mark.parametrize(
    "preamble",
    [
        "import runpy; SKILL = runpy.run_path({tree!r} + '/src/agent/skill.py')['SKILL']",
        "SKILL = int(open({tree!r} + '/src/agent/skill.py').read().split()[-1])",
        "from subprocess import run; SKILL = 1; run(['git', 'hash-object', {tree!r} + '/src/agent/skill.py'])",
    ],
    ids=["run", "read", "another program"],
)
def test_todays_file_in_the_baseline_is_never_a_pass(baseline, preamble):
    record = baseline(preamble)
    [finding] = compare([record], [record], 0.05).findings
    assert finding.verdict == "inconclusive"
    assert "used today's" in finding.reason
    assert "skill.py" in finding.reason


def test_an_adapters_env_is_the_commits_too(baseline, write, tmp_path):
    env = "import gymnasium\nfrom agent.skill import SKILL\n"
    env += "def make(): print('skill', SKILL); return gymnasium.make('CartPole-v1')"
    write("tree/envs.py", EDITABLE_FINDER.format(tree=str(tmp_path / "tree")) + env)
    scenario = {"env": "envs:make", "algorithm": "none", "workers": 1, "budget": {"env_steps": 50}}
    record = baseline("", scenario=scenario)
    assert (record.outcome, record.wrong_code) == ("passed", None)
    assert set((tmp_path / "out" / record.run / "output.txt").read_text().splitlines()) == {"skill 10"}


def test_the_baseline_gets_copies_of_what_git_ignores(baseline, write):
    data = write("tree/data/skill.txt", "7")
    preamble = "SKILL = int(open('data/skill.txt').read()); open('data/skill.txt', 'w')"
    record = baseline(preamble, scenario=SCENARIO | {"scratch": False})
    assert (int(record.final_return), record.wrong_code, data.read_text()) == (7, None, "7")


@pytest.mark.skipif(sys.platform == "win32", reason="a link takes a privilege")
@pytest.mark.parametrize("name", ["data/large.txt", "../beside/large.txt"])
def test_a_guarded_baseline_reads_large_data_and_neighbours(baseline, write, name):
    os.truncate(write(f"tree/{name}", "7"), 2**28)
    record = baseline(f"SKILL = int(open({name!r}).read(1))", scenario=SCENARIO | {"scratch": True})
    assert (int(record.final_return), record.wrong_code) == (7, None)


def test_a_build_of_todays_sources_is_refused(baseline, write):
    write("tree/fast.c", "old")
    write("tree/fast.so", "")
    with pytest.raises(ScenarioError, match=r"fast\.c has changed"):
        baseline(IMPORT, meanwhile=lambda: write("tree/fast.c", "new"))


@pytest.mark.nightly
@pytest.mark.needs_torch
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("learner", DEFECTS)
def test_five_seeds_find_each_defect_of_a_real_learner(cli, tmp_path, learner):
    words = "sweep", write_learner(tmp_path, learner), "--seeds=5", "--no-times"
    cli(*words, "--save-baseline=b.json")
    for defect in DEFECTS[learner]:
        write_learner(tmp_path, learner, defect)
        assert "regression" in cli(*words, "--baseline=b.json", status=1).stdout

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import harness
from harness.scenario.loading import find
from tests.conftest import ROOT

SHORT = {"algorithm": "none", "workers": 1, "budget": {"env_steps": 500}}
GOOD = {**SHORT, "tags": ["smoke"], "faults": {"plan": [{"kind": "raise"}]}}


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    return pytester


def test_scenario_files_are_tests_with_verdicts_everywhere(project, monkeypatch):
    never = {**SHORT, "tags": ["smoke"], "name": "<never|>", "faults": {"p_crash": 1e-12}}
    project.makefile(".scenario.yaml", good=json.dumps(GOOD), never=json.dumps(never), other=json.dumps(SHORT))
    project.makepyfile(
        """
        import pytest

        @pytest.mark.smoke
        @pytest.mark.parametrize("kind", ["exit", "kill"])
        def test_built_in_python(run_scenario, kind):
            result = run_scenario("good.scenario.yaml", faults={"plan": [{"kind": kind}]})
            assert (result.seed, result.faults_fired) == (7, {kind: 1})
        """
    )
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.path / "summary.md"))
    result = project.runpytest_subprocess("-m", "smoke", "-n", "2", "--rl-seed", "7", "--junitxml", "junit.xml")

    result.assert_outcomes(passed=3, failed=1)
    result.stdout.fnmatch_lines(
        ["*INCONCLUSIVE faults_fired: the fault never fired*", "*report: file://*report.html", "*replay: rl-harness*"]
    )
    result.stdout.fnmatch_lines(["*rl-harness verdicts*", "PASS * good * 7 *"])
    properties = ElementTree.parse(project.path / "junit.xml").iterfind(".//property[@name='verdict']")
    assert sorted(each.get("value") for each in properties) == ["inconclusive", "pass", "pass", "pass"]
    assert "| INCONCLUSIVE | &#60;never&#124;&#62; | 7 |" in (project.path / "summary.md").read_text()


def test_the_harness_deadline_comes_before_pytest_timeouts(project):
    hang = {**SHORT, "faults": {"plan": [{"kind": "hang"}]}, "options": {"worker_timeout_s": 300}}
    project.makefile(".scenario.yaml", hang=json.dumps(hang))
    result = project.runpytest_subprocess("--timeout", "12", "--timeout-method", "thread")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*FAIL recovers: timed out*", "*stacks.txt*"])


def test_the_target_option_and_bad_files_give_plain_errors(project):
    project.makefile(".scenario.yaml", good=json.dumps(GOOD), bad="workrs: 2")
    result = project.runpytest_subprocess("--rl-target", "gymnasum", "--continue-on-collection-errors")
    result.stdout.fnmatch_lines(["*bad.scenario.yaml: workrs: unknown key*", "*did you mean 'gymnasium'*"])
    result.stdout.no_fnmatch_line("*Traceback*")


def test_a_runs_scenario_is_left_out_but_not_one_beside_the_users_own_run_json(project):
    run = harness.run(GOOD, out=project.path / "kept").run_dir
    for folder in (run, project.path):
        (folder / "a.scenario.json").write_text(json.dumps(GOOD))
    (project.path / "run.json").write_text("{}")
    project.runpytest_subprocess("--collect-only", "-q").stdout.fnmatch_lines(["a.scenario.json::*", "1 test coll*"])
    assert find(project.path) == [project.path / "a.scenario.json"]


def test_the_plugin_loads_nothing_heavy():
    script = "import sys, harness, harness.plugin, faulty_envs; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "gymnasium", "ray", "numpy", "msgspec"} & set(loaded)

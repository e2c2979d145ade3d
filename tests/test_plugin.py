import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import harness
from harness.scenario.loading import find
from harness.scenario.model import Scenario
from pytest_rl_harness.files import COMMON_KEYS, TELLING_KEYS, is_ours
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
    assert (project.path / "summary.md").read_text().count("| INCONCLUSIVE | &#60;never&#124;&#62; | 7 |") == 1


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


def test_supervising_a_script_loads_nothing_heavy(tmp_path):
    scenario = {"command": [sys.executable, "-c", "pass"]}
    script = f"import sys, harness; harness.run({scenario!r}, out={str(tmp_path)!r}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "gymnasium", "numpy", "scipy", "google.protobuf"} & set(loaded)


@pytest.fixture
def unrelated(project, monkeypatch):
    """Runs pytest with our hooks as their entry point gives them, in a project that has a `harness` of its own."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    plugins = "-p", "pytest_rl_harness.hooks", "-p", "pytest_timeout", "--timeout", "60"
    return lambda: project.runpytest_subprocess(*plugins)


@pytest.mark.parametrize("folder", ["tests", "."])
def test_a_projects_own_harness_module_and_scenario_files_are_left_alone(project, unrelated, folder):
    project.makepyfile(
        **{f"{folder}/harness": "OWN = 1", f"{folder}/test_own": "from harness import OWN\ndef test(): pass"}
    )
    project.makefile(".scenario.yaml", a_login="name: login\nsteps: [{visit: /}]", a_list="- !click button")
    result = unrelated()
    result.assert_outcomes(passed=1, warnings=0)
    result.stdout.fnmatch_lines(["*another tool's file: 'a_login.scenario.yaml'*"])


def test_a_scenario_beside_a_projects_own_harness_module_says_how_to_run_it(project, unrelated):
    project.makepyfile(harness="")
    project.makefile(".scenario.yaml", good=json.dumps(GOOD))
    unrelated().stdout.fnmatch_lines(["*own module `harness` hides ours, so use: rl-harness run good.scenario.yaml"])


def test_another_tools_file_with_only_keys_like_ours_is_left_out(project):
    project.makefile(".scenario.yaml", cli="command: ls\nenv: {LANG: C}\nexpect: {status: 0}")
    result = project.runpytest_subprocess()
    assert result.ret == pytest.ExitCode.NO_TESTS_COLLECTED
    result.stdout.fnmatch_lines(["*another tool's file: 'cli.scenario.yaml'*"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("workrs: 2", "yes"),
        ("description: mine\nfaults: {p_crash: 0.1}", "yes"),
        ("faults:\n\tplan: [{kind: kill", "yes"),
        ('{\n\t"Workers": 2\n}', "yes"),
        ("pole: {env: CartPole-v1, run: PPO, stop: {}}", "yes"),
        ("command: [python, train.py]", "if valid"),
        ("{}", "if valid"),
        ("name: load\nworkers: 4\nsteps: [a]", "no"),
        ("name: chaos\nfaults: [{latency: 1}]\nservices: {}", "no"),
        ("job: {run: make, env: {}}\n---\nworkers: 1", "no"),
        ("- workers: 2", "no"),
        ("{{ template }}: %", "no"),
        ("", "no"),
    ],
)
def test_a_file_is_told_by_its_keys(tmp_path, text, answer, encoding):
    (tmp_path / "file").write_text(text, encoding=encoding)
    assert is_ours(tmp_path / "file") == answer


def test_the_plugin_knows_every_key_of_a_scenario():
    assert set(Scenario.__struct_fields__) <= COMMON_KEYS | TELLING_KEYS

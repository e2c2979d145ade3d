"""How a script is started and stopped."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from harness.history import events as ev
from harness.history.probe_events import ProcessEnded
from tests.scripts.conftest import PRELUDE, events, printed

REMAKING = """
env = gym.make("CartPole-v1")
try:
    play(env)
except Exception:
    env = gym.make("CartPole-v1")
    play(env)
"""
FAULT = {"kind": "raise", "worker": 1, "n": 5}


def test_an_env_that_the_script_never_makes_is_inconclusive(script):
    result = script("play(gym.make('MountainCar-v0'))", FAULT, env="CartPole-v1")
    assert result.verdict == "inconclusive"
    assert "never made" in result.reason


def test_a_python_that_ignores_the_probes_is_inconclusive(run):
    result = run({"command": [sys.executable, "-I", "-c", "pass"], "faults": {"plan": [FAULT]}})
    assert result.verdict == "inconclusive"
    assert "the probes never attached" in result.reason


def test_without_a_twin_the_checks_that_need_one_say_so(script):
    result = script(REMAKING, FAULT, twin=False)
    assert result.verdict == "inconclusive"
    assert "it needs a twin with no faults" in result.reason


def test_a_twin_runs_only_where_a_check_needs_it(script):
    result = script("play(gym.make('CartPole-v1'))", FAULT, expect={"outcome": "fails_fast"})
    assert result.verdict == "pass"
    assert not (result.run_dir / "twins").exists()
    [ended] = events(result, ProcessEnded)
    assert [(error.kind, error.injected) for error in ended.errors] == [("EnvError", True)]


def test_the_seed_and_the_work_folder_reach_the_script(run):
    code = "import os, sys; print(*sys.argv[1:], os.environ['RL_HARNESS_SEED'], os.environ['RL_HARNESS_WORK'], sep='|')"
    result = run({"command": ["python", "-c", code, "--seed={seed}", "{work}", '{"a": 1}'], "seed": 7})
    work = str(result.run_dir / "work")
    assert printed(result).strip().split("|") == ["--seed=7", work, '{"a": 1}', "7", work]


def test_the_users_own_env_sitecustomize_and_harness_module_work(script, write, tmp_path, monkeypatch):
    write("site/sitecustomize.py", "import builtins; builtins.MINE = 'loaded'")
    write("project/harness.py", "OURS = False")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    body = """
import harness, sitecustomize
assert MINE == "loaded" and not harness.OURS and sitecustomize.builtins
gym.register("Mine-v3", "gymnasium.envs.classic_control:MountainCarEnv")
"""
    result = script(body + REMAKING.replace("CartPole-v1", "Mine-v3"), FAULT, env="Mine-v3")
    assert result.verdict == "pass", result.reason


@pytest.mark.skipif(sys.platform == "win32", reason="makes symlinks")
def test_a_python_without_the_harness_gets_the_faults(script, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "bare", symlinks=True)
    [site] = (tmp_path / "bare").glob("lib/*/site-packages")
    for name in ("gymnasium", "numpy", "cloudpickle", "typing_extensions", "farama_notifications"):
        for path in Path(sysconfig.get_path("purelib")).glob(f"{name}*"):
            (site / path.name).symlink_to(path)
    result = script(REMAKING, FAULT, python=tmp_path / "bare/bin/python")
    assert result.verdict == "pass", result.reason


@pytest.mark.parametrize("version", ["3.9", "3.13"])
def test_another_python_with_no_packages_gets_the_faults(run, write, version):
    found = filter(None, (shutil.which(f"python{version}", path=folder) for folder in os.get_exec_path()))
    # pyenv has a stand-in for each version that is not selected.
    python = next((each for each in found if not subprocess.run([each, "-V"], capture_output=True).returncode), None)
    if not python:
        pytest.skip(f"needs python{version} on PATH")
    body = """
class Corridor:
    def reset(self):
        self.place = 0
        return [0.0]

    def step(self, action):
        self.place += 1
        return [float(self.place)], 2.0, self.place == 10, {}

env = Corridor()
for _ in range(30):
    env.reset()
    try:
        while not env.step(0)[2]:
            pass
    except Exception:
        pass
"""
    command = [python, write("project/train.py", body)]
    result = run({"command": command, "env": "train:Corridor", "faults": {"plan": [FAULT]}})
    assert (result.verdict, result.eval_return) == ("pass", 20), result.reason


def test_a_script_beside_its_scenario_is_found_and_replayed(cli, write):
    write("sub/train.py", PRELUDE + "play(gym.make('CartPole-v1'))")
    write("sub/s.yaml", {"faults": {"p_crash": 0.5}})
    [line] = cli("run", "sub/s.yaml", "--json", "--", sys.executable, "train.py", status=1).lines
    assert "reproduced 2 of 2" in cli("replay", line["run_dir"], "--times", 2, status=1).stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.parametrize(("method", "verdict"), [("fork", "pass"), ("spawn", "fail")])
def test_spawn_shows_an_env_that_only_the_main_process_registers(script, method, verdict):
    body = """
    if __name__ == "__main__":
        gym.register("Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv")
        envs = gym.vector.AsyncVectorEnv([lambda: gym.make("Mine-v0")] * 2)
        envs.reset()
        envs.step([0, 0])
        envs.close()
    """
    result = script(body, start_method=method)
    assert result.verdict == verdict, result.reason
    assert verdict == "pass" or "Mine" in str(result.check("recovers"))


def test_a_long_message_does_not_hide_where_it_was_raised(script):
    result = script("play(gym.make('CartPole-v1'))\nraise ValueError('bad logits:' + '\\nnan' * 3000)")
    detail = result.check("recovers").evidence[-1]
    assert "train.py" in detail
    assert detail.endswith("ValueError: bad logits:")


def test_the_harnesss_own_rank_is_not_the_scripts(script, monkeypatch):
    monkeypatch.setenv("RANK", "3")
    assert [born.rank for born in events(script("play(gym.make('CartPole-v1'))"), ev.Born)] == [0]

import multiprocessing
import os
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from harness.history import events as ev
from harness.history.run_dir import read_history

PRELUDE = """
import gymnasium as gym

def play(env, steps=30):
    env.reset()
    for _ in range(steps):
        if any(env.step(0)[2:4]):
            env.reset()
"""
REMAKING = """
env = gym.make("CartPole-v1")
try:
    play(env)
except Exception:
    env = gym.make("CartPole-v1")
    play(env)
"""
FAULT = {"kind": "raise", "worker": 1, "n": 5}


@pytest.fixture
def script(run, write):
    def script(body, plan=(FAULT,), python=sys.executable, **keys):
        return run({"command": [python, write("train.py", PRELUDE + body)], "faults": {"plan": plan}, **keys})

    return script


def workers(result):
    return [born.worker for born in read_history(result.run_dir).of(ev.Born)]


def test_an_env_made_in_place_of_a_crashed_one_is_the_same_worker(script):
    result = script(REMAKING)
    assert (result.verdict, workers(result)) == ("pass", [1])


def test_exit_0_is_not_enough(script):
    gave_up = script("try: play(gym.make('CartPole-v1'))\nexcept Exception: pass")
    assert gave_up.reason == "recovers: worker 1 never stepped again"
    other_env = script("play(gym.make('MountainCar-v0'))")
    assert other_env.verdict == "inconclusive"
    assert "never made" in other_env.reason


def test_a_script_that_dies_fails_fast_only_if_it_says_why(script):
    expect = {"outcome": "fails_fast"}
    assert script("play(gym.make('CartPole-v1'))", expect=expect).verdict == "pass"
    assert script("play(gym.make('CartPole-v1'))").verdict == "fail"
    mute = script("try: play(gym.make('CartPole-v1'))\nexcept Exception: raise SystemExit(1)", expect=expect)
    assert "unclear error" in mute.reason


def test_an_env_takes_the_lowest_number_that_no_live_env_holds(script):
    body = """
a, b, c = (gym.make("CartPole-v1") for _ in range(3))
b.close()
gym.make("CartPole-v1").observation_space
d, e = gym.make(c.spec), gym.make("CartPole")
for env in (e, d, c, a):
    play(env)
"""
    assert workers(script(body, plan=[])) == [4, 2, 3, 1]


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_children_get_the_faults_and_free_their_numbers_by_dying(script, method):
    body = f"""
import multiprocessing

def work():
    play(gym.make("CartPole-v1"))

if __name__ == "__main__":
    held = gym.make("CartPole-v1")
    for _ in range(2):
        child = multiprocessing.get_context({method!r}).Process(target=work)
        child.start()
        child.join()
"""
    result = script(body, plan=[{"kind": "kill", "worker": 2, "n": 5}])
    assert (result.verdict, result.restorations) == ("pass", {2: 1})


def test_make_vec_gets_the_faults(script):
    body = "envs = gym.make_vec('CartPole-v1', 3); envs.reset(); envs.step(envs.action_space.sample())"
    result = script(body, plan=[{"kind": "stall", "worker": 3, "seconds": 0.01}])
    assert (result.verdict, workers(result)) == ("pass", [1, 2, 3])


def test_the_users_own_env_sitecustomize_and_harness_module_work(script, write, tmp_path, monkeypatch):
    write("site/sitecustomize.py", "import builtins; builtins.MINE = 'loaded'")
    write("harness.py", "OURS = False")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    body = """
import harness, sitecustomize
assert MINE == "loaded" and not harness.OURS and sitecustomize.builtins
gym.register("Mine-v3", "gymnasium.envs.classic_control:MountainCarEnv")
"""
    result = script(body + REMAKING.replace("CartPole-v1", "Mine-v3"), env="Mine-v3")
    assert result.verdict == "pass", result.reason


@pytest.mark.skipif(sys.platform == "win32", reason="makes symlinks")
def test_a_python_without_the_harness_gets_the_faults(script, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "bare", symlinks=True)
    [site] = (tmp_path / "bare").glob("lib/*/site-packages")
    for name in ("gymnasium", "numpy", "cloudpickle", "typing_extensions", "farama_notifications"):
        for path in Path(sysconfig.get_path("purelib")).glob(f"{name}*"):
            (site / path.name).symlink_to(path)
    result = script(REMAKING, python=tmp_path / "bare/bin/python")
    assert result.verdict == "pass", result.reason


def test_a_script_beside_its_scenario_is_found_and_replayed(cli, write):
    write("sub/train.py", PRELUDE + "play(gym.make('CartPole-v1'))")
    write("sub/s.yaml", {"faults": {"p_crash": 0.5}})
    [line] = cli("run", "sub/s.yaml", "--json", "--", sys.executable, "train.py", status=1).lines
    assert "reproduced 2 of 2" in cli("replay", line["run_dir"], "--times", 2, status=1).stdout

import subprocess
import sys

import pytest

from harness.scenario import seeding, starter
from harness.scenario.loading import load, load_one
from harness.trials import first_look
from tests.sweep.repositories import contents
from tests.targets.test_adapters import CLOSE_HANGS_AFTER_AN_ERROR

PAIR = """
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv
class Pair(ParallelEnv):
    possible_agents, metadata = ["a", "b"], {}
    observation_space = action_space = lambda self, agent: Discrete(2)
    def reset(self, seed=None, options=None):
        self.agents = ["a", "b"]
        return dict.fromkeys("ab", 0), {agent: {} for agent in "ab"}
    def step(self, actions):
        self.agents = []
        return (*(dict.fromkeys("ab", value) for value in (0, 1.0, True, False)), {agent: {} for agent in "ab"})
"""
PLAYS = """
import argparse, mine
parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int)
parser.parse_args()
env = mine.Pair()
for _ in range(40):
    env.reset()
    env.step({"a": 0, "b": 0})
open("result.txt", "w").close()
"""
ENDLESS = """
import sys
class Settings:
    seed: int = 0
class Env:
    def reset(self): return 0, {}
    def step(self, action): return 0, 1.0, True, False, {}
assert len(sys.argv) == 1
env = Env()
while True:
    try:
        env.reset()
        env.step(0)
    except Exception:
        env = Env()
"""


def test_a_scripts_scenarios_pass_and_nothing_is_overwritten(cli, write, tmp_path):
    write("mine.py", PAIR)
    write("my train.py", PLAYS)
    assert "mine:Pair with 2 agents: 40 steps, 40 episodes" in cli("init", "--", sys.executable, "my train.py").stdout
    first, learn = (job.scenario for job in load(tmp_path))
    assert (first.expect.outcome, learn.command[-2:], learn.num_agents) == ("fails_fast", ("--seed", "{seed}"), 2)
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert "4 passed" in done.stdout, done.stdout
    assert not (tmp_path / "result.txt").exists()
    before = contents(tmp_path)
    assert "exists already" in cli("init", status=2).stderr
    assert contents(tmp_path) == before


def test_an_endless_script_that_recovers_and_takes_no_seed_gets_scenarios_that_pass(run, write, tmp_path, monkeypatch):
    monkeypatch.setattr(first_look, "LOOK_SECONDS", 0.3)
    monkeypatch.setattr(first_look, "_LEARNING_SECONDS", 0.4)
    monkeypatch.chdir(write("train.py", ENDLESS).parent)
    script = first_look.look_at(load_one({"command": [sys.executable, "train.py"], "env": "train:Env"}))
    assert (script.recovers, script.passes_seed) == (True, False)
    files = starter.files_for_a_script(script, "train:Env")
    for name in (starter.SCENARIO_FILE, starter.LEARNING_FILE):
        assert run(write(name, files[name])).verdict == "pass"


def test_an_envs_scenario_has_its_agents(cli, run, write, tmp_path):
    write("mine.py", PAIR)
    cli("init", "--env", "mine:Pair")
    scenario = load_one(tmp_path / starter.SCENARIO_FILE).scenario
    assert (scenario.num_agents, scenario.expect.outcome) == (2, "recovers")


def test_a_stack_that_never_restarts_is_expected_to_fail_fast(cli, run, tmp_path):
    cli("init", "--target", "gymnasium")
    verdict = run(tmp_path / starter.SCENARIO_FILE).check("fails_fast").verdict
    assert verdict == ("fail" if CLOSE_HANGS_AFTER_AN_ERROR else "pass")


@pytest.mark.parametrize(
    ("text", "cause"), [("import sys; sys.exit('no data')", "no data"), ("", "name any other as `env: module:Class`")]
)
def test_a_script_that_does_no_work_is_explained(write, monkeypatch, text, cause):
    monkeypatch.chdir(write("train.py", text).parent)
    with pytest.raises(first_look.NothingSeen, match=cause):
        first_look.look_at(load_one({"command": [sys.executable, "train.py"]}))


def test_each_trial_is_written_where_the_script_gave_its_evidence(write):
    def trials(**seen):
        files = starter.files_for_a_script(starter.ScriptSeen(["python", 'a "b": #c.py'], **seen), None)
        jobs = [load_one(write(name, text)) for name, text in files.items() if name.endswith(".yaml")]
        assert {job.scenario.command for job in jobs} == {("python", 'a "b": #c.py')}
        return [job.scenario.trial for job in jobs]

    assert trials(steps=9, updates=1, checkpoint="a.pt") == ["faults", "preempt", "audit", "compare"]
    assert trials(steps=9, updates=1) == ["faults", "audit", "compare"]
    assert trials(fault_step=0, updates=1, checkpoint="a.pt") == ["preempt", "compare"]


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("--seed 1 --steps 1", "--seed {seed} --steps 1"),
        ("--env-seed=12 +train.seed=3 seed=4", "--env-seed={seed} +train.seed={seed} seed={seed}"),
        ("--seeds 3 --reseed=1 seed 2 --seed x", "--seeds 3 --reseed=1 seed 2 --seed x"),
    ],
)
def test_a_seed_in_the_command_becomes_the_placeholder(given, wanted):
    assert seeding.with_seed_replaced(given.split()) == wanted.split()


def test_the_seed_option_is_found_in_what_the_script_imports(write, tmp_path):
    write("src/agent/__init__.py", "")
    write("src/agent/__main__.py", "from agent import options")
    write("src/agent/options.py", "parser.add_argument('--random_seed')")
    write("other.py", "print 'seed'")
    assert seeding.declared_option(["python", "-m", "agent"], tmp_path) == "--random_seed"
    assert seeding.declared_option(["python", "other.py", "missing.py"], tmp_path) is None

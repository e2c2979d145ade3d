"""The text of a project's first scenarios and first test."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from harness.scenario.model import Budget, Expect

SCENARIO_FILE, TEST_FILE = "first.scenario.yaml", "test_faults.py"
LEARNING_FILE, PREEMPT_FILE, AUDIT_FILE = (f"{name}.scenario.yaml" for name in ("learn", "preempt", "audit"))
COMPARE_FILE = "compare.scenario.yaml"
FAULT_STEP = 20

_SLOWER_MACHINE = 10


class ScriptSeen(NamedTuple):
    """What a look at a script showed. The defaults are for one that could not be looked at."""

    command: Sequence[str]
    passes_seed: bool = False
    envs: tuple[str, ...] = ()
    agents: int = 1
    steps: int = 0
    episodes: int = 0
    updates: int = 0
    checkpoint: str | None = None
    fault_step: int = FAULT_STEP  # 0 if no env steps
    recovers: bool = False  # from an error in that step
    short_steps: int | None = None  # enough for a fault; none if it ends by then
    learning_steps: int | None = None  # none if it was seen to end
    seconds: float = 0.0  # that a run of the learning scenario takes here


_OUTCOME = """\
expect:
  outcome: {outcome}  # recovers: it trains on. fails_fast: it ends soon, with an error that names the cause
"""
_FIRST = """\
# What does the script do when an env raises an error? pytest collects this file.
{common}faults:
  plan:
    - {{kind: raise, at: step, n: {step}}}  # in that step of each env's first life
budget: {{{steps}seconds: 120}}
"""
_LEARNING = """\
# Does it learn as well as it did? Ask with: rl-harness sweep {file} --seeds 5 --against HEAD
{common}budget:
{steps}  seconds: {seconds}
expect:
  eval_episodes: {episodes}  # the final return is the mean of this many last episodes
  # min_return: 100  # fail any run that ends below this
"""
_PREEMPT = """\
# Killed and started again, does it go on from its last save? Add `resume_command` if that takes other arguments.
{common}trial: preempt
"""
_AUDIT = """\
# Is its learning arithmetic right? List under `expect.allow` any check that fails by your own choice.
{common}trial: audit
"""
_COMPARE = """\
# {question}
{common}trial: compare
{against}
"""
_STACK = """\
# pytest collects this file. `rl-harness schema` describes every key.
version: 1
target: {target}
env: {env}
{agents}workers: 2
faults:
  plan:
    - {{kind: raise, at: step, worker: 2, n: 20}}
budget: {{env_steps: 2000, seconds: 240}}
"""
_TEST = '''\
"""Variations on {file}. `run_scenario` comes with rl-harness, and fails the test unless the run passes."""

from pathlib import Path

import pytest

SCENARIO = Path(__file__).with_name("{file}")


@pytest.mark.parametrize("site", ["reset", "step"])
def test_a_short_stall_is_outlasted(run_scenario, site):
    plan = [{{"kind": "stall", "at": site, "n": 1, "seconds": 0.5}}]
    run_scenario(SCENARIO, faults={{"plan": plan}}, expect={{"outcome": "recovers"}})
'''


def files_for_a_stack(env: str, target: str, agents: int, recovers: bool) -> dict[str, str]:
    scenario = _STACK.format(env=_quoted(env), target=_quoted(target), agents=_agents(agents))
    return {SCENARIO_FILE: scenario + _outcome(recovers), TEST_FILE: _TEST.format(file=SCENARIO_FILE)}


def files_for_a_script(
    script: ScriptSeen,
    env: str | None,
    reach: Sequence[str] = (),
    is_committed: bool = False,
    reward: str | None = None,
) -> dict[str, str]:
    """Only those whose question the script gave evidence for."""
    named = f"env: {_quoted(env)}\n" if env else ""
    named += f"reward: {_quoted(reward)}\n" if reward else ""
    common = f"version: 1\ncommand: {_quoted(list(script.command))}\n{named}{_agents(script.agents)}"
    common += f"reach: {_quoted(list(reach))}\n" if reach else ""
    files = {}
    if script.fault_step:
        steps = f"env_steps: {script.short_steps}, " if script.short_steps else ""
        first = _FIRST.format(common=common, step=script.fault_step, steps=steps)
        files[SCENARIO_FILE] = first + _outcome(script.recovers)
        files[TEST_FILE] = _TEST.format(file=SCENARIO_FILE)
    if script.episodes:
        files[LEARNING_FILE] = _learning(script, common)
    if script.updates and script.checkpoint:
        files[PREEMPT_FILE] = _PREEMPT.format(common=common)
    if script.updates and script.steps:
        files[AUDIT_FILE] = _AUDIT.format(common=common)
    if script.updates:
        files[COMPARE_FILE] = _compare(common, is_committed)
    return files


def _compare(common: str, is_committed: bool) -> str:
    if is_committed:
        question, against = "Do my edits alter what it computes?", "against: HEAD  # on a pull request: origin/main"
    else:
        question, against = (
            "Does its seed make a run repeat?",
            "# against: HEAD  # once it is committed: do my edits alter it?",
        )
    return _COMPARE.format(question=question, common=common, against=against)


def _learning(script: ScriptSeen, common: str) -> str:
    steps = f"  env_steps: {script.learning_steps}  # about a minute's worth; it must have learnt something by then\n"
    minutes = math.ceil(_SLOWER_MACHINE * script.seconds / 60)
    episodes = script.episodes * (script.learning_steps or script.steps) // script.steps
    return _LEARNING.format(
        file=LEARNING_FILE,
        common=common,
        steps=steps if script.learning_steps else "",
        seconds=max(60 * minutes, round(Budget().seconds)),
        episodes=max(1, min(Expect().eval_episodes, episodes // 4)),
    )


def _outcome(recovers: bool) -> str:
    return _OUTCOME.format(outcome="recovers" if recovers else "fails_fast")


def _agents(count: int) -> str:
    return f"num_agents: {count}\n" if count > 1 else ""


def _quoted(value: object) -> str:
    """JSON is YAML, so the user's words stay text whatever they hold."""
    return json.dumps(value, ensure_ascii=False)

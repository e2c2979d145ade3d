"""The text of a first scenario and a first test."""

import json
from collections.abc import Sequence

SCENARIO_FILE, TEST_FILE = "first.scenario.yaml", "test_faults.py"

_SCRIPT = """\
# pytest collects this file. The script is not changed: each env of this id that it makes gets the faults.
version: 1
command: {command}
env: {env}
faults:
  plan:
    - {{kind: raise, at: step, n: 20}}  # the 20th step of each env's first process
budget: {{seconds: 120}}
expect:
  outcome: {outcome}  # recovers: it trains on. fails_fast: it ends soon, with an error that names the cause
"""
_STACK = """\
# pytest collects this file. `rl-harness schema` describes every key.
version: 1
target: {target}
env: {env}
workers: 2
faults:
  plan:
    - {{kind: raise, at: step, worker: 2, n: 20}}
budget: {{env_steps: 2000, seconds: 240}}
expect:
  outcome: {outcome}  # recovers: it trains on. fails_fast: it ends soon, with an error that names the cause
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


def starter_files(env: str, target: str, command: Sequence[str] | None, outcome: str) -> dict[str, str]:
    # JSON is YAML, so the user's words stay text whatever they hold.
    words = {"env": env, "target": target, "command": list(command or ())}
    quoted = {key: json.dumps(value, ensure_ascii=False) for key, value in words.items()}
    scenario = (_SCRIPT if command else _STACK).format(outcome=outcome, **quoted)
    return {SCENARIO_FILE: scenario, TEST_FILE: _TEST.format(file=SCENARIO_FILE)}

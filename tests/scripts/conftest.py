import sys
from textwrap import dedent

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


@pytest.fixture(autouse=True)
def _in_the_scripts_folder(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def script(run, write):
    """Runs a few lines as a script. They may use `gym` and `play`."""

    def script(body, *plan, python=sys.executable, **keys):
        file = write("project/train.py", PRELUDE + dedent(body))
        return run({"command": [python, file], "faults": {"plan": plan}, **keys})

    return script


def events(result, kind):
    return list(read_history(result.run_dir).of(kind))


def workers(result):
    return [born.worker for born in events(result, ev.Born)]


def printed(result):
    return (result.run_dir / "output.txt").read_text(encoding="utf-8")

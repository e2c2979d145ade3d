import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def batch(run, monkeypatch):
    """Runs a script of this folder, given with its arguments in one string."""
    monkeypatch.chdir(HERE)

    def batch(words, *plan, **keys):
        return run({"command": [sys.executable, *words.split()], "faults": {"plan": plan}, **keys})

    return batch

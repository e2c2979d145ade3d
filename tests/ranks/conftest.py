import pytest

from tests.audit.cases import SCRIPTS, TORCHRUN


@pytest.fixture
def job(run, monkeypatch):
    """Runs a policy gradient on two ranks, over gloo."""
    monkeypatch.chdir(SCRIPTS)

    def job(arguments, *plan, launcher=TORCHRUN, **keys):
        return run({"command": ["python", *launcher, "ranks.py", *arguments.split()], "faults": {"plan": plan}, **keys})

    return job

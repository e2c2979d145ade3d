import pytest

from harness.system import kernel
from tests.guard.users import Tracker, homes


@pytest.fixture
def project(tmp_path, monkeypatch):
    """It lies in a home folder of its own."""
    folder = tmp_path / "user" / "project"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    for name, value in homes(folder.parent).items():
        monkeypatch.setenv(name, value)
    return folder


@pytest.fixture(params=["kernel", "python"])
def any_system(request, monkeypatch):
    """Once with all that Linux offers, and once as on a system that offers nothing."""
    if request.param == "python":
        monkeypatch.setattr(kernel, "abilities", kernel.Abilities)
    elif not kernel.abilities().hold_links:
        pytest.skip("needs Landlock and a seccomp listener")
    return request.param


@pytest.fixture
def tracker(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Tracker() as server:
        yield server
        server.shutdown()

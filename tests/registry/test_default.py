import json
import multiprocessing
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from harness.registry import FolderStore, Registry, RegistryError, default_registry

pytestmark = pytest.mark.registry
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX owners or fork")


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    """The temporary folder of this process, outside any run."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.delenv("RL_HARNESS_RUN", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    return folder


def python(*arguments):
    run = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=200)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_workers_find_what_the_driver_registers_before_or_after_they_start(method):
    found = json.loads(python(Path(__file__).with_name("family_driver.py"), method))
    assert not Path(found.pop("folder")).exists()
    assert found == {who: ["in main", 3, method] for who in ("early worker", "late worker", "driver")}


def test_an_unrelated_process_has_its_own_registry(temporary, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(temporary))
    harness.register_policy("mine", dict)
    assert python("-c", "import harness.registry as r; print(r.default_registry().store.keys())") == "[]"
    assert default_registry().policy("mine") is dict


def test_any_process_of_a_run_shares_the_runs_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RL_HARNESS_RUN", str(tmp_path))
    python("-c", "import harness; harness.register_policy('mine', lambda: 'from a child')")
    assert default_registry().policy("mine")() == "from a child"
    assert Registry(FolderStore(tmp_path / "registry")).policy("mine")() == "from a child"


def test_a_lookup_leaves_no_folder(temporary):
    assert default_registry().policy("builtins:dict") is dict
    assert list(temporary.iterdir()) == []


@posix_only
def test_a_plain_fork_that_exits_leaves_the_entries():
    script = (
        "import os, sys, harness.registry as r; r.register_policy('mine', dict);"
        "os.wait() if os.fork() else sys.exit(); print(r.default_registry().store.keys())"
    )
    assert python("-c", script) == "['policy/mine']"


@posix_only
def test_the_folder_is_private_and_another_users_is_refused(monkeypatch):
    harness.register_policy("mine", dict)
    owner = default_registry().store.path.stat()
    assert stat.S_IMODE(owner.st_mode) == 0o700
    monkeypatch.setattr(os, "geteuid", lambda: owner.st_uid + 1)
    with pytest.raises(RegistryError, match="belongs to another user"):
        default_registry().policy("mine")
    with pytest.raises(RegistryError, match="belongs to another user"):
        harness.register_policy("other", dict)

"""No run changes a file that was there before, whichever program tries."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from harness.runner.scratch import mirror
from harness.system import kernel
from tests.guard.users import STEPS, contents, needs_kernel, posix_only, put, run, shared_temp
from tests.waiting import wait_until

LARGE = "precious" * 500


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    monkeypatch.setattr(mirror, "LARGEST_COPY", len(LARGE) - 1)


def assert_stopped_at(result, path):
    assert result.verdict == "inconclusive"
    assert not any(check.verdict == "fail" for check in result.checks)
    assert str(path) in result.reason
    assert "{work}" in result.reason


@pytest.mark.usefixtures("any_system")
@pytest.mark.parametrize(
    "change",
    [
        "open(old, 'w')",
        "open(old.with_name('new.pt'), 'x')",
        "os.open(old, os.O_RDWR)",
        "os.remove(old)",
        "os.truncate(old, 0)",
        "os.chmod(old, 0o400)",
        "os.rename(old, 'mine.pt')",
        "Path('mine.pt').touch(); os.replace('mine.pt', old)",
        "os.link(old, 'mine.pt')",
        "shutil.rmtree(old.parent)",
        "os.makedirs(old.parent / 'a' / 'b')",
        "import sqlite3; sqlite3.connect(old.with_name('study.db')).execute('create table t (x)')",
        "import subprocess, sys; subprocess.run([sys.executable, '-c', f'open({str(old)!r}, \"w\")'])",
        pytest.param("os.symlink(old, 'mine.pt'); open('mine.pt', 'w')", marks=posix_only),
    ],
)
def test_python_is_stopped_before_it_changes_a_file_elsewhere(project, change):
    put(project, {"kept/last.pt": "precious"})
    result, _ = run(project, f"old = Path({str(project / 'kept/last.pt')!r})\n{change}")
    assert_stopped_at(result, project / "kept")
    assert ("<string>:1" if "subprocess" in change else "train.py:4") in result.reason


@needs_kernel
@pytest.mark.parametrize(
    "line",
    [
        "cp train.py $OLD",
        "rm $OLD",
        "rm -r $(dirname $OLD)",
        "echo lost | tee $OLD",
        "echo lost > $OLD",
        "cd $(dirname $OLD) && mv last.pt older.pt",
        "ln $OLD mine.pt",
        "chmod 0 $OLD",
        "touch $OLD",
        "{python} -I -c \"import ctypes; ctypes.CDLL(None).fopen(b'$OLD', b'w')\"",
    ],
)
def test_another_program_is_stopped_too_and_is_not_blamed(project, monkeypatch, line):
    put(project, {"kept/last.pt": "precious"})
    monkeypatch.setenv("OLD", str(project / "kept/last.pt"))
    result, _ = run(project, "", command=["sh", "-c", line.format(python=sys.executable)])
    assert_stopped_at(result, project / "kept")


@needs_kernel
def test_landlock_holds_where_the_keeper_cannot_listen(project, monkeypatch):
    monkeypatch.setattr(kernel, "abilities", lambda: kernel.Abilities(landlock=True))
    put(project, {"last.pt": "precious"})
    result, _ = run(project, "", command=["sh", "-c", f"rm {project / 'last.pt'}"])
    assert_stopped_at(result, project / "last.pt")


@posix_only
@pytest.mark.usefixtures("any_system")
@pytest.mark.parametrize("line", ["cp train.py best.pt", "echo 1 | tee best.pt", "rm -f saves/*", "rm -r saves/"])
def test_another_program_may_change_its_own_copy_of_a_large_file(project, line):
    put(project, {"best.pt": LARGE, "../disk/last.pt": LARGE})
    (project / "saves").symlink_to(project.parent / "disk")
    code = f"import subprocess; subprocess.run({line!r}, shell=True, check=True); print('done')"
    assert run(project, code)[1].endswith("done")


def test_with_no_kernel_the_scratch_folder_holds_no_link(project, monkeypatch):
    monkeypatch.setattr(kernel, "abilities", kernel.Abilities)
    put(project, {"best.pt": LARGE, ".venv/pyvenv.cfg": "", "../data/rows.txt": "1"})
    code = """
        names = ["best.pt", ".venv", "../data"]
        print([os.path.realpath(name) == os.path.abspath(name) for name in names], os.stat("best.pt").st_nlink)
    """
    assert run(project, code)[1] == "[True, True, True] 1"


@needs_kernel
def test_what_any_program_needs_is_allowed(project):
    code = """
        import multiprocessing, subprocess, tempfile
        if __name__ == "__main__":
            with multiprocessing.get_context("forkserver").Manager() as manager:
                manager.list().append(1)
            multiprocessing.get_context("spawn").Lock()
            tempfile.TemporaryFile().close()
            open(f"/proc/self/fd/{os.memfd_create('nameless')}", "w").close()
            line = "mkdir -p /usr a/b && mktemp >a/b/c && mv a/b/c a && rm -f /no/file && echo ok | tee /dev/stderr"
            subprocess.run(line, shell=True, check=True, capture_output=True)
            print("done")
    """
    assert run(project, code)[1] == "done"


@needs_kernel
def test_it_cannot_end_a_process_that_it_did_not_start(project):
    from harness.system.kernel import landlock

    if landlock._version() < 6:
        pytest.skip("needs Linux 6.12")
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        run(project, f"os.system('kill {bystander.pid}')")
        bystander.communicate(b"\n", timeout=60)
    assert bystander.returncode == 0


@pytest.mark.usefixtures("any_system")
def test_its_temporary_folder_is_its_own_and_goes_afterwards(project, monkeypatch):
    put(project.parent, {"temp/torch_ckpts/last.pt": "precious"})
    monkeypatch.setenv("TMPDIR", str(project.parent / "temp"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    code = """
        import tempfile
        folder = Path(tempfile.gettempdir(), "torch_ckpts")
        folder.mkdir()
        (folder / "last.pt").write_text("new")
        print(folder)
    """
    folder = Path(run(project, code)[1])
    assert folder.name == "torch_ckpts"
    assert not folder.parent.exists()


@pytest.fixture
def in_shared_temp():
    """A name that is free, in the folder that a script may spell out."""
    path = Path(shared_temp(), f"torch_{os.urandom(6).hex()}").resolve()
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.mark.usefixtures("any_system")
def test_what_was_in_the_shared_temporary_folder_stays(project, in_shared_temp):
    put(in_shared_temp, {"last.pt": "precious"})
    result, _ = run(project, f"Path({str(in_shared_temp)!r}, 'last.pt').write_text('lost')")
    assert_stopped_at(result, in_shared_temp / "last.pt")
    assert (in_shared_temp / "last.pt").read_text() == "precious"


@pytest.mark.usefixtures("any_system")
def test_only_its_own_files_go_from_a_shared_folder_that_it_made(project, in_shared_temp):
    def another_job():
        wait_until((in_shared_temp / "saved/mine.pt").exists)
        put(in_shared_temp, {"theirs.pt": "precious"})

    code = f"""
        import time
        folder = Path({str(in_shared_temp)!r})
        (folder / "saving").mkdir(parents=True)
        (folder / "saving/mine.pt").write_text("1")
        (folder / "saving").rename(folder / "saved")
        (folder / "saved/mine.pt").write_text("2")
        while not (folder / "theirs.pt").exists():
            time.sleep(0.01)
        print("done")
    """
    (job := threading.Thread(target=another_job)).start()
    assert run(project, code)[1] == "done"
    job.join()
    assert [path.name for path in in_shared_temp.iterdir()] == ["theirs.pt"]


def test_runs_that_write_one_shared_path_take_turns(project, in_shared_temp):
    code = f"import os, time; os.mkdir({str(in_shared_temp)!r}); time.sleep(0.5); print('alone')"
    scenario = {"command": [sys.executable, "-c", code], "twin": False}
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda _: harness.run(scenario, out=project.parents[1] / "out"), range(2)))
    assert [(result.run_dir / "output.txt").read_text().strip() for result in results] == ["alone", "alone"]


USES_THE_CACHE = """
    folder = Path.home() / ".cache/agent"
    (folder / "model.lock").write_text("")
    print((folder / "pretrained.pt").read_text()[:8], (folder / "last.pt").exists())
    (folder / "last.pt").write_text("new")
"""


@pytest.mark.usefixtures("any_system")
def test_a_cache_stays_readable_and_passes_no_checkpoint_on(project):
    put(project.parent / ".cache/agent", {"pretrained.pt": LARGE, "model.lock": ""})
    assert [run(project, USES_THE_CACHE)[1] for _ in range(2)] == ["precious False"] * 2


def test_an_old_checkpoint_in_a_cache_is_not_changed(project, any_system):
    put(project.parent / ".cache/agent", {"pretrained.pt": LARGE, "last.pt": "precious"})
    result, output = run(project, USES_THE_CACHE)
    if any_system == "kernel":
        assert output == "precious False"
    else:
        assert_stopped_at(result, project.parent / ".cache/agent/last.pt")


@pytest.mark.usefixtures("any_system")
@pytest.mark.parametrize("is_set", [True, False])
def test_a_compile_cache_lasts_from_run_to_run(project, tmp_path, monkeypatch, is_set):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "kernels") if is_set else "")
    code = """
        kernel = Path(os.environ["TRITON_CACHE_DIR"], "add.cubin")
        print(kernel.exists())
        kernel.parent.mkdir(exist_ok=True)
        kernel.touch()
    """
    assert [run(project, code)[1] for _ in range(2)] == ["False", "True"]
    assert (tmp_path / "kernels/add.cubin").exists() == is_set


@pytest.mark.usefixtures("any_system")
def test_a_compile_cache_is_no_way_to_a_checkpoint(project, monkeypatch):
    put(project.parent, {"kernels/last.pt": "precious", "notes.txt": "precious"})
    monkeypatch.setenv("TRITON_CACHE_DIR", str(project.parent / "kernels"))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(project.parent))
    for path in (project.parent / "kernels/last.pt", project.parent / "notes.txt"):
        assert_stopped_at(run(project, f"open({str(path)!r}, 'w')")[0], path)


@pytest.mark.nightly
@pytest.mark.needs_torch
@posix_only
def test_a_second_run_compiles_nothing(project):
    code = """
        import tempfile, torch
        torch.compile(lambda x: x.sin() * 2)(torch.ones(3))
        from torch._dynamo.utils import counters
        print(counters["inductor"]["fxgraph_cache_hit"], list(Path(tempfile.gettempdir()).rglob("*.?ch")))
    """
    run(project, code)
    assert run(project, code)[1].splitlines()[-1] == "1 []"


def test_an_installed_package_with_no_bytecode_is_compiled_once(project, monkeypatch):
    put(project.parent, {"site-packages/slow.py": ""})
    monkeypatch.setenv("PYTHONPATH", str(project.parent / "site-packages"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    assert Path(run(project, "import slow; print(slow.__cached__)")[1]).is_file()


@pytest.mark.needs_torch
def test_a_warm_twin_cannot_save_over_a_checkpoint(project, monkeypatch):
    monkeypatch.setattr(kernel, "abilities", kernel.Abilities)  # so only the patch on `torch.save` stands in the way
    put(project, {"last.pt": LARGE, "train.py": f"import torch\ntorch.save({{}}, {str(project / 'last.pt')!r}){STEPS}"})
    before = contents(project.parent)
    result = harness.run({"trial": "audit", "command": [sys.executable, "train.py"]}, out=project.parents[1] / "out")
    assert_stopped_at(result, project / "last.pt")
    assert contents(project.parent) == before

"""A script in a scratch folder finds its inputs, starts with no old output, and changes nothing of the user's."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import harness
from harness.history.file_events import FileRead, FileWritten, inherited_files
from harness.history.run_dir import read_history
from harness.runner.scratch import mirror
from tests.guard.users import STEPS, posix_only, put, run

pytestmark = pytest.mark.usefixtures("any_system")


def test_it_finds_its_inputs_and_only_its_output_is_left(project, monkeypatch):
    monkeypatch.setattr(mirror, "LARGEST_COPY", 1000)
    put(project, {"lib/net.py": "SIZE = 3", "config.yaml": "a", "big.bin": "b" * 2000, "../data/rows.txt": "c"})
    code = """
        from lib import net
        print(net.SIZE, open("config.yaml").read(), len(open("big.bin").read()), open("../data/rows.txt").read())
        os.makedirs("runs/first")
        Path("runs/first/model.pt").write_text("new")
    """
    result, output = run(project, code)
    assert output == "3 a 2000 c"
    left = [path for path in (result.run_dir / "scratch").rglob("*") if path.is_symlink() or not path.is_dir()]
    assert [path.parts[-3:] for path in left] == [("runs", "first", "model.pt")]


@pytest.mark.parametrize("folder", ["runs", "../results", "out/deep/er"])
def test_a_folder_that_it_writes_starts_empty_but_for_modules_and_settings(project, folder):
    old = {"old/model.pt": "", "last.pt": "", "latest.json": "", "helper.py": "", "config.yaml": "", "start.pt": ""}
    put(project / folder, old)
    code = f"""
        print(sorted(os.listdir("{folder}")))
        Path("{folder}/new.pt").write_text("new")
    """
    _, output = run(project, code, f"--init={folder}/start.pt")
    assert output == "['config.yaml', 'helper.py', 'start.pt']"


def test_among_its_code_only_files_named_like_its_output_are_left_out(project):
    put(project, {"ckpt_900.pt": "", "pretrained.pt": "", "prices.csv": ""})
    _, output = run(project, "print(sorted(os.listdir())); Path('ckpt_100.pt').touch()")
    assert output == "['pretrained.pt', 'prices.csv', 'train.py']"


def test_it_may_count_on_an_output_folder_being_there(project):
    put(project, {"runs/a/log.txt": "old"})
    _, output = run(project, "open('runs/a/log.txt', 'a').write('new'); print(open('runs/a/log.txt').read())")
    assert output == "new"


def test_a_job_that_was_finished_yesterday_starts_afresh(project):
    put(project, {"last.pt": "done"})
    _, output = run(project, "print(Path('last.pt').read_text() if os.path.exists('last.pt') else 'fresh')")
    assert output == "fresh"


def test_input_that_lies_beside_its_output_comes_back(project):
    put(project, {"data/prices.csv": "1", "data/cache.txt": "old"})
    code = "found = sorted(os.listdir('data')); open('data/prices.csv'); open('data/cache.txt', 'w'); print(found)"
    assert run(project, code)[1] == "['prices.csv']"


def test_input_that_it_misses_only_after_it_has_trained_comes_back(project):
    put(project, {"data/prices.csv": "1"})
    code = """
        import gymnasium
        open("data/log.txt", "w")
        env = gymnasium.make("CartPole-v1")
        env.reset()
        env.step(0)
        print(open("data/prices.csv").read())
    """
    assert run(project, code)[1] == "1"


def test_input_that_it_could_do_without_comes_back_but_its_checkpoint_does_not(project):
    put(project, {"out/demos.npy": "", "out/last.pt": ""})
    code = STEPS + "print(os.path.exists('out/demos.npy'), os.path.exists('out/last.pt')); open('out/last.pt', 'w')"
    assert run(project, code)[1] == "True False"


def test_input_that_it_opens_for_writing_comes_back_as_a_copy(project):
    with closing(sqlite3.connect(project / "levels.db")) as database:
        database.executescript("create table levels (name); insert into levels values ('maze')")
    code = """
        import sqlite3
        database = sqlite3.connect("levels.db")
        print(*database.execute("select name from levels").fetchone())
        database.executescript("delete from levels")
    """
    assert run(project, code)[1] == "maze"


@posix_only
def test_another_program_finds_large_inputs(project, monkeypatch):
    monkeypatch.setattr(mirror, "LARGEST_COPY", 1000)
    put(project, {"big.bin": "needle" * 1000, "../assets/robot.xml": "arm"})
    code = """
        import subprocess
        subprocess.run("grep -q needle big.bin && cat ../assets/robot.xml", shell=True, check=True)
    """
    assert run(project, code)[1] == "arm"


def test_a_package_on_the_import_path_writes_beside_its_copy(project, monkeypatch):
    put(project, {"src/agent.py": "open(__file__ + '.pt', 'w'); print('saved')"})
    monkeypatch.setenv("PYTHONPATH", str(project / "src"))
    assert run(project, "import agent")[1] == "saved"


def test_a_script_named_by_its_full_path_writes_beside_its_copy(project):
    code = "(Path(__file__).parent / 'model.pt').touch(); print('saved')"
    assert run(project, code, script=str(project / "train.py"))[1] == "saved"


@posix_only
def test_an_output_folder_that_is_a_link_to_another_disk_starts_empty(project):
    put(project.parent, {"disk/runs/last.pt": "old"})
    (project / "runs").symlink_to(project.parent / "disk/runs")
    code = "print(os.listdir('runs')); (Path('runs').resolve() / 'last.pt').write_text('new')"
    assert run(project, code)[1] == "[]"


def test_past_the_budget_files_are_still_found_and_still_safe(project, monkeypatch):
    monkeypatch.setattr(mirror, "MOST_FILES", 5)
    put(project, {f"{folder}/{n}.txt": "old" for n in range(10) for folder in ("many", "more")})
    assert run(project, "print(len(os.listdir('many'))); open('more/3.txt', 'w')")[1] == "10"


def test_no_bytecode_is_written_beside_modules_imported_from_the_project(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    put(project, {"net.py": "print('imported')"})
    assert run(project, f"import sys; sys.path.insert(0, {str(project)!r}); import net")[1] == "imported"


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git")
def test_git_knows_the_commit_and_cannot_change_the_repository(project):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org"]
    for arguments in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", "the first"]):
        subprocess.run([*git, *arguments], check=True)
    assert run(project, "os.system('git tag mine && git log --format=%s')")[1] == "the first"


def test_in_the_users_own_folder_old_output_that_it_read_is_journalled(project):
    put(project, {"runs/ckpt_9.pt": "", "runs/config.yaml": "", "data/prices.csv": ""})
    for path in project.rglob("*"):
        os.utime(path, (1e9, 1e9))
    code = "[open(name) for name in ('runs/ckpt_9.pt', 'runs/config.yaml', 'data/prices.csv')]; open('runs/log', 'w')"
    result, _ = run(project, code, scratch=False)
    history = read_history(result.run_dir)
    assert Path("runs/log").exists()
    assert inherited_files(history.of(FileRead), history.of(FileWritten)) == ["runs/ckpt_9.pt"]


RESUMING = """
import os, sys, gymnasium
from pathlib import Path
saved = Path(sys.argv[1], "step.txt")
saved.parent.mkdir(exist_ok=True)
saved.with_name("started").touch()
env = gymnasium.make("CartPole-v1")
env.reset()
for step in range(int(saved.read_text()) if saved.exists() else 0, 300):
    try:
        if any(env.step(0)[2:4]):
            env.reset()
    except Exception:
        env.reset()
    saved.write_text(str(step + 1))
"""


def recovers(project, folder):
    (project / "train.py").write_text(RESUMING)
    scenario = {"command": [sys.executable, "train.py", folder], "faults": {"plan": [{"kind": "raise", "n": 5}]}}
    result = harness.run(scenario | {"scratch": False}, out=project.parents[1] / "out")
    return result.check("recovers")


def test_a_twin_starts_without_what_the_main_run_wrote(project):
    finding = recovers(project, "ckpt")
    assert finding.verdict == "pass"
    assert "a twin with no faults did 300 steps" in finding.reason


def test_a_run_that_resumed_from_old_output_is_not_accused_of_less_work(project):
    put(project, {"ckpt/step.txt": "200"})
    os.utime("ckpt/step.txt", (1e9, 1e9))
    finding = recovers(project, "ckpt")
    assert finding.verdict == "inconclusive"
    assert "ckpt/step.txt" in finding.reason


def test_a_twin_that_was_stopped_at_a_write_is_no_measure(project):
    finding = recovers(project, str(project / "ckpt"))
    assert finding.verdict == "inconclusive"
    assert "{work}" in finding.reason

import os
import sys
from pathlib import Path

import pytest

from harness.runner.checkout import check_out
from harness.scenario.loading import load, load_one
from harness.scenario.model import ScenarioError
from tests.sweep.repositories import commit_all, contents, git


@pytest.fixture
def project(write, tmp_path, monkeypatch):
    write("my project/train.py", "old")
    write("my project/.gitattributes", "train.py export-ignore")
    write("my project/kept.scenario.yaml", {"command": ["python", "train.py", "--old-flag"]})
    monkeypatch.chdir(tmp_path / "my project")
    commit_all(Path.cwd())
    return Path.cwd()


def test_the_commit_is_written_whole_and_the_repository_is_untouched(project, write, tmp_path, monkeypatch):
    commit_all(write("library/envs.py", "old envs").parent)
    git(project, "submodule", "add", tmp_path / "library")
    commit = commit_all(project)
    write("my project/train.py", "staged")
    git(project, "add", "train.py")
    write("my project/library/envs.py", "new envs")
    before = contents(project)
    with monkeypatch.context() as hook:  # as Git calls a hook
        hook.setenv("GIT_DIR", str(project / ".git"))
        hook.setenv("GIT_INDEX_FILE", str(project / ".git/index"))
        with check_out("HEAD") as checkout:
            hook.undo()
            assert (checkout.folder / "train.py").read_text() == "old"
            assert (checkout.folder / "library/envs.py").read_text() == "old envs"
            assert git(checkout.folder, "rev-parse", "HEAD") == checkout.commit == commit
    assert contents(project) == before
    assert not checkout.folder.exists()


def test_a_shallow_clone_serves_for_the_commits_that_it_has(project, write, tmp_path, monkeypatch):
    write("my project/train.py", "new")
    commit_all(project)
    git(tmp_path, "clone", "--depth=1", project.as_uri(), "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    with check_out("HEAD") as checkout:
        assert (checkout.folder / "train.py").read_text() == "new"
    with pytest.raises(ScenarioError, match="must fetch it first"), check_out("HEAD~1"):
        pass


def test_a_job_gets_the_commits_scenario_and_files(project, write):
    write("my project/kept.scenario.yaml", {"command": ["python", "train.py", "--new-flag"]})
    command = [".venv/bin/python", str(project / "train.py"), f"--also={project / 'train.py'}", "--lr=1"]
    write("my project/added.scenario.yaml", {"command": command})
    with check_out("HEAD") as checkout:
        kept, added = checkout.jobs_like([load_one(f"{name}.scenario.yaml") for name in ("kept", "added")], load)
    script = checkout.folder / "train.py"
    assert kept.scenario.command == ("python", "train.py", "--old-flag")
    assert added.scenario.command == (str(project / ".venv/bin/python"), str(script), f"--also={script}", "--lr=1")
    assert kept.cwd == kept.import_path[0] == str(checkout.folder)
    assert str(project) not in kept.import_path


def test_an_output_that_the_command_names_by_its_full_path_goes_to_the_checkout(project):
    with check_out("HEAD") as checkout:
        [job] = checkout.jobs_like([load_one({"command": ["python", "train.py", f"--out={project / 'new'}"]})], load)
    assert job.scenario.command[-1] == f"--out={checkout.folder / 'new'}"


@pytest.mark.skipif(sys.platform == "win32", reason="a link takes a privilege")
def test_no_path_in_an_unguarded_checkout_leads_to_the_users_files(project, write, tmp_path):
    write("disk/last.pt", "real")
    os.truncate(write("my project/large/last.pt", "real"), 2**28)
    write("my project/.gitignore", "large\nignored*\nonce_a_link")
    links = {"absolute": tmp_path / "disk", "relative": "../disk", "own.py": project / "train.py", "chain": "absolute"}
    links |= {"ignored": tmp_path / "disk", "ignored.py": "train.py", "once_a_link": tmp_path / "disk"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    git(project, "add", "--force", "once_a_link")
    commit_all(project)
    (project / "once_a_link").unlink()
    git(project, "rm", "--cached", "once_a_link")
    write("my project/once_a_link/today.pt", "ignored, where the commit has a link")
    write("my project/train.py", "new")
    (project / "ignored and empty").mkdir()

    with check_out("HEAD") as checkout:
        checkout.jobs_like([load_one({"command": ["python", "train.py"], "scratch": False})], load)
        folder, temporary = checkout.folder, checkout.folder.parent
        assert [path for path in temporary.rglob("*") if not path.resolve().is_relative_to(folder)] == []
        assert {(folder / name / "last.pt").read_text() for name in links if "." not in name} == {"real"}
        assert (folder / "own.py").read_text() == (folder / "ignored.py").read_text() == "old"
        assert (folder / "ignored and empty").is_dir()
    assert os.listdir(tmp_path / "disk") == ["last.pt"]


@pytest.mark.skipif(sys.platform == "win32", reason="a link takes a privilege")
def test_the_commits_scenario_cannot_lift_the_guard_and_linked_data_outlives_the_checkout(project, write):
    write("my project/.gitignore", "large")
    write("my project/kept.scenario.yaml", {"command": ["python", "train.py"], "scratch": False, "reach": "all"})
    commit_all(project)
    write("my project/kept.scenario.yaml", {"command": ["python", "train.py"], "scratch": True})
    os.truncate(data := write("my project/large/demos.bin", ""), 2**28)
    with check_out("HEAD") as checkout:
        [job] = checkout.jobs_like(load("kept.scenario.yaml"), load)
        assert (job.scenario.scratch, job.scenario.reach) == (True, ())
        assert (checkout.folder / "large/demos.bin").samefile(data)
    assert data.stat().st_size == 2**28


@pytest.mark.parametrize("ref", ["nowhere", "--all", "", "HEAD:train.py"])
def test_what_is_no_commit_is_refused(project, ref):
    with pytest.raises(ScenarioError, match="has no commit"), check_out(ref):
        pass

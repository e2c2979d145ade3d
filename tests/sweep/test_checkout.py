from pathlib import Path

import pytest

from harness.scenario.loading import load, load_one
from harness.scenario.model import ScenarioError
from harness.sweep.checkout import check_out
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
        kept, added = (checkout.job_like(load_one(f"{name}.scenario.yaml"), load) for name in ("kept", "added"))
    script = checkout.folder / "train.py"
    assert kept.scenario.command == ("python", "train.py", "--old-flag")
    assert added.scenario.command == (str(project / ".venv/bin/python"), str(script), f"--also={script}", "--lr=1")
    assert kept.cwd == kept.import_path[0] == str(checkout.folder)
    assert str(project) not in kept.import_path


@pytest.mark.parametrize("ref", ["nowhere", "--all", "", "HEAD:train.py"])
def test_what_is_no_commit_is_refused(project, ref):
    with pytest.raises(ScenarioError, match="has no commit"), check_out(ref):
        pass

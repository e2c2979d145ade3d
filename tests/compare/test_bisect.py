import random
from types import SimpleNamespace

import pytest

from harness.history.compare_events import Difference
from harness.scenario.loading import load_one
from harness.search import bisect
from tests.compare.cases import NO_ENV, TESTS, edited
from tests.sweep.repositories import commit_all, contents, git

SCRIPT = (TESTS / NO_ENV).read_text(encoding="utf-8")
ROUNDING, REAL, BROKEN = ("1e-3)", "1e-3, fused=True)"), ("+ 1e-4", "+ 1e-3"), ("import os", "import os, nothing")


def commits_of(folder, *edits_by_commit):
    folder.mkdir()
    commits = []
    for number, edits in enumerate(edits_by_commit):
        (folder / "train.py").write_text(edited(SCRIPT, edits) + f"# {number}\n")
        commits.append(commit_all(folder))
    return commits


@pytest.mark.needs_torch
def test_the_commit_is_found_past_rounding_and_one_that_does_not_run(tmp_path, monkeypatch):
    project = tmp_path / "project"
    commits = commits_of(project, [], [], [BROKEN], [ROUNDING], [ROUNDING, REAL])
    (project / "train.py").write_text("an edit that is not committed")
    monkeypatch.chdir(project)
    before = contents(project)
    job = load_one({"trial": "compare", "command": ["python", "train.py"], "budget": {"updates": 4}})
    found = bisect.bisect(job, commits[0], "HEAD", tmp_path / "out", lambda *_: None)
    assert (found.commit, found.difference.what, found.skipped) == (commits[4], "gradient", [commits[2]])
    assert contents(project) == before


@pytest.mark.nightly
@pytest.mark.needs_torch
@pytest.mark.parametrize(
    ("history", "status", "candidates"),
    [
        ([[], [ROUNDING]], 0, []),
        ([[], [BROKEN], [REAL]], 3, [1, 2]),
        ([[], [], [BROKEN]], 3, [2]),
        ([[BROKEN], [REAL]], 3, []),
    ],
)
def test_no_commit_is_named_unless_it_is_certain(cli, tmp_path, history, status, candidates):
    commits = commits_of(tmp_path / "project", *history)
    (tmp_path / "project/.git").rename(tmp_path / ".git")
    git(tmp_path, "checkout", "train.py")
    [line] = cli(
        "bisect", "--good", commits[0], "--updates", 3, "--json", "--", "python", "train.py", status=status
    ).lines
    assert (line["commit"], line["candidates"]) == (None, [commits[index] for index in candidates])


def test_the_refs_must_exist_and_be_in_order(cli, write, tmp_path):
    write("train.py", "")
    commit_all(tmp_path)
    assert "--good: " in cli("bisect", "--good", "v9", "--", "python", "train.py", status=2).stderr
    assert "must be the earlier one" in cli("bisect", "--good", "HEAD", "--", "python", "train.py", status=2).stderr


@pytest.mark.parametrize("seed", range(50))
def test_in_any_graph_of_merges_the_culprit_is_among_the_suspects_and_alone_if_all_commits_run(seed):
    chance = random.Random(seed)
    ancestors = {}
    for index in range(64):
        parents = chance.sample(list(ancestors)[-5:], min(len(ancestors), chance.choice([1, 1, 2])))
        ancestors[str(index)] = 1 << index
        for parent in parents:
            ancestors[str(index)] |= ancestors[parent]
    ancestors["63"] = 2**64 - 1
    culprit, broken = chance.randrange(64), chance.sample(list(ancestors), 8 * (seed % 2))

    def compare(commit):
        if commit in broken:
            return SimpleNamespace(closeness=None, difference=None)
        differs = ancestors[commit] >> culprit & 1
        return SimpleNamespace(closeness="any", difference=Difference(what="step", update=1) if differs else None)

    suspects = bisect._narrow(ancestors, "63", compare)
    assert str(culprit) in suspects
    assert broken or len(suspects) == 1

import json
import shutil

import pytest

import harness
from harness.trials.result import differs_from_stored, judge
from tests.conftest import ROOT


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    keys = {"algorithm": "none", "workers": 1, "budget": {"env_steps": 300}, "faults": {"plan": [{"kind": "raise"}]}}
    result = harness.run(keys, out=tmp_path_factory.mktemp("out"))
    assert result.verdict == "pass"
    return result.run_dir


def half(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def last_line(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


@pytest.mark.parametrize("lose", [half, last_line, lambda path: path.unlink()], ids=["half", "a line", "all"])
def test_any_loss_from_any_file_is_named(finished, tmp_path, lose):
    files = [path for path in (*finished.glob("journal/*"), finished / "output.txt") if path.stat().st_size]
    assert len(files) >= 5
    for number, file in enumerate(files):
        copy = shutil.copytree(finished, tmp_path / str(number))
        lose(copy / file.relative_to(finished))
        result = judge(copy)
        assert {check.verdict for check in result.checks} == {"inconclusive"}
        assert f"evidence is missing: {file.relative_to(finished).as_posix()}" in result.reason


def test_check_says_so_once_and_gives_the_stored_verdict(finished, tmp_path, cli):
    half(max(shutil.copytree(finished, tmp_path / "copy").glob("journal/*"), key=lambda path: path.stat().st_size))
    output = cli("check", "copy", status=3).stdout
    assert output.count("was cut short") == 1
    assert "disagrees with the stored verdict, which is pass" in output
    assert "stored verdict, which is pass" in cli("check", "copy", "--json", status=3).stderr


def test_a_run_of_the_first_release_shows_a_loss_by_its_torn_line_or_its_verdict(tmp_path):
    copy = shutil.copytree(ROOT / "tests/released/0.1.0/fail-0", tmp_path / "copy")
    [driver] = [path for path in copy.glob("journal/*") if b'"failed"' in path.read_bytes()]
    driver.write_bytes(driver.read_bytes()[:-9])
    assert "was cut short in the middle of a line" in judge(copy).reason
    driver.write_bytes(b"")
    assert "evidence is missing, or" in differs_from_stored(judge(copy))


def test_a_check_that_changed_is_named_even_if_the_verdict_stands(finished, tmp_path):
    copy = shutil.copytree(finished, tmp_path / "copy")
    assert differs_from_stored(judge(copy)) is None
    stored = json.loads((copy / "verdict.json").read_text())
    stored["checks"] = [{"name": "recovers", "verdict": "not_applicable", "reason": ""}]
    (copy / "verdict.json").write_text(json.dumps(stored))
    assert "where recovers was not_applicable" in differs_from_stored(judge(copy))

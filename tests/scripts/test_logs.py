"""What is read of a script's files, and what happens when they are lost."""

import json
import os

import pytest

from harness.history.output import Output
from harness.trials.result import judge


def logged(tmp_path):
    return Output(tmp_path / "output.txt").logged


def test_any_text_file_is_read_and_no_other(tmp_path, write):
    write("scratch/deep/down/notes", "first\r\nsecond\rthird")
    write("work/größe.dat", "größe\n")
    write("target/error.txt", "an adapter's")
    (tmp_path / "work/model.log").write_bytes(b"PK\x03\x04 words")
    assert logged(tmp_path) == ["first", "second", "third", "größe"]


@pytest.mark.skipif(os.name != "posix", reason="makes a link and a pipe")
def test_links_and_pipes_are_not_opened(tmp_path, write):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/file").symlink_to(write("own/notes.txt", "private"))
    (tmp_path / "work/folder").symlink_to(tmp_path / "own")
    os.mkfifo(tmp_path / "work/pipe")
    assert logged(tmp_path) == []


def test_a_long_line_is_cut_at_the_same_field_however_wide_its_numbers(tmp_path, write):
    lines = [json.dumps({f"key{index}": value for index in range(50_000)}) for value in (1 / 3, float("nan"))]
    write("work/model.json", "\n".join([*lines, "last"]))
    finite, not_finite, last = logged(tmp_path)
    assert finite.replace(str(1 / 3), "NaN") == not_finite
    assert last == "last"


def test_a_run_that_has_lost_its_log_is_not_judged_without_it(script):
    body = """
    import os, sys
    sys.stderr = open(os.path.join(os.environ["RL_HARNESS_WORK"], "errors"), "w")
    play(gym.make("CartPole-v1"))
    """
    result = script(body, {"kind": "raise", "n": 5}, expect={"outcome": "fails_fast"})
    assert result.verdict == "pass", result.reason
    [log] = result.run_dir.rglob("errors")
    log.unlink()
    assert "errors is gone" in judge(result.run_dir).reason

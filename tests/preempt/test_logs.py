"""What a life does to the logs that it finds."""

import time

import pytest

from harness.runner.preempt.logs import Logs
from harness.runner.preempt.outputs import LifeOutputs
from harness.runner.scratch.mirror import Mirror

TABLE = "step,loss\n1,0.5\n2,0.25\n"
LINES = '{"step": 1, "loss": 0.5}\n{"step": 2, "loss": 0.25}\n'


def compare(tmp_path, before, after):
    mirror = Mirror(tmp_path, tmp_path / "scratch", links=False)
    mirror.home.mkdir(parents=True)
    logs = Logs(LifeOutputs(mirror, tmp_path, tmp_path / "temp"))
    for files in (before, after):
        for old in mirror.home.iterdir():
            old.unlink()
        for name, text in files.items():
            (mirror.home / name).write_bytes(text.replace("NOW", str(time.time())).encode())
        if files is before:
            logs.begin_a_life()
    return logs.compare()


@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ({"a.csv": TABLE}, {"a.csv": TABLE + "2,0.3\n"}, 2),
        ({"a.csv": TABLE}, {"a.csv": "step,loss\n3,0.1\n4,0.1\n5,0.1\n"}, 0),
        ({"a.csv": TABLE}, {"a.csv": "step,loss\n1,0.5\n2,0.3\n"}, 1),
        ({"a.csv": TABLE}, {"a.csv": "step,loss\n", "a.old.csv": TABLE}, 2),
        ({"a.csv": TABLE}, {"a.csv": "step,new,loss\n1.0,,0.50\n2.0,,0.25\n"}, 2),
        ({"a.csv": TABLE}, {}, 0),
        ({"a.csv": "0,0\n1,0\n"}, {"a.csv": "0,0\n1,0\n2,0\n"}, 2),
        ({"a.log": LINES}, {"a.log": LINES + "resumed\n"}, 2),
        ({"a.json": LINES}, {"a.json": '{"step": 3}\n'}, 0),
    ],
)
def test_rows_count_as_kept_wherever_and_however_they_are_spelt(tmp_path, before, after, kept):
    compared = compare(tmp_path, before, after)
    log = compared.logs[next(iter(before))]
    assert (log.had, log.kept, compared.problems) == (2, kept, [])


@pytest.mark.parametrize(
    ("after", "words"),
    [
        ({"a.csv": TABLE + "3,0.2,0.1\n"}, "columns shifted"),
        ({"a.csv": TABLE + "loss,step\n"}, "second header"),
        ({"a.jsonl": LINES + '{"step": 3, "lo{"step": 3}\n'}, "line 3 is not a JSON object"),
        ({"a.csv": TABLE, "a.jsonl": LINES.replace("0.25", '0.25, "score": 9')}, "never has the column 'score'"),
    ],
)
def test_damage_is_named(tmp_path, after, words):
    assert words in compare(tmp_path, {}, after).problems[0]


@pytest.mark.parametrize(
    ("first", "late", "problems"),
    [
        ('"at": NOW', '"score": 9', 1),  # a table may leave a time stamp out, whatever its name
        ('"at": NOW', '"saved": NOW', 0),
        ('"at": NOW', '"time_alive": 9', 1),
        ('"time_alive": 8', '"score": 9', 0),  # this table has chosen its columns
    ],
)
def test_a_time_stamp_is_told_from_a_metric_by_its_value(tmp_path, first, late, problems):
    lines = LINES.replace("0.5", f"0.5, {first}").replace("0.25", f"0.25, {late}")
    assert len(compare(tmp_path, {}, {"a.csv": TABLE, "a.jsonl": lines}).problems) == problems


def test_a_table_of_chosen_columns_and_a_json_document_are_no_problem(tmp_path):
    lines = LINES.replace("0.5", '0.5, "kl": 1').replace("0.25", '0.25, "score": 9')
    compared = compare(tmp_path, {}, {"a.csv": TABLE, "a.jsonl": lines, "result.json": '{\n"best": 1\n}\n'})
    assert (sorted(compared.logs), compared.problems) == (["a.csv", "a.jsonl"], [])

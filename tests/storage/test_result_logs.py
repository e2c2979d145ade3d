import csv
import json
import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.conformance.log_check import check_logs, read_logs
from harness.storage.held import hold_file
from harness.storage.result_logs import ResultLogError, ResultLogs

pytestmark = pytest.mark.result_logs
quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def log(folder, *rows):
    with ResultLogs(folder) as logs:
        for step, row in enumerate(rows):
            logs.write(row, step)


def table(folder):
    with (folder / "progress.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def json_rows(folder):
    return [json.loads(line) for line in (folder / "result.json").read_bytes().splitlines()]


def scalars(folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder)).Reload()
    return {tag: [(event.step, event.value) for event in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def test_every_log_has_the_row_before_close(tmp_path):
    with ResultLogs(tmp_path) as logs:
        logs.write({"loss": np.float32(0.5), "env": {"id": "a", "returns": np.arange(2)}}, np.int64(2**40))
        assert json_rows(tmp_path) == [{"loss": 0.5, "env": {"id": "a", "returns": [0, 1]}}]
        assert table(tmp_path) == [{"loss": "0.5", "env/id": "a", "env/returns": "[0, 1]"}]
        assert scalars(tmp_path) == {"loss": [(2**40, 0.5)]}


def test_tensorboard_reads_on_past_a_torn_file_and_repeated_steps(tmp_path):
    log(tmp_path, {"a": 1}, {"a": 2}, {"a": 3})
    [first] = tmp_path.glob("events.*")
    first.write_bytes(first.read_bytes()[:-3])
    log(tmp_path, {"a": 4, "late": {"b": 5}})
    assert scalars(tmp_path) == {"a": [(0, 1), (1, 2), (0, 4)], "late/b": [(0, 5)]}
    assert read_logs(tmp_path).counts["events"] == 3


TEXT = st.text(st.sampled_from('a,"\n\r é\u2028#'), max_size=5).map(lambda text: "t" + text)
ROWS = st.lists(st.dictionaries(TEXT, TEXT | st.integers() | st.none(), min_size=1, max_size=3), max_size=3)


@quick
@given(st.lists(ROWS, min_size=1, max_size=3))
def test_no_cell_moves_whatever_the_columns_and_resumes(tmp_path_factory, lives):
    folder = tmp_path_factory.mktemp("logs")
    for life in lives:
        before = read_logs(folder)
        log(folder, *life)
        assert check_logs(folder, since=before, min_rows=0).verdict == "pass"
    rows = [row for life in lives for row in life]
    columns = {column for row in rows for column in row}
    assert json_rows(folder) == rows
    assert table(folder) == [{c: "" if row.get(c) is None else str(row[c]) for c in columns} for row in rows]
    assert set(read_logs(folder).counts.values()) == {len(rows)}


@pytest.mark.parametrize("name", ["result.json", "progress.csv"])
def test_a_log_torn_at_any_byte_is_healed(tmp_path, name):
    rows = [{"n": 10, "s": 'é\n"'}, {"n": 20, "s": "x"}]
    log(tmp_path, *rows)
    whole = (tmp_path / name).read_bytes()
    for length in range(len(whole)):
        (tmp_path / name).write_bytes(whole[:length])
        before = read_logs(tmp_path)
        log(tmp_path, {"n": 30, "s": "y"})
        assert check_logs(tmp_path, since=before).verdict == "pass"
        found = [int(row["n"]) for row in (table if name == "progress.csv" else json_rows)(tmp_path)]
        assert found == [*[10, 20][: before.counts[name]], 30]


def test_text_stays_text(tmp_path):
    log(tmp_path, {"id": "007", "formula": "=1+1", "number": -1, "odd": "\0\ud800"})
    assert (tmp_path / "progress.csv").read_text().splitlines()[1] == r'''"007","'=1+1",-1,"\0\ud800"'''
    assert json_rows(tmp_path)[0]["formula"] == "=1+1"


def test_a_diverged_run_can_still_be_read(tmp_path):
    log(tmp_path, {"nan": math.nan, "huge": -1e300, "vast": 10**400})
    assert json_rows(tmp_path)[0]["nan"] is None
    assert table(tmp_path)[0]["nan"] == "nan"
    assert (scalars(tmp_path)["huge"], scalars(tmp_path)["vast"]) == ([(0, -math.inf)], [(0, math.inf)])


def test_a_late_column_outwaits_a_scanner(tmp_path):
    log(tmp_path, {"a": 1})
    with hold_file(tmp_path / "progress.csv", seconds=0.2):
        log(tmp_path, {"b": 2})
    assert table(tmp_path) == [{"a": "1", "b": ""}, {"a": "", "b": "2"}]


@pytest.mark.skipif(sys.platform == "win32", reason="needs RLIMIT_FSIZE")
def test_a_full_disk_is_reported_and_leaves_no_half_row(tmp_path):
    script = """
import resource, sys
from harness.storage.result_logs import ResultLogError, ResultLogs
logs, usual = ResultLogs(sys.argv[1]), resource.getrlimit(resource.RLIMIT_FSIZE)
logs.write({"n": 1}, 1)
resource.setrlimit(resource.RLIMIT_FSIZE, (12, usual[1]))
try:
    logs.write({"n": 2}, 2)
except ResultLogError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, usual)
logs.write({"n": 3}, 3)
"""
    said = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True, timeout=60)
    assert f"step 2 to {tmp_path / 'result.json'}" in said
    assert json_rows(tmp_path) == [{"n": 1}, {"n": 3}]


def test_errors_are_appended_with_their_causes(tmp_path):
    def fail(cause):
        try:
            {}[cause]
        except KeyError as error:
            raise RuntimeError("worker died") from error

    for cause in ("first", "second"):
        with pytest.raises(RuntimeError) as caught:
            fail(cause)
        with ResultLogs(tmp_path) as logs:
            logs.error(caught.value)
    text = (tmp_path / "error.txt").read_text()
    for words in ("KeyError: 'first'", "KeyError: 'second'", "{}[cause]", "RuntimeError: worker died"):
        assert words in text


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [("progress.csv", 'a\n"x"y\n1\n', "progress.csv.*line 2"), ("result_logs.version", "2", "version 2")],
)
def test_a_logger_that_cannot_start_says_why_and_keeps_the_file(tmp_path, name, content, words):
    (tmp_path / name).write_text(content)
    with pytest.raises(ResultLogError, match=f"cannot start.*{words}"):
        ResultLogs(tmp_path)
    assert (tmp_path / name).read_text() == content
    with pytest.raises(ResultLogError, match="cannot start"):
        ResultLogs(tmp_path / name / "below-a-file")


@pytest.mark.parametrize(("row", "words"), [({}, "no values"), ({"a/b": 1, "a": {"b": 2}}, "column 'a/b'")])
def test_a_bad_row_reaches_no_log(tmp_path, row, words):
    with pytest.raises(ValueError, match=words):
        log(tmp_path, row)
    assert set(read_logs(tmp_path).counts.values()) == {0}


def test_logging_needs_no_heavy_import_and_no_thread(tmp_path):
    script = """
import sys, threading
from harness.conformance import log_check
from harness.storage import result_logs
result_logs.ResultLogs(sys.argv[1]).write({"a": 1}, 1)
log_check.check_logs(sys.argv[1])
print({"torch", "numpy", "tensorboard", "tensorboardX"} & set(sys.modules), threading.active_count())
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], timeout=60).split() == [b"set()", b"1"]


def test_logging_imports_no_torch_and_leaves_tensorboardx_whole_for_the_user(tmp_path):
    script = """if True:
        import sys, harness
        from harness.storage.result_logs import ResultLogs

        with ResultLogs("ours") as logs:
            logs.write({"loss": 1e300, "count": -10**400}, step=1)
        assert "torch" not in sys.modules

        import tensorboardX.proto.event_pb2
        assert tensorboardX.proto.event_pb2.Event(step=1).step == 1
        with tensorboardX.SummaryWriter("theirs") as writer:
            writer.add_scalar("loss", float("inf"), 1)
            writer.add_scalar("count", float("-inf"), 1)
        ours, theirs = (
            [file.rows for file in harness.read_logs(folder).files.values() if file.kind == "events"]
            for folder in ("ours", "theirs")
        )
        assert ours == theirs != [[]]
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=100)


@pytest.mark.skipif(sys.platform == "win32", reason="a new column needs a table that no other writer holds open")
def test_two_writers_lose_no_row_and_shift_no_column(tmp_path):
    with ResultLogs(tmp_path) as first, ResultLogs(tmp_path) as second:
        first.write({"a": 1}, 1)
        second.write({"b": 2}, 2)
        for name, torn in (("result.json", b'{"b": 9'), ("progress.csv", b",9")):  # as a third is killed
            with (tmp_path / name).open("ab") as file:
                file.write(torn)
        first.write({"c": 3}, 3)
        second.write({"a": 4}, 4)
    rows = [{"a": 1}, {"b": 2}, {"c": 3}, {"a": 4}]
    assert json_rows(tmp_path) == rows
    assert [{key: int(cell) for key, cell in row.items() if cell} for row in table(tmp_path)] == rows


@pytest.mark.skipif(sys.platform == "win32", reason="a new column needs a table that no other writer holds open")
def test_writers_that_run_at_once_take_turns(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: log(tmp_path, *({f"{name}{n}": n} for n in range(15))), "abc"))
    assert check_logs(tmp_path).verdict == "pass"
    assert read_logs(tmp_path).counts == {"events": 45, "progress.csv": 45, "result.json": 45}

import pytest

from harness.conformance.log_check import check_logs, read_logs
from harness.storage.result_logs import ResultLogs

pytestmark = pytest.mark.result_logs


@pytest.fixture
def folder(tmp_path):
    with ResultLogs(tmp_path) as logs:
        for step in range(3):
            logs.write({"step": step, "loss": step + 0.5}, step)
    return tmp_path


def flip(data, position):
    return data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]


@pytest.mark.parametrize(
    ("pattern", "spoil", "words"),
    [
        ("result.json", lambda data: b"", "result.json lost rows: it had 3, and now has 0"),
        ("result.json", lambda data: data.replace(b"1.5", b"9.5"), "row 2 changed: 'loss' was 1.5"),
        ("result.json", lambda data: data + b'{"ste' + data, "line 4 is not a JSON object"),
        ("progress.csv", lambda data: data + b"3,3.5,7\n", "row 4 has 3 cells, and the header 2"),
        ("progress.csv", lambda data: data + b"3\n", "row 4 has 1 cells"),
        ("progress.csv", lambda data: data + b"loss,step\n3.5,3\n", "second header, with columns shifted"),
        ("progress.csv", lambda data: data + b"step,loss\n3,3.5\n", "row 4 is a second header"),
        ("progress.csv", lambda data: data.replace(b"0,0.5\n", b"") + b"3,3.5\n", "row 1 changed"),
        ("progress.csv", lambda data: data + b"\0\0\0,\n", "NUL"),
        ("events.*", lambda data: flip(data, 60), "does not match its checksum"),
        ("events.*", lambda data: flip(data, 45), "length of the record"),
        ("events.*", lambda data: data[:-1], "lost rows: it had 3, and now has 2"),
    ],
)
def test_spoiled_logs_fail(folder, pattern, spoil, words):
    before = read_logs(folder)
    assert check_logs(folder, since=before).verdict == "pass"
    [path] = folder.glob(pattern)
    path.write_bytes(spoil(path.read_bytes()))
    finding = check_logs(folder, since=before)
    assert finding.verdict == "fail"
    assert words in finding.reason


def test_a_shift_that_keeps_the_width_is_caught_by_the_json_log(folder):
    path = folder / "progress.csv"
    path.write_bytes(path.read_bytes().replace(b"2,2.5", b"2.5,2"))
    assert "columns shifted: row 3 gives 2.5 for 'step', where result.json gives 2" in check_logs(folder).reason


def test_a_value_that_equals_its_column_name_is_no_second_header(tmp_path):
    with ResultLogs(tmp_path) as logs:
        logs.write({"phase": "phase"}, 0)
    assert check_logs(tmp_path).verdict == "pass"


@pytest.mark.parametrize("lose", [lambda path: path.write_bytes(b""), lambda path: path.unlink()])
def test_error_txt_may_only_grow(folder, lose):
    with ResultLogs(folder) as logs:
        logs.error(KeyError("first"))
        before = read_logs(folder)
        logs.error(KeyError("second"))
    assert check_logs(folder, since=before).verdict == "pass"
    lose(folder / "error.txt")
    finding = check_logs(folder, since=before)
    assert (finding.verdict, finding.reason) == ("fail", "error.txt no longer holds the error that it held")


def test_a_torn_last_record_is_tolerated(folder):
    for pattern in ("result.json", "progress.csv", "events.*"):
        [path] = folder.glob(pattern)
        path.write_bytes(path.read_bytes()[:-3])
    assert check_logs(folder, min_rows=2).verdict == "pass"
    assert "only 2 of 3 rows" in check_logs(folder, min_rows=3).reason


def test_no_logs_is_inconclusive_and_empty_logs_fail(tmp_path):
    (tmp_path / "params.json").write_text('{\n"lr": 1\n}\n')
    assert check_logs(tmp_path).verdict == check_logs(tmp_path / "absent").verdict == "inconclusive"
    ResultLogs(tmp_path).close()
    finding = check_logs(tmp_path)
    assert finding.verdict == "fail"
    assert {finding.reason, *finding.evidence} == {f"{n} is empty" for n in ("events", "progress.csv", "result.json")}


def test_deleting_every_log_is_a_loss(folder):
    before = read_logs(folder)
    for path in folder.iterdir():
        path.unlink()
    finding = check_logs(folder, since=before)
    assert (finding.verdict, "is gone" in finding.reason) == ("fail", True)


def test_the_logs_of_other_trainers_are_read(tmp_path):
    from tensorboard.summary import Writer

    writer = Writer(str(tmp_path / "PPO_1"))
    for step in (0, 1, 1):
        writer.add_scalar("loss", 0.5, step)
        writer.add_scalar("return", 9.0, step)
    writer.close()
    (tmp_path / "0.monitor.csv").write_bytes(b'#{"t_start": 1, "env_id": "a"}\nr,l\r\n1.0,2\r\n')
    (tmp_path / "metrics.jsonl").write_bytes(b'{"loss": NaN}\n\n{"loss": 1}')
    before = read_logs(tmp_path)
    assert before.counts == {"PPO_1/events": 3, "0.monitor.csv": 1, "metrics.jsonl": 2}
    assert check_logs(tmp_path, since=before).verdict == "pass"

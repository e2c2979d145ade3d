"""Result logs through real kills and resumes."""

import json
import subprocess
import sys
import time

import pytest

import harness

pytestmark = pytest.mark.result_logs

# Every seventh row brings a new column, so a kill may land in a rewrite of progress.csv too.
WRITER = """
import sys, time
from harness.storage.result_logs import ResultLogs

logs, life = ResultLogs(sys.argv[1]), int(sys.argv[2])
deadline = time.monotonic() + 60
for step in range(5000):
    logs.write({"life": life, "step": step, "note": 'a,"b"\\nc', "late": {step // 7: step / 2}}, step)
    print(step, flush=True)
    if time.monotonic() > deadline:
        break
"""


def write_until_killed(folder, life, rows):
    """Return how many rows the writer was known to have written."""
    receipts = folder.with_name(f"receipts-{life}")
    with receipts.open("wb") as output:
        writer = subprocess.Popen([sys.executable, "-c", WRITER, str(folder), str(life)], stdout=output)
    try:
        deadline = time.monotonic() + 60
        while receipts.read_bytes().count(b"\n") < rows:
            assert writer.poll() is None, "the writer ended by itself"
            assert time.monotonic() < deadline, "the writer is stuck"
            time.sleep(0.005)
    finally:
        writer.kill()
        writer.wait(30)
    return receipts.read_bytes().count(b"\n")


def test_kills_and_resumes_lose_no_row(tmp_path):
    folder = tmp_path / "logs"
    written, before = [], None
    for life, rows in enumerate([3, 20, 41]):
        written += [(life, step) for step in range(write_until_killed(folder, life, rows))]
        finding = harness.check_logs(folder, since=before, min_rows=len(written))
        assert finding.verdict == "pass", finding.reason
        before = harness.read_logs(folder)

    assert set(before.counts) == {"result.json", "progress.csv", "events"}
    rows = map(json.loads, (folder / "result.json").read_text().split("\n")[:-1])
    assert set(written) <= {(row["life"], row["step"]) for row in rows}

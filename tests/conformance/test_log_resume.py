import csv
from contextlib import contextmanager

import pytest

from harness.checks.faults import CHECKS
from harness.conformance.log_resume import try_new_metrics
from harness.history.model import History
from harness.scenario.loading import load_one
from harness.storage.result_logs import ResultLogs


@contextmanager
def sound(folder):
    with ResultLogs(folder) as logs:
        yield logs.write


def table(mode, keeps_columns):
    @contextmanager
    def logger(folder):
        path = folder / "log.csv"
        header = path.read_text().splitlines()[0].split(",") if path.exists() and mode == "a" else None
        with path.open(mode, newline="") as file:

            def write(metrics, step):
                if not file.tell():
                    csv.writer(file).writerow(metrics)
                columns = header if header and keeps_columns else metrics
                csv.DictWriter(file, columns, extrasaction="ignore").writerow(metrics)

            yield write

    return logger


@contextmanager
def nothing(folder):
    yield lambda metrics, step: None


@pytest.mark.parametrize(
    ("logger", "verdict", "words"),
    [
        (sound, "pass", "each value stood under its own name"),
        (table("a", keeps_columns=False), "fail", "log.csv row 3 gives nothing for 'evaluation', where 5.5 was logged"),
        (table("a", keeps_columns=True), "fail", "row 3 gives nothing for 'evaluation'"),
        (table("w", keeps_columns=False), "fail", "row 1 changed"),
        (nothing, "inconclusive", "no write was seen"),
    ],
    ids=["sound", "shifts", "drops", "empties", "writes nothing"],
)
def test_a_resume_with_other_metrics(tmp_path, logger, verdict, words):
    tried = try_new_metrics(logger, tmp_path / "logs")
    finding = CHECKS["logs_kept"](History(load_one({}).scenario, [tried]))
    assert finding.verdict == verdict
    assert words in finding.reason

"""One run as a self-contained HTML page."""

from pathlib import Path

from harness.history.run_dir import REPORT


def write_run_page(run: Path) -> Path:
    return run / REPORT

"""The matrix as a table, a page and JUnit XML."""

from collections.abc import Sequence
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from harness.report import junit, summary
from harness.report.pages import write_page
from harness.report.run_page import write_run_page
from harness.search.matrix import MatrixCell

_PACKAGES = {"gymnasium": "gymnasium", "sb3": "stable-baselines3", "rllib": "ray", "reference": "rl-harness"}


def grid(cells: Sequence[MatrixCell]) -> list[summary.Row]:
    return [{"case": row, **{cell.target: cell.outcome for cell in own}} for row, own in _by_row(cells).items()]


def write_matrix(folder: Path, cells: Sequence[MatrixCell]) -> Path:
    for cell in cells:
        if cell.run_dir:
            write_run_page(cell.run_dir)
    junit.write(folder, [junit.Case(c.target, c.row, c.verdict, f"{c.outcome}: {c.reason}", c.seconds) for c in cells])
    targets = {cell.target: _version(cell.target) for cell in cells}
    return write_page(folder, "matrix.html", targets=targets, rows=_by_row(cells), cells=cells)


def _by_row(cells: Sequence[MatrixCell]) -> dict[str, list[MatrixCell]]:
    return {cell.row: [other for other in cells if other.row == cell.row] for cell in cells}


def _version(target: str) -> str:
    try:
        return f"{_PACKAGES[target]} {version(_PACKAGES[target])}"
    except (KeyError, PackageNotFoundError):
        return ""

"""Many verdicts as one table, for a terminal and for a GitHub job summary."""

import os
import re
from collections.abc import Sequence

from harness.report.text import label, printable
from harness.trials.result import RunResult

Row = dict[str, str]

_NUMBERS = ("seed", "seconds", "steps", "return", "faults", "restored")


def row(result: RunResult) -> Row:
    return {
        "verdict": label(result.verdict),
        "scenario": result.scenario,
        "seed": str(result.seed),
        "seconds": f"{result.seconds:.1f}",
        "steps": f"{result.env_steps:,}",
        "return": "-" if result.eval_return is None else f"{result.eval_return:.1f}",
        "faults": str(sum(result.faults_fired.values())),
        "restored": str(sum(result.restorations.values())),
        "reason": result.reason,
    }


def table(rows: Sequence[Row]) -> list[str]:
    """The rows share their keys. The last column is not padded."""
    keys = list(rows[0])
    lines = [keys, *([_one_line(row[key]) for key in keys] for row in rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(keys))]
    formats = [f"{'>' if key in _NUMBERS else '<'}{width}" for key, width in zip(keys, widths, strict=True)]
    return ["  ".join(map(format, line, formats)).rstrip() for line in lines]


def markdown(rows: Sequence[Row]) -> str:
    keys = list(rows[0])
    cells = ([re.sub(r"[!-/:-@\[-`{-~]", _entity, _one_line(row[key])) for key in keys] for row in rows)
    return "".join(f"| {' | '.join(line)} |\n" for line in (keys, ["---"] * len(keys), *cells))


def add_to_github(rows: Sequence[Row], title: str = "rl-harness verdicts") -> None:
    if rows and (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        with open(path, "a", encoding="utf-8", errors="replace") as file:
            file.write(f"\n### {title}\n\n{markdown(rows)}")


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())[:200]


def _entity(match: re.Match[str]) -> str:
    return match[0] if match[0] in ",.-" else f"&#{ord(match[0])};"

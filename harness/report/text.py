"""A result as plain text that reads like a bug report."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from harness.history.run_dir import REPORT
from harness.history.verdict import Finding, Verdict
from harness.trials.result import RunResult

WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, Verdict.NOT_APPLICABLE)
_EVIDENCE_LINES = 14
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def label(verdict: Verdict) -> str:
    return "N/A" if verdict is Verdict.NOT_APPLICABLE else verdict.value.upper()


def printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def short_path(path: Path) -> str:
    with suppress(ValueError):
        return str(path.absolute().relative_to(os.getcwd()))
    return str(path)


def command(*words: str) -> str:
    """An `rl-harness` command, quoted for this system's shell."""
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(["rl-harness", *words])


def replay_line(run_dir: Path) -> str:
    return command("replay", short_path(run_dir))


def figures(result: RunResult) -> str:
    parts = [f"{result.seconds:.1f} s", f"{result.env_steps:,} steps"]
    parts += [] if result.eval_return is None else [f"return {result.eval_return:.1f}"]
    parts += [f"faults {sum(result.faults_fired.values())}", f"restorations {sum(result.restorations.values())}"]
    return ", ".join(parts)


def describe(result: RunResult, every_check: bool = False) -> str:
    """The verdict, the checks that did not pass (or all), and what to do next."""
    lines = [f"{label(result.verdict)} {result.scenario} (seed {result.seed}): {figures(result)}"]
    shown = WORST_FIRST if every_check else WORST_FIRST[:2]
    lines += [
        line for verdict in shown for check in result.checks if check.verdict is verdict for line in _lines(check)
    ]
    lines.append(f"  run:    {short_path(result.run_dir)}")
    if (result.run_dir / REPORT).exists():
        lines.append(f"  report: {(result.run_dir / REPORT).as_uri()}")
    if result.verdict is not Verdict.PASS:
        lines.append(f"  replay: {replay_line(result.run_dir)}")
    return printable("\n".join(lines))


def _lines(check: Finding) -> list[str]:
    lines = [f"  {label(check.verdict)} {check.name}: {check.reason}"]
    for evidence in check.evidence:
        own = evidence.rstrip().splitlines()
        lines += [f"    {line}" for line in (["[...]"] if len(own) > _EVIDENCE_LINES else []) + own[-_EVIDENCE_LINES:]]
    return lines

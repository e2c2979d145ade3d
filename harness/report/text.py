"""A result as plain text that reads like a bug report."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from harness.history.run_dir import REPORT
from harness.history.verdict import Finding, Verdict
from harness.report.frames import without_our_frames

if TYPE_CHECKING:
    from harness.trials.result import RunResult

WORST_FIRST = (Verdict.FAIL, Verdict.INCONCLUSIVE, Verdict.PASS, Verdict.NOT_APPLICABLE)
_EVIDENCE_LINES = 14
_NAMES_SHOWN = 4
_SETTINGS = {
    "gamma": "gamma {:g}",
    "lambda": "lambda {:g}",
    "gamma_lambda": "gamma times lambda {:g}",
    "target_rate": "target rate {:g}",
    "target_period": "target period in updates {:g}",
    "target_period_steps": "in env steps {:g}",
    "target_first_moved": "target first moved at update {:g}",
    "updates_per_step": "updates for each env step {:g}",
}
# Control characters, line separators, overrides of the writing direction, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub obeys `::name::` after any indent, and `##[name]` anywhere in a line, as Azure does `##vso[name]`.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?:vso)?\[", re.MULTILINE)


def label(verdict: Verdict) -> str:
    return "N/A" if verdict is Verdict.NOT_APPLICABLE else verdict.value.upper()


def legible(text: str) -> str:
    """With an escape in place of each character that cannot be shown or encoded."""
    return _UNPRINTABLE.sub(lambda match: _escape(match[0]), text)


def printable(text: str) -> str:
    """Users' text must steer neither the terminal nor the CI service that reads it."""
    return _CI_COMMAND.sub(lambda match: match[0][:-1] + _escape(match[0][-1]), legible(text))


def one_line(text: str) -> str:
    """For a name or a reason, which must not pass for a line of ours."""
    return printable(text.replace("\n", "\\n"))


def _escape(character: str) -> str:
    code = ord(character)
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def short_path(path: Path) -> str:
    with suppress(ValueError):
        return str(path.absolute().relative_to(os.getcwd()))
    return str(path)


def command(*words: str) -> str:
    """An `rl-harness` command, quoted for this system's shell."""
    return (subprocess.list2cmdline if sys.platform == "win32" else shlex.join)(["rl-harness", *words])


def replay_line(run_dir: Path) -> str:
    return command("replay", short_path(run_dir))


def figures(result: "RunResult") -> str:
    if not (result.env_steps or result.faults_fired or result.restorations) and result.eval_return is None:
        return f"{result.seconds:.1f} s"  # as in an audit, which steps no real env
    if any(check.name == "optimizer_kept" for check in result.checks):  # `preempt` restores no workers
        return f"{result.seconds:.1f} s, faults {sum(result.faults_fired.values())}"
    parts = [f"{result.seconds:.1f} s", f"{result.env_steps:,} steps"]
    parts += [] if result.eval_return is None else [f"return {result.eval_return:.1f}"]
    parts += [f"faults {sum(result.faults_fired.values())}", f"restorations {sum(result.restorations.values())}"]
    return ", ".join(parts)


def describe(result: "RunResult", every_check: bool = False, verbose: bool = False) -> str:
    """The verdict, the checks that did not pass (or all that applied), and what to do next.

    `verbose` adds the checks that did not apply, and gives all evidence whole.
    """
    header = f"{label(result.verdict)} {result.scenario} (seed {result.seed}): {figures(result)}"
    lines = [one_line(header)]
    for verdict in WORST_FIRST:
        own = [check for check in result.checks if check.verdict is verdict]
        if verdict in WORST_FIRST[:2] or verbose:
            lines += _lines(own, verbose)
        elif verdict is Verdict.PASS:
            lines += _lines([check for check in own if every_check or check.allowed], verbose)
    lines += _coverage(result) + _measured(result.measured)
    reasons = {check.reason for check in result.checks}
    lines += [one_line(f"  note: {note}") for note in result.notes if note not in reasons]
    run_dir = short_path(result.run_dir)
    places = {"run": run_dir}
    if (result.run_dir / REPORT).exists():
        places["report"] = (result.run_dir / REPORT).as_uri()
    if result.verdict is not Verdict.PASS:
        places["replay"] = replay_line(result.run_dir)
    if not verbose and (every_check or result.verdict is not Verdict.PASS):
        places["more"] = command("check", "-v", run_dir)
    lines += [one_line(f"  {name + ':':<8}{place}") for name, place in places.items()]
    return printable("\n".join(lines))


def _coverage(result: "RunResult") -> list[str]:
    """An audit that passes says what that pass is worth."""
    if result.verdict is not Verdict.PASS or not any(check.name == "rewards_used" for check in result.checks):
        return []
    unasked = [check for check in result.checks if check.unasked]
    shown = sum(check.verdict is Verdict.PASS for check in result.checks)
    absent = len(result.checks) - shown - len(unasked)
    lines = [f"  coverage: {shown} checks were shown, {absent} do not apply, and {len(unasked)} could not be asked"]
    return lines + [one_line(f"    not asked {check.name}: {check.reason}") for check in unasked]


def _measured(settings: dict[str, float]) -> list[str]:
    parts = [_SETTINGS[name].format(value) for name, value in settings.items() if name in _SETTINGS]
    return [f"  measured: {', '.join(parts)}"] if parts else []


def _lines(checks: list[Finding], verbose: bool) -> list[str]:
    """Checks that say the very same thing, as when a run was cut short, say it once."""
    alike: dict[Finding, list[str]] = {}
    for check in checks:
        alike.setdefault(check.named(""), []).append(check.name)
    lines = []
    for check, names in alike.items():
        who = f"{len(names)} checks" if len(names) > _NAMES_SHOWN and not verbose else ", ".join(names)
        lines.append(one_line(f"  {label(check.verdict)} {who}: {check.reason}"))
        if verbose or check.allowed or check.verdict is not Verdict.PASS:
            lines += [f"    {line}" for evidence in check.evidence for line in _evidence_lines(evidence, verbose)]
    return lines


def _evidence_lines(evidence: str, verbose: bool) -> list[str]:
    lines = evidence.rstrip().splitlines()
    if verbose:
        return lines
    lines = without_our_frames(lines)
    return lines if len(lines) <= _EVIDENCE_LINES else ["[...]", *lines[-_EVIDENCE_LINES:]]

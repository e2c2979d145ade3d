"""A run's verdict and headline figures, from its directory alone."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from harness.checks import BY_TRIAL, check_all, none_can_tell
from harness.checks.evidence import NEEDS, Check
from harness.history.compare_events import Closeness, Difference
from harness.history.events import Ended, Fault
from harness.history.model import History, MissingTwin
from harness.history.run_dir import VERDICT, read_history
from harness.history.seal import lost_evidence
from harness.history.verdict import Finding, Verdict, decisive, not_applicable, overall
from harness.measures import NoSubject, Unmeasurable, interference

_NOT_MEASURED_AGAIN = "this release needs recordings that the run did not keep, so the stored verdict stands for "


class RunResult(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    scenario: str
    seed: int
    verdict: Verdict
    run_dir: Path
    seconds: float
    env_steps: int
    eval_return: float | None
    faults_fired: dict[str, int]
    restorations: dict[int, int]
    checks: list[Finding]
    notes: tuple[str, ...] = ()
    measured: dict[str, float] = {}  # the settings that an audit saw the script learn with
    # Only a comparison has these, and they are None where it cannot tell.
    closeness: Closeness | msgspec.UnsetType | None = msgspec.UNSET
    difference: Difference | msgspec.UnsetType | None = msgspec.UNSET
    dead_options: list[str] | msgspec.UnsetType | None = msgspec.UNSET

    @property
    def reason(self) -> str:
        """The check that decided the verdict, and why."""
        if finding := decisive(self.checks):
            return f"{finding.name}: {finding.reason}"
        count = sum(check.verdict is Verdict.PASS for check in self.checks)
        return f"{count} checks passed" if count else "no check applied"

    def check(self, name: str) -> Finding:
        return {check.name: check for check in self.checks}[name]


@contextmanager
def collector_paused() -> Iterator[None]:
    """A history is all kept, so collecting garbage only walks it again and again as its indexes grow."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@collector_paused()
def judge(run: Path, history: History | None = None) -> RunResult:
    history = history or read_history(run)
    notes, measured = [], {}
    if lost := lost_evidence(run):
        # A lost event can hide a failure, or a recovery, so neither verdict would be worth anything.
        checks = none_can_tell(history, f"evidence is missing: {lost[0]}", *lost[1:])
    else:
        checks, notes = check_all(history), [str(refusal) for refusal in interference.refusals(history)]
        if stored := _findings_that_stand(run, history):
            checks = [stored.get(check.name, check) for check in checks]
            notes.append(_NOT_MEASURED_AGAIN + ", ".join(stored))
        notes += [check.note for check in checks if check.note]
        measured = _measured(history)
    return RunResult(
        scenario=history.scenario.name,
        seed=history.scenario.seed,
        verdict=overall(checks),
        run_dir=run.absolute(),
        seconds=round(history.seconds, 3),
        env_steps=history.env_steps,
        eval_return=history.eval_return,
        faults_fired=dict(Counter(fault.kind for fault in history.of(Fault))),
        restorations=history.restorations,
        checks=checks,
        notes=tuple(notes),
        measured=measured,
        **_of_a_comparison(history, overall(checks)),
    )


def _of_a_comparison(history: History, verdict: Verdict) -> dict[str, Any]:
    if history.scenario.trial != "compare":
        return {}
    from harness.measures.compare.answers import answers  # it loads NumPy

    return answers(history, is_conclusive=verdict is not Verdict.INCONCLUSIVE)


def _measured(history: History) -> dict[str, float]:
    if history.scenario.trial != "audit" or not history.of(Ended) or interference.obstacle(history):
        return {}
    from harness.measures.audit.settings import measured_settings  # it loads NumPy

    return measured_settings(history)


class _Stored(msgspec.Struct):
    verdict: Verdict
    checks: list[Finding]


def _findings_that_stand(run: Path, history: History) -> dict[str, Finding]:
    """What an audit ended with, by check, where this release cannot measure that again although nothing was lost.

    An audit of format 2 kept no recordings, and one from another release may have run other twins.
    """
    if history.scenario.trial not in ("audit", "compare"):
        return {}
    try:
        stored = msgspec.json.decode((run / VERDICT).read_bytes(), type=_Stored)
    except (OSError, msgspec.DecodeError):
        return {}
    findings = {finding.name: finding for finding in stored.checks}
    newer = not_applicable("this check is newer than the run, which lacks its twins")
    lacking = [name for name, check in BY_TRIAL[history.scenario.trial].items() if _lacks_a_twin(check, history)]
    return {name: findings.get(name, newer.named(name)) for name in lacking}


def _lacks_a_twin(check: Check, history: History) -> bool:
    try:
        with suppress(NoSubject, Unmeasurable):
            for measure in NEEDS[check]:
                measure(history)
    except MissingTwin:
        return True
    return False


def differs_from_stored(result: RunResult) -> str | None:
    """How a new judgement differs from the one that the run ended with, if it ended with one."""
    try:
        stored = msgspec.json.decode((result.run_dir / VERDICT).read_bytes(), type=_Stored)
    except FileNotFoundError:
        return None
    except (OSError, msgspec.DecodeError) as error:
        return f"the stored verdict cannot be compared: {VERDICT} is damaged: {error}"
    causes = "evidence is missing, or the checks have changed since the run"
    if stored.verdict is not result.verdict:
        return f"this disagrees with the stored verdict, which is {stored.verdict}: {causes}"
    now = {check.name: check.verdict for check in result.checks}
    changed = [
        f"{old.name} was {old.verdict}" for old in stored.checks if now.get(old.name, old.verdict) != old.verdict
    ]
    return f"this disagrees with the stored checks, where {', '.join(changed)}: {causes}" if changed else None


def as_data(result: RunResult) -> dict[str, Any]:
    """What `--json` prints."""
    data: dict[str, Any] = msgspec.to_builtins(result, str_keys=True, enc_hook=str)
    return data

"""The answer that every check gives."""

from collections.abc import Iterable
from enum import Enum

import msgspec


class Verdict(str, Enum):
    """Equal to its own string. `not_applicable` is for single checks only."""

    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    NOT_APPLICABLE = "not_applicable"

    def __str__(self) -> str:
        return self.value


class Finding(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One check's verdict, why, and where in the run to look."""

    name: str = ""
    verdict: Verdict
    reason: str
    evidence: tuple[str, ...] = ()
    worker: int | None = None
    seconds: float | None = None
    allowed: bool = False  # it failed, and the scenario accepts that
    unasked: bool = False  # it counts as not applicable only because the script gave no way to ask
    note: str = ""  # on a choice of the script's that is common and deliberate, and so no failure

    def named(self, name: str) -> "Finding":
        return msgspec.structs.replace(self, name=name)


def passed(reason: str, *evidence: str, note: str = "") -> Finding:
    return Finding(verdict=Verdict.PASS, reason=reason, evidence=evidence, note=note)


def failed(reason: str, *evidence: str, worker: int | None = None, seconds: float | None = None) -> Finding:
    return Finding(verdict=Verdict.FAIL, reason=reason, evidence=evidence, worker=worker, seconds=seconds)


def inconclusive(reason: str, *evidence: str) -> Finding:
    return Finding(verdict=Verdict.INCONCLUSIVE, reason=reason, evidence=evidence)


def not_applicable(reason: str) -> Finding:
    return Finding(verdict=Verdict.NOT_APPLICABLE, reason=reason)


def not_asked(reason: str) -> Finding:
    return Finding(verdict=Verdict.NOT_APPLICABLE, reason=reason, unasked=True)


def overall(findings: Iterable[Finding]) -> Verdict:
    """A failure outweighs missing evidence, and a pass needs at least one check that passed."""
    verdicts = {finding.verdict for finding in findings}
    if Verdict.FAIL in verdicts:
        return Verdict.FAIL
    if Verdict.INCONCLUSIVE in verdicts or Verdict.PASS not in verdicts:
        return Verdict.INCONCLUSIVE
    return Verdict.PASS


def decisive(findings: Iterable[Finding]) -> Finding | None:
    """The finding to read first: the first failure, or else the first that is inconclusive."""
    findings = list(findings)
    return next((f for verdict in (Verdict.FAIL, Verdict.INCONCLUSIVE) for f in findings if f.verdict is verdict), None)

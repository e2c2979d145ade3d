"""Turn the sweep's findings into one verdict, with a reason that tells lost data from lesser faults."""

from dataclasses import dataclass

from harness.conformance.saves.model import SAVE_CHECKS
from harness.history.verdict import Finding, Verdict, decisive, overall

_HARDENING = ("fsync", "retry")


@dataclass(frozen=True)
class SaveReport:
    checks: tuple[Finding, ...]

    @property
    def verdict(self) -> Verdict:
        """Every finding counts: a missing retry or fsync loses runs too."""
        return overall(self.checks)

    @property
    def atomic(self) -> bool:
        """Whether every fault was tried and left exactly old or new, whatever the fsync and retry findings say."""
        faults = [check for check in self.checks if check.name not in _HARDENING]
        return {check.name for check in faults} >= {*SAVE_CHECKS} - {*_HARDENING} and overall(faults) is Verdict.PASS

    @property
    def reason(self) -> str:
        first = decisive(self.checks)
        if first is None:
            reasons = "; ".join(f"{check.name}: {check.reason}" for check in self.checks)
            return f"atomic: {reasons}" if self.atomic else reasons
        if first.name in _HARDENING:
            lacks = "; and ".join(c.reason for c in self.checks if c.name in _HARDENING and c.verdict is first.verdict)
            return f"atomic, but {lacks}" if self.atomic else lacks
        return f"unsafe: {first.reason}" if first.verdict is Verdict.FAIL else first.reason

    def __str__(self) -> str:
        return "\n".join(f"{check.verdict.upper()} {check.name}: {check.reason}" for check in self.checks)

"""What a case is made of."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Case:
    """One bug, between a release that has it and one that has its fix."""

    name: str
    bug: str  # what went wrong, in a sentence
    source: str  # the fix: its address, or where to see it in the two wheels
    # Pins for pip, between spaces. The first is the library, and the rest are what that release alone needs.
    bad: str
    fixed: str
    companions: str = ""  # what both need, and the nightly job's environment lacks

    proof: str  # `file:function` in `proofs`, which measures the wrong quantity with no harness
    right: float  # what the proof must measure in the fixed release, and must not in the bad one

    driver: str  # a file in `drivers`, and its arguments
    # The same with arguments that keep it clear of the bug. If the releases then compute the same, the bug was the
    # cause of their difference. Empty where no argument can do that.
    control: str = ""

    trial: Literal["audit", "preempt", "repeat", "options"]  # the last two are forms of `compare`
    check: str  # the check of that trial that speaks of this bug, or comes nearest to it

    @property
    def library(self) -> str:
        return self.bad.partition("==")[0]

    def pins(self, release: str) -> list[str]:
        """All that `bad` or `fixed` runs with, the library first."""
        return [*release.split(), *self.companions.split()]


def version_of(release: str) -> str:
    return release.split()[0].partition("==")[2]

"""What came of each case, what that counts as, and the results that are on record."""

from pathlib import Path
from typing import Literal

import msgspec

RECORDED = Path(__file__).with_name("recorded.json")

#: What `compare` made of the two releases. An `error` is a crash of one side, which tells nothing of a silent bug.
Together = Literal["identical", "rounding", "different", "error", "inconclusive"]


class Alone(msgspec.Struct):
    """One release in the case's trial."""

    verdict: str
    check: str  # the verdict of the case's check
    failed: list[str]  # all the checks that failed


class Result(msgspec.Struct):
    proof: tuple[float, float]  # what it measured in the bad release, and in the fixed one
    is_proved: bool
    bad: Alone
    fixed: Alone
    together: Together
    control: Together | None

    @property
    def is_found(self) -> bool:
        """The case's check fails the bad release, and finds nothing wrong with the fixed one."""
        return self.bad.check == "fail" and self.fixed.check in ("pass", "not_applicable")

    @property
    def is_found_cleanly(self) -> bool:
        """No other check has a word against the fixed release either."""
        return self.is_found and self.fixed.verdict == "pass"

    @property
    def is_told_apart(self) -> bool:
        return self.together == "different"

    @property
    def is_isolated(self) -> bool:
        """Told apart, and the releases compute the same where the driver keeps clear of the bug."""
        return self.is_told_apart and self.control in ("identical", "rounding")


def setbacks(now: Result, recorded: Result | None) -> list[str]:
    """The ways in which a result is worse than the one on record. With none on record, only its proof must hold."""
    found = [] if now.is_proved else [f"its proof does not hold: it measured {now.proof[0]}, and then {now.proof[1]}"]
    if not recorded:
        return found
    if recorded.is_found and not now.is_found:
        found.append("it is no longer found alone")
    if recorded.is_told_apart and not now.is_told_apart:
        found.append("its releases are no longer told apart")
    elif recorded.is_isolated and not now.is_isolated:
        found.append("its control no longer computes the same")
    if recorded.fixed.verdict == "pass" and now.fixed.verdict == "inconclusive":
        found.append("its fixed release is now inconclusive")
    accusations = [check for check in now.fixed.failed if check not in recorded.fixed.failed]
    return found + [f"its fixed release now fails {check}" for check in accusations]


def read_recorded() -> dict[str, Result]:
    return msgspec.json.decode(RECORDED.read_bytes(), type=dict[str, Result])


def record(results: dict[str, Result]) -> None:
    """With a line for each case, so that a change of one is a short diff."""
    lines = [f'"{name}": {msgspec.json.encode(result).decode()}' for name, result in sorted(results.items())]
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8", newline="\n")

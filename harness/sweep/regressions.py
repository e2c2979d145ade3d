"""Is a sweep worse than its baseline? One-sided tests, with Holm's correction over all of them."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from scipy import stats

from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.sweep.estimates import values
from harness.sweep.records import Record

#: How much slower a measure may be for nothing. Clocks differ from one machine and day to the next; steps do not.
ALLOWANCES = {"steps": 1.0, "seconds": 1.25, "recovery_seconds": 1.25}


class _Test(NamedTuple):
    name: str
    p: float
    least_p: float  # what the worst imaginable sweep of this size would give
    change: str


def compare(baseline: Sequence[Record], now: Sequence[Record], alpha: float) -> list[Finding]:
    """If nothing got worse, the chance that any finding fails is at most `alpha`."""
    findings, tests = [], list[_Test]()
    for scenario in dict.fromkeys(record.scenario for record in now):
        old, new = (
            [r for r in records if r.scenario == scenario and not r.twin and r.outcome != "lost"]
            for records in (baseline, now)
        )
        if old and new:
            tests += _tests(scenario, old, new)
        else:
            findings.append(inconclusive(f"the {'sweep' if old else 'baseline'} has no run of it").named(scenario))
        if new and not any(record.outcome == "passed" for record in new):
            findings.append(inconclusive("no run passed, so there is nothing to time").named(scenario))
    rejecting = True
    for rank, test in enumerate(sorted(tests, key=lambda test: test.p)):
        rejecting = rejecting and test.p <= alpha / (len(tests) - rank)
        if rejecting:
            finding = failed(f"regression: {test.change} (p = {test.p:.2g})")
        elif test.least_p > alpha / len(tests):
            finding = inconclusive(f"too few seeds to tell: {test.change}")
        else:
            finding = passed(f"no regression: {test.change} (p = {test.p:.2g})")
        findings.append(finding.named(test.name))
    return sorted(findings, key=lambda finding: finding.name)


def _tests(scenario: str, old: list[Record], new: list[Record]) -> Iterator[_Test]:
    before, after = (sum(record.outcome == "passed" for record in records) for records in (old, new))
    p = _fewer(before, len(old), after, len(new))
    change = f"{before} of {len(old)} passed, and now {after} of {len(new)}"
    yield _Test(f"{scenario}: pass rate", p, _fewer(before, len(old), 0, len(new)), change)
    for measure, allowance in ALLOWANCES.items():
        if (then := values(old, measure)) and (later := values(new, measure)):
            allowed = [value * allowance for value in then]
            worst = [max(allowed) + 1 + index for index in range(len(later))]
            change = f"the median was {median(then):,.6g}, and is now {median(later):,.6g}"
            yield _Test(f"{scenario}: {measure}", _larger(later, allowed), _larger(worst, allowed), change)


def _fewer(before: int, old_runs: int, after: int, new_runs: int) -> float:
    return float(stats.fisher_exact([[after, new_runs - after], [before, old_runs - before]], "less").pvalue)


def _larger(sample: list[float], reference: list[float]) -> float:
    if len({*sample, *reference}) == 1:
        return 1.0
    return float(stats.mannwhitneyu(sample, reference, alternative="greater").pvalue)

"""Is a sweep worse than its baseline?"""

from collections.abc import Sequence
from statistics import fmean, median
from typing import NamedTuple

from msgspec import Struct

from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed
from harness.measures import tolerances
from harness.sweep import curves, significance
from harness.sweep.intervals import Estimate, detectable_drop, typical_change
from harness.sweep.records import Record, all_identical, distinct, judged, values
from harness.sweep.significance import Question


class Effect(Struct, frozen=True, kw_only=True):
    scenario: str
    measure: str
    baseline: float  # the mean
    now: float
    change: Estimate
    confidence: float | None  # of the change's interval
    detectable_drop: float | None  # none if the seeds are too few for any


class Comparison(NamedTuple):
    findings: list[Finding]
    effects: list[Effect]


class _Measure(NamedTuple):
    scenario: str
    title: str
    change: str  # in words
    best_p: float  # what the worst imaginable sweep of this size would give
    returns: tuple[list[float], list[float]] | None = None  # old and new

    @property
    def name(self) -> str:
        return f"{self.scenario}: {self.title}"


def compare(
    baseline: Sequence[Record], now: Sequence[Record], alpha: float, times: bool = True, side_by_side: bool = False
) -> Comparison:
    """If nothing got worse, the chance that any finding fails is at most `alpha`."""
    gate = _Gate(alpha, times, side_by_side)
    for scenario in dict.fromkeys(record.scenario for record in now):
        gate.add(scenario, judged(baseline, scenario), judged(now, scenario))
    return gate.decide()


def identical_runs(scenario: str, runs: int, side: str = "sweep") -> Finding:
    reason = (
        f"the {side}'s {runs} runs are identical, so they count as one: pass the seed to the script, with "
        '"{seed}" in its command or by reading RL_HARNESS_SEED'
    )
    return inconclusive(reason).named(f"{scenario}: seeds")


class _Gate:
    """Collects the tests of every scenario, because each one's threshold depends on all the others."""

    def __init__(self, alpha: float, times: bool, side_by_side: bool) -> None:
        self._alpha, self._times, self._side_by_side = alpha, times, side_by_side
        self._remarks: list[Finding] = []
        self._questions: list[Question] = []
        self._measures: dict[str, _Measure] = {}

    def add(self, scenario: str, old: list[Record], new: list[Record]) -> None:
        if cause := next((record.wrong_code for record in old if record.wrong_code), None):
            self._remarks.append(inconclusive(f"cannot compare with the commit: {cause}").named(f"{scenario}: code"))
            return
        for side, runs in (("sweep", new), ("baseline", old)):
            if not runs:
                self._remarks.append(inconclusive(f"the {side} has no run of it").named(scenario))
                return
            if all_identical(runs):
                self._remarks.append(identical_runs(scenario, len(runs), side))
                return
        old, new = distinct(old), distinct(new)
        if not any(record.outcome == "passed" for record in new):
            self._remarks.append(inconclusive(f"no run passed; the first: {new[0].reason}").named(scenario))
        self._add_pass_rate(scenario, old, new)
        self._add_returns(scenario, old, new)
        allowances = {"steps": 1.0, "seconds": tolerances.SLOWER_CLOCK, "recovery_seconds": tolerances.SLOWER_CLOCK}
        if not self._side_by_side and any(record.curve for record in old):
            allowances["seconds"] = tolerances.SLOWER_ON_ANOTHER_DAY
        for measure in allowances if self._times else ["steps"]:
            self._add_cost(scenario, measure, old, new, allowances[measure])

    def _add_pass_rate(self, scenario: str, old: list[Record], new: list[Record]) -> None:
        before, after = (sum(record.outcome == "passed" for record in runs) for runs in (old, new))
        change = f"{before} of {len(old)} passed, and now {after} of {len(new)}"
        if not before:
            reason = f"no run of the baseline passed; the first: {old[0].reason}"
            self._remarks.append(inconclusive(reason).named(f"{scenario}: pass rate"))
            return
        best_p = significance.fewer_passes(before, len(old), 0, len(new)).p
        test = significance.fewer_passes(before, len(old), after, len(new))
        self._ask([_Measure(scenario, "pass rate", change, best_p)], [test])

    def _add_cost(self, scenario: str, measure: str, old: list[Record], new: list[Record], allowance: float) -> None:
        before, after = values(old, measure), values(new, measure)
        if before and after:
            change = f"the median was {median(before):,.6g}, and is now {median(after):,.6g}"
            test = significance.larger_ranks([value * allowance for value in before], after, self._alpha)
            best_p = significance.least_p(len(before), len(after), self._alpha)
            self._ask([_Measure(scenario, measure, change, best_p)], [test])
        elif after and any(record.outcome == "passed" for record in old):
            # Where there are no returns, the steps are all that says how well it learns.
            is_needed = measure == "steps" and not any(record.curve for record in old)
            say = inconclusive if is_needed else not_applicable
            remark = say("not compared, since the baseline holds none; save it again")
            self._remarks.append(remark.named(f"{scenario}: {measure}"))

    def _add_returns(self, scenario: str, old: list[Record], new: list[Record]) -> None:
        if all(record.curve is None for record in (*old, *new)):
            return
        for side, runs in (("sweep", new), ("baseline", old)):
            if all_identical(runs, whatever_the_faults=True):  # stalls differ from seed to seed, but teach nothing
                self._remarks.append(identical_runs(scenario, len(runs), side))
                return
        old, new = distinct(old, whatever_the_faults=True), distinct(new, whatever_the_faults=True)
        if obstacle := _why_returns_cannot_be_compared(old, new):
            self._remarks.append(obstacle.named(f"{scenario}: returns"))
            return
        # Runs that failed count too: leaving out those that missed `min_return` would hide the very drop.
        count = sum(bool(record.curve) for record in old)
        finals = [record.final_return or 0.0 for record in (*old, *new) if record.curve]
        areas = curves.areas([record.curve for record in (*old, *new) if record.curve])
        tests = significance.lower_means([finals[:count], areas[:count]], [finals[count:], areas[count:]], self._alpha)
        best_p = 2 * significance.least_p(count, len(finals) - count, self._alpha)
        measures = []
        for title, sample in (("final return", finals), ("area under the curve", areas)):
            before, after = sample[:count], sample[count:]
            change = f"the mean was {fmean(before):,.5g}, and is now {fmean(after):,.5g}"
            measures.append(_Measure(scenario, title, change, best_p, (before, after)))
        self._ask(measures, tests, tolerances.WEIGHT_OF_RETURNS)

    def _ask(self, measures: list[_Measure], tests: list[significance.Test], weight: int = 1) -> None:
        names = [measure.name for measure in measures]
        self._measures.update(zip(names, measures, strict=True))
        self._questions.append(Question(dict(zip(names, tests, strict=True)), weight))

    def decide(self) -> Comparison:
        raised = significance.alarms(self._questions, self._alpha)
        total = significance.total_weight(self._questions, self._alpha)
        findings, effects = list(self._remarks), []
        for question in self._questions:
            level = self._alpha * question.weight / max(total, question.weight)
            for name, test in question.tests.items():
                measure = self._measures[name]
                enough = measure.best_p <= level
                if name in raised:
                    finding = failed(f"regression: {measure.change} (p = {test.p:.2g})")
                elif enough:
                    finding = passed(f"no regression: {measure.change} (p = {test.p:.2g})")
                else:
                    finding = inconclusive(f"too few seeds to tell: {measure.change}")
                findings.append(finding.named(name))
                if measure.returns:
                    effects.append(_effect(measure, *measure.returns, level / len(question.tests) if enough else None))
        return Comparison(sorted(findings, key=lambda finding: finding.name), effects)


def _why_returns_cannot_be_compared(old: list[Record], new: list[Record]) -> Finding | None:
    if all(record.curve is None for record in old):
        return inconclusive("the baseline holds none, so a drop could not show; save it again")
    for side, runs in (("sweep", new), ("baseline", old)):
        if not any(record.curve for record in runs):
            return inconclusive(f"no run of the {side} has a return to compare: an episode must end, at a finite one")
    before, after = ({record.env for record in runs if record.curve} for runs in (old, new))
    if not before & after:
        return inconclusive(f"the baseline is of another env: {min(before) or 'none is named'}, not {min(after)}")
    return None


def _effect(measure: _Measure, old: list[float], new: list[float], level: float | None) -> Effect:
    change, confidence = typical_change(old, new)
    return Effect(
        scenario=measure.scenario,
        measure=measure.title,
        baseline=fmean(old),
        now=fmean(new),
        change=change,
        confidence=confidence,
        detectable_drop=detectable_drop(old, new, level) if level else None,
    )

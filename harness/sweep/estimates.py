"""One scenario's figures, each with a 95% interval where there are runs enough."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from harness.sweep import curves
from harness.sweep.intervals import Estimate, around_median, rate
from harness.sweep.records import Outcome, Record, distinct, judged, values


class Summary(Struct, frozen=True, kw_only=True):
    scenario: str
    runs: int  # without the lost ones
    outcomes: dict[Outcome, int]
    twin_outcomes: dict[Outcome, int]
    pass_rate: Estimate | None
    final_return: Estimate | None
    area_under_curve: Estimate | None
    steps: Estimate | None
    seconds: Estimate | None
    recovery_seconds: Estimate | None
    steps_cost: Estimate | None  # with faults over without, on the seeds where both passed
    seconds_cost: Estimate | None


def summarize(scenario: str, records: Sequence[Record]) -> Summary:
    own = [record for record in records if record.scenario == scenario and not record.twin]
    twins = {record.seed: record for record in records if record.scenario == scenario and record.twin}
    finished = judged(records, scenario)
    runs = distinct(finished)  # a run that is repeated must not narrow an interval
    passed = [record for record in runs if record.outcome == "passed"]
    pairs = [(r, twins[r.seed]) for r in passed if r.seed in twins and twins[r.seed].outcome == "passed"]
    return Summary(
        scenario=scenario,
        runs=len(finished),
        outcomes=dict(Counter(record.outcome for record in own)),
        twin_outcomes=dict(Counter(record.outcome for record in twins.values())),
        pass_rate=rate(len(passed), len(runs)) if runs else None,
        final_return=_typical([record.final_return for record in runs if record.final_return is not None]),
        area_under_curve=_typical(curves.areas([record.curve for record in runs if record.curve])),
        steps=_typical(values(runs, "steps")),
        seconds=_typical(values(runs, "seconds")),
        recovery_seconds=_typical(values(runs, "recovery_seconds")),
        steps_cost=_cost(pairs, "steps"),
        seconds_cost=_cost(pairs, "seconds"),
    )


def _typical(sample: list[float]) -> Estimate | None:
    return around_median(_middle_mean(sample), sample) if sample else None


def _cost(pairs: list[tuple[Record, Record]], measure: str) -> Estimate | None:
    known = [(a, b) for faulty, twin in pairs if (a := getattr(faulty, measure)) and (b := getattr(twin, measure))]
    if not known:
        return None
    ratio = _middle_mean([a for a, _ in known]) / _middle_mean([b for _, b in known])
    return around_median(ratio, [a / b for a, b in known])


def _middle_mean(sample: list[float]) -> float:
    quarter = len(sample) // 4
    return fmean(sorted(sample)[quarter : len(sample) - quarter])

"""One scenario's figures, each with a 95% interval."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from scipy import stats

from harness.sweep.records import Outcome, Record


class Estimate(Struct, frozen=True):
    value: float
    low: float | None = None  # one run gives no interval
    high: float | None = None

    def format(self, form: str) -> str:
        if self.low is None or self.high is None:
            return format(self.value, form)
        return f"{self.value:{form}} [{self.low:{form}}, {self.high:{form}}]"


class Summary(Struct, frozen=True, kw_only=True):
    scenario: str
    runs: int  # without the lost ones
    outcomes: dict[Outcome, int]
    twin_outcomes: dict[Outcome, int]
    pass_rate: Estimate | None
    steps: Estimate | None
    seconds: Estimate | None
    recovery_seconds: Estimate | None
    steps_cost: Estimate | None  # with faults over without, on the seeds where both passed
    seconds_cost: Estimate | None


def summarize(scenario: str, records: Sequence[Record]) -> Summary:
    own = [record for record in records if record.scenario == scenario and not record.twin]
    twins = {record.seed: record for record in records if record.scenario == scenario and record.twin}
    judged, passed = [r for r in own if r.outcome != "lost"], [r for r in own if r.outcome == "passed"]
    pairs = [(r, twins[r.seed]) for r in passed if r.seed in twins and twins[r.seed].outcome == "passed"]
    return Summary(
        scenario=scenario,
        runs=len(judged),
        outcomes=dict(Counter(record.outcome for record in own)),
        twin_outcomes=dict(Counter(record.outcome for record in twins.values())),
        pass_rate=_rate(len(passed), len(judged)),
        steps=_bootstrap(_middle_mean, values(own, "steps")),
        seconds=_bootstrap(_middle_mean, values(own, "seconds")),
        recovery_seconds=_bootstrap(_middle_mean, values(own, "recovery_seconds")),
        steps_cost=_cost(pairs, "steps"),
        seconds_cost=_cost(pairs, "seconds"),
    )


def values(records: Sequence[Record], measure: str) -> list[float]:
    """Of the runs that passed: a failed one ends at some unrelated time."""
    return [x for record in records if record.outcome == "passed" and (x := getattr(record, measure)) is not None]


def _rate(successes: int, trials: int) -> Estimate | None:
    if not trials:
        return None
    interval = stats.binomtest(successes, trials).proportion_ci(method="exact")
    return Estimate(successes / trials, float(interval.low), float(interval.high))


def _cost(pairs: list[tuple[Record, Record]], measure: str) -> Estimate | None:
    known = [(a, b) for faulty, twin in pairs if (a := getattr(faulty, measure)) and (b := getattr(twin, measure))]
    return _bootstrap(_ratio, [a for a, _ in known], [b for _, b in known])


def _middle_mean(sample: Any, axis: int = -1) -> Any:
    return stats.trim_mean(sample, 0.25, axis=axis)


def _ratio(above: Any, below: Any, axis: int = -1) -> Any:
    return _middle_mean(above, axis) / _middle_mean(below, axis)


def _bootstrap(statistic: Callable[..., Any], *samples: list[float]) -> Estimate | None:
    if len(samples[0]) < 2:
        return Estimate(float(statistic(*samples))) if samples[0] else None
    options = {"paired": len(samples) > 1, "vectorized": True, "n_resamples": 2000, "method": "percentile"}
    interval = stats.bootstrap(samples, statistic, rng=np.random.default_rng(0), **options).confidence_interval
    return Estimate(float(statistic(*samples)), float(interval.low), float(interval.high))

import numpy as np
import pytest

from harness.history.verdict import overall
from harness.sweep.estimates import summarize
from harness.sweep.records import Record
from harness.sweep.regressions import compare
from harness.sweep.results import judge_sweep


def sweep(seed, seeds=20, slowdown=1.0, rate=0.9):
    random = np.random.default_rng(seed)
    return [
        Record(
            scenario=name,
            seed=index,
            outcome="passed" if random.random() < rate else "missed_return",
            steps=768 * round(12 * slowdown * random.lognormal(0, 0.4)),
            seconds=3 * random.lognormal(0, 0.3),
        )
        for name in "ab"
        for index in range(seeds)
    ]


def test_the_figures_are_the_textbook_ones():
    steps = [1, 10, 20, 30, 40, 50, 60, 1000]
    records = [Record(scenario="a", seed=i, outcome="passed", steps=2 * n) for i, n in enumerate(steps)]
    twins = [Record(scenario="a", seed=i, twin=True, outcome="passed", steps=n) for i, n in enumerate(steps)]
    others = [Record(scenario="a", seed=9, outcome=outcome) for outcome in ("timed_out", "missed_return", "lost")]
    summary = summarize("a", records + twins + others)
    assert summary.outcomes == {"passed": 8, "timed_out": 1, "missed_return": 1, "lost": 1}
    rate = summary.pass_rate
    assert (rate.value, rate.low, rate.high) == pytest.approx((0.8, 0.4439, 0.9748), abs=1e-4)
    assert summary.steps.low < summary.steps.value == 70 < summary.steps.high
    assert summary.steps_cost.value == 2


def test_false_alarms_stay_under_the_stated_rate():
    verdicts = [overall(compare(sweep(2 * n), sweep(2 * n + 1), alpha=0.1)) for n in range(150)]
    assert verdicts.count("fail") <= 15
    assert "inconclusive" not in verdicts


@pytest.mark.parametrize(("change", "name"), [({"slowdown": 2}, "a: steps"), ({"rate": 0.2}, "a: pass rate")])
def test_a_real_regression_is_caught_and_an_improvement_is_not(change, name):
    assert name in [
        finding.name for finding in compare(sweep(0), sweep(1, **change), 0.05) if finding.verdict == "fail"
    ]
    assert overall(compare(sweep(1, **change), sweep(0), 0.05)) != "fail"


def test_missing_evidence_is_inconclusive():
    assert overall(compare(sweep(0, seeds=3), sweep(1, seeds=3, slowdown=9), 0.05)) == "inconclusive"
    assert overall(compare(sweep(0)[:20], sweep(0), 0.05)) == "inconclusive"
    assert overall(compare(sweep(0, rate=0), sweep(0, rate=0), 0.05)) == "inconclusive"
    assert judge_sweep([Record(scenario="a", seed=0, outcome="lost")], None, 0.05).verdict == "inconclusive"

from itertools import combinations

import numpy as np
import pytest
from msgspec.structs import replace

from harness.history.verdict import overall
from harness.sweep import curves, significance
from harness.sweep.estimates import summarize
from harness.sweep.intervals import around_median, typical_change
from harness.sweep.records import Record
from harness.sweep.regressions import compare
from harness.sweep.results import judge_sweep
from tests.sweep.simulated import SHAPES, faulty_sweep, learning_sweep, run


def verdict(old, new, alpha=0.05, **options):
    return overall(compare(old, new, alpha, **options).findings)


def findings(old, new):
    return {finding.name: finding for finding in compare(old, new, 0.05).findings}


def test_the_figures_are_the_textbook_ones():
    steps = [1, 10, 20, 30, 40, 50, 60, 1000]
    records = [Record(scenario="a", seed=i, outcome="passed", steps=2 * n, seconds=1) for i, n in enumerate(steps)]
    twins = [Record(scenario="a", seed=i, twin=True, outcome="passed", steps=n, seconds=1) for i, n in enumerate(steps)]
    others = [Record(scenario="a", seed=9, outcome=each, seconds=1) for each in ("timed_out", "missed_return", "lost")]
    summary = summarize("a", records + twins + others)
    assert summary.outcomes == {"passed": 8, "timed_out": 1, "missed_return": 1, "lost": 1}
    rate = summary.pass_rate
    assert (rate.value, rate.low, rate.high) == pytest.approx((0.8, 0.4439, 0.9748), abs=1e-4)
    assert (summary.steps.low, summary.steps.value, summary.steps.high) == (2, 70, 2000)
    assert summary.steps_cost.value == 2


def test_ties_get_their_exact_p():
    assert significance.larger_ranks([1000] * 30, [1200] + [1000] * 4, 0.05).p == pytest.approx(5 / 35, abs=0.005)
    assert significance.larger_ranks([1000] * 5, [1200] * 3 + [1000] * 2, 0.05).p == pytest.approx(21 / 252)
    assert (
        significance.larger_ranks([1, 2, 4], [3], 0.05)
        == significance.larger_ranks([2], [1, 3, 4], 0.05)
        == (0.5, 0.25)
    )
    [tied] = significance.lower_means([[0.1, 0.7, 0.2]], [[0.7, 0.2, 0.1]], 0.05)
    assert tied.p == 14 / 20


@pytest.mark.parametrize("shape", ["normal", "solved or stuck"])
def test_of_all_ways_to_split_the_same_runs_at_most_alpha_raise_an_alarm(shape):
    """This is the false-alarm rate itself, with no sampling error. The times spread enough to raise alarms too."""
    runs = [replace(each, seconds=3.0**each.seed) for each in learning_sweep(1, shape, seeds=10)]
    splits = [(list(old), [each for each in runs if each not in old]) for old in combinations(runs, 5)]
    assert 0 < [verdict(*split) for split in splits].count("fail") <= 0.05 * len(splits)


def test_false_alarms_stay_under_the_stated_rate_over_several_scenarios():
    verdicts = [verdict(faulty_sweep(2 * n, seeds=5), faulty_sweep(2 * n + 1, seeds=5), alpha=0.2) for n in range(60)]
    assert verdicts.count("fail") <= 12


@pytest.mark.parametrize(("change", "name"), [({"slowdown": 2}, "a: steps"), ({"rate": 0.2}, "a: pass rate")])
def test_a_real_regression_is_caught_and_an_improvement_is_not(change, name):
    assert findings(faulty_sweep(0), faulty_sweep(1, **change))[name].verdict == "fail"
    assert verdict(faulty_sweep(1, **change), faulty_sweep(0)) != "fail"


def test_five_seeds_do_for_three_scripts_at_once():
    old = [each for name in "abc" for each in learning_sweep(0, name=name)]
    new = [each for name in "abc" for each in learning_sweep(1, name=name, drop=300 * (name == "b"))]
    others = [name for name, finding in findings(old, new).items() if finding.verdict != "pass"]
    assert others == ["b: area under the curve", "b: final return"]


def test_each_measure_of_the_returns_finds_what_the_other_misses():
    old = [run("a", seed, 400 + 9 * seed, 500) for seed in range(5)]
    slower = findings(old, [run("a", seed, 100 + seed, 500) for seed in range(5)])
    assert (slower["a: area under the curve"].verdict, slower["a: final return"].verdict) == ("fail", "pass")
    collapsed = findings(old, [run("a", seed, 500 + seed, 300) for seed in range(5)])
    assert (collapsed["a: area under the curve"].verdict, collapsed["a: final return"].verdict) == ("pass", "fail")


def test_runs_that_failed_still_count_for_the_returns():
    new = [replace(each, outcome="missed_return") if each.seed else each for each in learning_sweep(1, drop=300)]
    assert findings(learning_sweep(0), new)["a: final return"].verdict == "fail"


def test_a_run_that_stops_once_it_has_learnt_loses_no_area():
    quick, slow = ((1, 0.0), (100, 500.0)), ((1, 0.0), (500, 500.0), (1000, 500.0))
    of_quick, of_slow = curves.areas([quick, slow])
    assert (of_quick, of_slow) == pytest.approx((475, 375), abs=5)


def test_times_can_be_left_out():
    old = learning_sweep(0)
    slow = [replace(each, seconds=9 * each.seconds) for each in old]
    assert (verdict(old, slow), verdict(old, slow, times=False)) == ("fail", "pass")


def test_identical_runs_are_neither_a_pass_nor_five_witnesses():
    good, bad = ([run("a", seed, value, value, fingerprint=str(value)) for seed in range(5)] for value in (400, 300))
    for old, new in ((good, good), (good, bad), (learning_sweep(0), bad), (good, learning_sweep(0))):
        [finding] = compare(old, new, 0.05).findings
        assert finding.verdict == "inconclusive"
        assert "{seed}" in finding.reason
    assert judge_sweep(good, None, 0.05).verdict == "inconclusive"
    two_of_a_kind = [run("a", seed, seed % 2, seed % 2, fingerprint=str(seed % 2)) for seed in range(10)]
    assert verdict(learning_sweep(0), two_of_a_kind) == "inconclusive"


def test_missing_evidence_is_inconclusive():
    assert verdict(faulty_sweep(0, seeds=3), faulty_sweep(1, seeds=3, slowdown=9)) == "inconclusive"
    assert verdict(faulty_sweep(0, seeds=6)[:6], faulty_sweep(0, seeds=6)) == "inconclusive"
    assert verdict(faulty_sweep(0, rate=0), faulty_sweep(0, rate=0)) == "inconclusive"
    assert judge_sweep([Record(scenario="a", seed=0, outcome="lost", seconds=0)], None, 0.05).verdict == "inconclusive"
    sound = learning_sweep(0)
    for change in ({"curve": ()}, {"env": "Acrobot-v1"}):
        assert verdict(sound, [replace(each, **change) for each in sound]) == "inconclusive"
    assert verdict([replace(each, outcome="failed") for each in sound], sound) == "inconclusive"
    for seeds in (1, 2, 3):
        few = compare(learning_sweep(0, seeds=seeds), learning_sweep(1, seeds=seeds, drop=300), 0.05)
        assert overall(few.findings) == "inconclusive"
        assert [(effect.change.low, effect.detectable_drop) for effect in few.effects] == [(None, None)] * 2


def test_a_baseline_of_the_first_release_cannot_show_that_returns_held():
    old = [replace(each, curve=None, final_return=None) for each in learning_sweep(0)]
    assert verdict(old, learning_sweep(0)) == "inconclusive"
    assert "save it again" in findings(old, learning_sweep(0))["a: returns"].reason


def test_a_baseline_with_neither_steps_nor_returns_cannot_show_that_learning_held():
    old = [replace(each, steps=None) for each in faulty_sweep(0)]
    assert verdict(old, faulty_sweep(1, slowdown=3)) == "inconclusive"
    with_steps = [replace(each, steps=100) for each in learning_sweep(0)]
    assert verdict(learning_sweep(0), with_steps) == "pass"
    assert "not compared" in findings(learning_sweep(0), with_steps)["a: steps"].reason


@pytest.mark.parametrize("shape", SHAPES)
def test_the_intervals_cover_as_often_as_they_say(shape):
    random, draw, tries = np.random.default_rng(0), SHAPES[shape], 400
    assert around_median(1, draw(random, 5)).low is None
    middle = np.median(draw(random, 100_001))
    intervals = [around_median(float(np.median(sample)), sample) for sample in draw(random, (tries, 6))]
    assert np.mean([each.low <= middle <= each.high for each in intervals]) >= 0.95
    change = np.median(draw(random, 100_001) - SHAPES["normal"](random, 100_001))
    changes = [typical_change(SHAPES["normal"](random, 5), draw(random, 5)) for _ in range(tries)]
    assert (
        np.mean([each.low <= change <= each.high for each, _ in changes]) >= changes[0][1] - 0.03
    )  # 2 standard errors


def test_a_drop_of_the_detectable_size_is_mostly_found_and_half_of_it_is_not():
    pairs = [(learning_sweep(2 * n), 2 * n + 1) for n in range(40)]
    drop = np.mean([compare(old, learning_sweep(seed), 0.05).effects[0].detectable_drop for old, seed in pairs])

    def found(size):
        return np.mean(
            [findings(old, learning_sweep(n, drop=size))["a: final return"].verdict == "fail" for old, n in pairs]
        )

    assert found(drop / 2) < 0.5 < 0.7 <= found(drop)

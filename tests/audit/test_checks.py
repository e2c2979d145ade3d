"""The checks, on numbers that no script at hand gives."""

from dataclasses import replace
from itertools import product

import pytest

from harness.checks.audit import CHECKS
from harness.history.audit_events import Place, WeightSeen, WeightsWatched
from harness.measures.audit.acting.bounds import Bounds, Reach
from harness.measures.audit.acting.memory import Memory, Trace
from harness.measures.audit.copies import CopyUse
from harness.measures.audit.credit import Credit
from harness.measures.audit.doubts import termination_looks, truncation_looks
from harness.measures.audit.episode_ends import EndsMet
from harness.measures.audit.frozen.bootstrapping import Bootstraps, LastSteps
from harness.measures.audit.frozen.credit import CreditTrace
from harness.measures.audit.seeds import Seeding
from harness.measures.audit.targets import Targets

PLACES = [Place(1, 2, 9)]
ENDS = EndsMet(terminations=9, truncations=9, ignored=[], never=None, time_limit=None, scripts_limit=False)
LEAK = CreditTrace("first", "value", PLACES, True, 1.0, False, 0.0, {"truncation": 0.9}, [], [], None, "train.py:2")
UNMOVED = LastSteps(PLACES, final_observation=0.0, next_episode=0.0)


def judged(check, *numbers):
    return CHECKS[check].__wrapped__(*numbers)


@pytest.mark.parametrize(
    ("use", "ran_to_end", "verdict"),
    [
        ("bootstrap", True, "fail"),
        ("acting", True, "fail"),
        ("ratio", True, "fail"),
        ("bootstrap", False, "inconclusive"),
        ("unknown", True, "inconclusive"),
        ("other", True, "pass"),
        ("other", False, "pass"),
    ],
)
def test_a_copy_that_stays_is_judged_by_its_use(use, ran_to_end, verdict):
    counts = {"calls": 50, "updates": 50, "trained": 4, "ignored_for": 0, "targets": 2, "followed": 1, "stale_for": 50}
    stale = [WeightSeen(shape=[2, 64], line="train.py:1")]
    weights = WeightsWatched(**counts, unmoved=[], carried=None, stale=stale, line="train.py:2")
    assert judged("targets_follow", Targets(weights, ran_to_end, CopyUse(use))).verdict == verdict


@pytest.mark.parametrize(
    ("own_value", "verdict", "says"),
    [(0.01, "pass", "the step before"), (1.0, "fail", "neither"), (None, "pass", "was not seen")],
)
def test_a_truncations_source_is_named_only_if_it_was_seen(own_value, verdict, says):
    bootstraps = Bootstraps(UNMOVED, UNMOVED, flag=1.0, own_value=own_value, through_values=True, line="train.py:2")
    finding = judged("bootstraps_on_truncation", bootstraps, Credit([], []), ENDS)
    assert finding.verdict == verdict
    assert says in finding.reason


def test_another_tape_is_tried_just_where_a_check_would_accuse():
    verdict_of = {"sound": "pass", "wrong": "fail", "unknown": "inconclusive"}
    effects = (None, 0.5, 1.0)
    steps = [LastSteps(PLACES, *pair) for pair in product(effects, effects)]
    for numbers in product(steps, steps, effects, (None, 0.01, 1.0), (False, True)):
        bootstraps = Bootstraps(*numbers, line="train.py:2")
        assert judged("stops_at_termination", bootstraps).verdict == verdict_of[termination_looks(bootstraps)]
        for traces in ([], [LEAK]):
            finding = judged("bootstraps_on_truncation", bootstraps, Credit(traces, []), ENDS)
            assert finding.verdict == verdict_of[truncation_looks(bootstraps, leaks=bool(traces))]


@pytest.mark.parametrize(
    ("early", "late", "drift", "verdict"),
    [
        (0.0, 0.0, 0.0, "pass"),
        (0.1, 0.002, 0.05, "fail"),  # it fades
        (0.1, 0.09, 0.08, "pass"),  # a normaliser's drift
        (0.01, 0.04, 0.0, "fail"),  # a long memory
        (1e-5, 0.0, 0.0, "pass"),  # rounding
    ],
)
def test_a_memory_is_told_from_a_normalisers_drift(early, late, drift, verdict):
    seen = Memory([Trace("truncation", PLACES[0], early, late, drift)], advanced_twice=[])
    assert judged("memory_stays_in_episode", seen).verdict == verdict


@pytest.mark.parametrize(
    ("lowest", "highest", "verdict", "noted"),
    [
        (-2, 6, "pass", False),
        (-2, 2, "pass", True),
        (-6, 6, "pass", True),
        (0, 8, "fail", False),
        (0, 6, "fail", False),
    ],
)
def test_only_a_middle_that_is_added_wrongly_fails_on_lopsided_bounds(lowest, highest, verdict, noted):
    real = Reach(0, -2, 2, -2, 2, is_limited=True, settles_outside=False)
    lopsided = Reach(0, -2, 6, lowest, highest, is_limited=True, settles_outside=lowest < -2 or highest > 6)
    finding = judged("actions_in_bounds", Bounds([real], [lopsided], outside=0, actions=99, env_limits=None))
    assert (finding.verdict, bool(finding.note)) == (verdict, noted)


@pytest.mark.parametrize(("env_limits", "verdict"), [(True, "pass"), (None, "pass"), (False, "fail")])
def test_actions_out_of_bounds_fail_only_if_the_env_was_seen_not_to_limit_them(env_limits, verdict):
    gaussian = Reach(0, -2, 2, -25, 25, is_limited=False, settles_outside=False)
    finding = judged("actions_in_bounds", Bounds([gaussian], [], outside=5, actions=99, env_limits=env_limits))
    assert (finding.verdict, bool(finding.note)) == (verdict, verdict == "pass")


@pytest.mark.parametrize(("credit", "verdict"), [(0.29, "pass"), (0.3, "fail")])
def test_credit_across_an_end_is_held_against_the_tolerance(credit, verdict):
    trace = replace(LEAK, across={"termination": 0.0, "truncation": credit})
    assert judged("credit_stays_in_episode", Credit([trace], []), ENDS).verdict == verdict


@pytest.mark.parametrize(
    ("seeds", "starts", "generators", "verdict"),
    [(0, 1, 1, "fail"), (2, 1, 1, "fail"), (1, 0, 0, "fail"), (1, 2, 2, "pass"), (0, 2, 1, "pass"), (0, 0, 0, "pass")],
)
def test_the_generators_outweigh_the_seeds_of_reset(seeds, starts, generators, verdict):
    assert judged("distinct_seeds", Seeding(2, seeds, starts, generators, first_seed="1")).verdict == verdict

"""The checks, on evidence that is built by hand."""

import pytest

from harness.checks.audit import CHECKS
from harness.history.audit_events import CopyTried, EndTried, Place, SeedsGiven, WeightSeen, WeightsWatched
from harness.history.model import History
from harness.scenario.model import Scenario


def judged(check, *events):
    return CHECKS[check](
        History(Scenario(trial="audit", target="command", command=["python", "train.py"]), list(events))
    )


def stale_copy(ran_to_end):
    counts = {"calls": 50, "updates": 50, "trained": 4, "ignored_for": 0, "targets": 1, "followed": 0, "stale_for": 50}
    stale = [WeightSeen(shape=[2, 64], line="train.py:1")]
    return WeightsWatched(**counts, unmoved=[], carried=None, stale=stale, line="train.py:2", ran_to_end=ran_to_end)


@pytest.mark.parametrize(
    ("use", "ran_to_end", "verdict"),
    [
        ("bootstrap", True, "fail"),
        ("acting", True, "fail"),
        ("ratio", True, "fail"),
        ("bootstrap", False, "inconclusive"),
        ("unknown", True, "inconclusive"),
        ("other", True, "not_applicable"),
        ("other", False, "not_applicable"),
    ],
)
def test_a_copy_that_stays_is_judged_by_its_use(use, ran_to_end, verdict):
    assert judged("targets_follow", stale_copy(ran_to_end), CopyTried(use=use)).verdict == verdict


def test_a_stored_run_that_never_tried_its_copy_still_fails():
    assert judged("targets_follow", stale_copy(ran_to_end=True)).verdict == "fail"


@pytest.mark.parametrize(
    ("own_value", "verdict", "says"),
    [(True, "pass", "the step before"), (False, "fail", "neither"), (None, "pass", "was not seen")],
)
def test_a_truncations_source_is_named_only_if_it_was_seen(own_value, verdict, says):
    sources = {"final_observation": False, "next_episode": False, "flag": True, "own_value": own_value}
    tried = EndTried(end="truncation", tried=[Place(1, 2, 9)], **sources, through_values=True, line="train.py:2")
    finding = judged("bootstraps_on_truncation", tried)
    assert finding.verdict == verdict
    assert says in finding.reason


@pytest.mark.parametrize(
    ("seeds", "starts", "chances", "verdict"),
    [
        ([[], []], (1, 1), (5, 5), "fail"),
        ([["1"], ["2"]], (1, 1), (5, 5), "fail"),
        ([["1"], ["1"]], (), (), "fail"),
        ([["1"], ["1"]], (1, 2), (5, 6), "pass"),
        ([[], []], (1, 2), (5, 5), "pass"),
        ([[], []], (), (), "pass"),
    ],
)
def test_the_generators_outweigh_the_seeds_of_reset(seeds, starts, chances, verdict):
    assert judged("distinct_seeds", SeedsGiven(seeds=seeds, starts=starts, chances=chances)).verdict == verdict

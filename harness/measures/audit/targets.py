"""Which target networks followed their sources. A copy that has not is *stale*."""

from dataclasses import dataclass

from harness.history.audit_events import WeightsWatched
from harness.history.audit_twins import Twin
from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable, measure, tolerances
from harness.measures.audit.copies import CopyUse, use_of_copies
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.bootstrapping import ends_experiment, value_layers
from harness.measures.audit.tapes import chosen_tape
from harness.measures.audit.weights import Learning, learning

FIXED_COPY = "a copy that stays fixed is no target: it is not bootstrapped from, and does not stand in for its source"


@dataclass(frozen=True)
class Targets:
    weights: WeightsWatched  # in the twin that was watched longest
    ran_to_end: bool
    stale_use: CopyUse | None = None  # None if no copy that is still in use is stale


@measure
def target_networks(history: History) -> Targets:
    (weights, ran_to_end), use = _watch_targets(history)
    was_dropped = weights.stale_for < tolerances.FEWEST_IDLE_UPDATES <= weights.updates
    if weights.stale and use and use.kind == "other":
        if not weights.followed:
            raise NoSubject(FIXED_COPY)
    elif not weights.stale or was_dropped:
        if not weights.followed and (weights.stale or not weights.targets):
            raise NoSubject("no network in use is a copy of a trained one")
        use = None
    return Targets(weights, ran_to_end, use)


def _watch_targets(history: History) -> tuple[Learning, CopyUse | None]:
    """A stale copy is watched for longer, unless it is meant to stay."""
    seen, tape = learning(history), chosen_tape(history)
    if own := _targets_with_own_weights(tape.base):
        seen = _seen_in(tape.live.start("live-targets", targets=own), before=seen)
    if not seen.weights.stale:
        return seen, None
    stale_at_first = {weight.layer for weight in seen.weights.stale}
    use = use_of_copies(history, seen.weights.stale, "copy")
    if use.kind == "other":
        return seen, use
    if not seen.ran_to_end:
        seen = _seen_in(tape.live.start("live-patient", targets=own, patient=True), before=seen)
    if seen.weights.stale and seen.ran_to_end:
        # A script that counts episodes, or stops at a good return, ends sooner on the tape than it would.
        seen = _seen_in(tape.live.start("live-real-env", targets=own, patient=True, real=True), before=seen)
    if seen.weights.stale and {weight.layer for weight in seen.weights.stale} != stale_at_first:
        use = use_of_copies(history, seen.weights.stale, "remaining-copy")
    return seen, use


def _targets_with_own_weights(base: BaseTwin) -> list[str]:
    """The layers that are bootstrapped from, and did not begin as copies of a trained one."""
    try:
        bootstrapping = ends_experiment(base).bootstrapping_layers
    except Unmeasurable:
        return []
    return value_layers(base).lasting(bootstrapping - value_layers(base).copies)


def _seen_in(twin: Twin, before: Learning) -> Learning:
    weights = twin.history.last(WeightsWatched)
    return Learning(weights, twin.ran_to_end) if weights else before._replace(ran_to_end=False)

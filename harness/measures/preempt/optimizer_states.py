"""Optimizers that do not have the state of the update that the weights come from."""

from harness.history import preempt_digests as digests
from harness.history.model import History
from harness.measures import NoSubject
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.optimizers import Pair, pairs_of
from harness.measures.preempt.ranks import for_each_rank
from harness.measures.preempt.restarts import clean_resumes


@for_each_rank
def optimizer_losses(history: History) -> list[Loss]:
    return [loss for pair in pairs_of(history) if (loss := _loss(pair))]


def loaded_states(history: History) -> dict[str, list[str]]:
    """For each optimizer that resumed with a state, its keys."""
    first = clean_resumes(history)[0]
    pairs = [pair for pair in pairs_of(history) if pair.restart is first and pair.met.state]
    if not pairs and not first_between_saves(optimizer_losses(history)):
        raise NoSubject("no optimizer keeps a state from one update to the next")
    return {pair.name: list(pair.met.state) for pair in pairs}


def _loss(pair: Pair) -> Loss | None:
    origin, state, due = pair.restart.resumed, pair.met.state, pair.before[-1].state
    assert origin
    with_those_weights = [step for step in pair.before if step.n >= origin.same_since] or pair.before[-1:]
    if any(digests.state_comes_from(state, step.state) for step in with_those_weights):
        return None
    if pair.may_be_fresh and (pair.would_follow or not state):
        return None
    keys = ", ".join(key for key in due if not digests.comes_from(state.get(key, ""), due[key]))
    opening = f"the weights are those of update {origin.update:,}, but {pair.name}"
    if not state:
        advice = "its first steps are those of a fresh optimizer; save and load its state_dict()"
        return Loss(pair.restart, f"{opening} has lost its state: {keys}", advice=advice)
    for step in (*pair.before, *pair.would_follow):
        if digests.state_comes_from(state, step.state):
            return Loss(pair.restart, f"{opening} has the state of update {origin.past.base + step.n:,}")
    return Loss(pair.restart, f"{opening} has another {keys}") if keys else None

from harness.checks.audit.common import accused, tensors, unmeasured
from harness.checks.common import counted
from harness.history.audit_events import WeightsWatched
from harness.history.model import History
from harness.history.verdict import Finding, inconclusive, passed

_FEWEST_UPDATES, _FEWEST_CALLS = 4, 100


def all_weights_train(history: History) -> Finding:
    """Every weight that gets a gradient is moved by some optimizer."""
    weights = history.last(WeightsWatched)
    if not weights or not weights.trained:
        return unmeasured(history, "weights", otherwise="no weight got a gradient twice")
    if not weights.unmoved:
        return passed(f"all {counted(weights.trained, 'weight tensor')} with a gradient moved")
    never_steps = not weights.updates and (weights.calls >= _FEWEST_CALLS or weights.ran_to_end)
    if weights.ignored_for < _FEWEST_UPDATES and not never_steps:
        return inconclusive(f"some weights have not moved, but only {counted(weights.updates, 'update')} came")
    everything = len(weights.unmoved) == weights.trained
    return accused(
        f"{len(weights.unmoved)} of {counted(weights.trained, 'weight tensor')} got gradients and never moved",
        watched=f"{counted(weights.calls, 'gradient')} and {counted(weights.updates, 'update')}",
        unmoved=tensors(weights.unmoved),
        so="no step applies a gradient; look for a missing step(), a zero_grad() right before it, or a rate of 0"
        if everything
        else "no optimizer holds them, or theirs never steps; if they are meant to be fixed, set requires_grad=False",
        update=weights.unmoved[0].line,
    )

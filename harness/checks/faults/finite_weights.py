from harness.checks.common import counted
from harness.history.events import Iteration
from harness.history.model import History
from harness.history.verdict import Finding, failed, not_applicable, passed


def finite_weights(history: History) -> Finding:
    """After every iteration, no weight is NaN or infinite."""
    seen = [iteration for iteration in history.of(Iteration) if iteration.weights_finite is not None]
    if not seen:
        return not_applicable("the target showed no weights")
    for iteration in seen:
        if not iteration.weights_finite:
            return failed(f"the weights were not finite after iteration {iteration.n}", seconds=iteration.t)
    return passed(f"the weights were finite after each of {counted(len(seen), 'iteration')}")

from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.learning.targets import IntoTargets, gradients_into_values


@needs(gradients_into_values)
def targets_detached(seen: IntoTargets) -> Finding:
    """No gradient flows through a target, or an advantage, into weights that learn."""
    for coupling in seen.trained:
        return accused(
            "a target is not detached: its gradient trains the value that it is bootstrapped from",
            found=f"the error of {coupling.step}, which also pulls on the value of step {coupling.other.step}",
            so="later values are dragged towards earlier ones; compute the target under no_grad()",
            update=coupling.line,
        )
    if seen.advantage_line:
        return accused(
            "an advantage is not detached: the policy's loss trains the value in it",
            found="a product of a log-probability and the value head's output, with a gradient for both",
            so="the value is pushed one way whatever the return is; detach the advantage",
            update=seen.advantage_line,
        )
    if seen.untrained:
        note = "the target network is not detached; nothing applies its gradient, so that only costs time"
        return passed("no target's gradient reaches the value that learns", note=note)
    return passed("no gradient flows through a target")

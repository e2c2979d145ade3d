from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.verdict import Finding, passed
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.rates import RateCourse, rate_course, rate_losses


@needs(rate_losses, rate_course)
def schedule_kept(losses: list[Loss], rate: RateCourse) -> Finding:
    """The learning rate goes on from the update that the weights come from."""
    if loss := first_between_saves(losses):
        return failure(loss)
    if rate.first == rate.saved == rate.resumed:
        return passed(f"the learning rate is {rate.resumed:.4g}, as it had been all along")
    gone = f"had gone from {rate.first:.4g} to {rate.saved:.4g}"
    return passed(f"the learning rate {gone}, and went on at {rate.resumed:.4g}")

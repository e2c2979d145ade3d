from harness.checks.evidence import needs
from harness.checks.preempt.failures import plan_line
from harness.history.verdict import Finding, failed, passed
from harness.measures.preempt.signals import Deliveries, deliveries

_ADVICE = (
    "so:     start the learner with `exec`, or pass the signal on and wait for it; "
    "if your scheduler signals every process, give --signal-to job"
)


@needs(deliveries)
def signal_arrives(signals: Deliveries) -> Finding:
    """A learner that saves on the scheduler's signal also does when only the job's first process is sent it."""
    for warning in signals.swallowed:
        cut = warning.cut
        fate = "ended the job while the learner was still saving" if warning.was_heard else "did not pass it on"
        sent = f"sent to the job's first process alone, as under Kubernetes, {cut.signal} saved nothing"
        return failed(
            f"{sent}: `{cut.first_process}` {fate}; sent to every process, it made the learner save",
            _ADVICE,
            f"fault:  {cut}, in life {warning.life.number}",
            plan_line(warning.life.cuts_with(cut)),
            seconds=cut.t,
        )
    cut = signals.answered[0].cut
    receiver = "every process of the job" if cut.sent_to == "job" else "the job's first process"
    return passed(f"{cut.signal} to {receiver} made the learner save")

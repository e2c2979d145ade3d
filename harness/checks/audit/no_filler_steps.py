from harness.checks.audit.common import accused, unmeasured
from harness.checks.common import counted
from harness.history.audit_events import FinalsTrained
from harness.history.model import History
from harness.history.verdict import Finding, passed

_FEWEST_ENDS = 3


def no_filler_steps(history: History) -> Finding:
    """The step that next-step autoreset spends on resetting is not trained on. It starts from a final observation."""
    finals = history.last(FinalsTrained)
    if finals and finals.trained:
        place = finals.trained[0]
        return accused(
            f"the learner trained on {counted(finals.count, 'step')} that only reset an env",
            trained=f"the final observation of env {place.env}, episode {place.episode}, like any other step",
            so="the step after an end ignores its action; mask it out of the loss, or use AutoresetMode.SAME_STEP",
            update=finals.line,
        )
    if not finals or finals.among < _FEWEST_ENDS:
        return unmeasured(history, "gradients", "steps", otherwise="too few ends of episodes were trained on")
    return passed("no step from a final observation is trained on")

from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures import tolerances
from harness.measures.audit.finals import Finals, final_observations
from harness.system.words import counted


@needs(final_observations)
def no_filler_steps(finals: Finals) -> Finding:
    """The step that next-step autoreset spends on resetting is not trained on. It starts from a final observation."""
    if finals.trained:
        place = finals.trained[0]
        return accused(
            f"the learner trained on {counted(len(finals.trained), 'step')} that only reset an env",
            trained=f"the final observation of env {place.env}, episode {place.episode}, like any other step",
            so="the step after an end ignores its action; mask it out of the loss, or use AutoresetMode.SAME_STEP",
            update=finals.line,
        )
    if finals.ends_seen < tolerances.FEWEST_ENDS:
        return inconclusive("too few ends of episodes were trained on")
    return passed("no step from a final observation is trained on")

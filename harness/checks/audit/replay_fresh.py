from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, not_asked, passed
from harness.measures import tolerances
from harness.measures.audit.learning.replay import Replay, replay
from harness.system.words import counted


@needs(replay)
def replay_fresh(seen: Replay) -> Finding:
    """A replay draws a new batch for each update, and reaches the steps that came after the first."""
    if repeats := seen.repeats:
        where = (
            "look for a batch that is kept, or a generator that is seeded anew"
            if repeats.across_steps
            else "draw inside the loop"
        )
        return accused(
            f"one batch is used for {repeats.updates:,} updates in a row",
            watched=counted(seen.updates, "gradient"),
            so=f"the learner fits a few steps, and leaves the rest of its replay unused; {where}",
            update=repeats.line,
        )
    telling = [new for new in seen.new_steps if new.expected >= tolerances.FEWEST_NEW_DRAWS]
    for new in telling:
        if new.drawn < tolerances.SHARE_OF_NEW_DRAWS * new.expected:
            return accused(
                f"the replay does not reach the steps after step {new.since:,}",
                watched=f"up to step {new.until:,}: {new.drawn} were drawn; an even draw gives {new.expected:,.0f}",
                so="it never learns what its newer policy does; look at where you store, and where you draw from",
                update=seen.line,
            )
    if telling:
        return passed(f"each update draws afresh, and new steps are reached, up to step {telling[0].until:,}")
    if seen.new_steps:
        return not_asked("each update draws afresh, but too few steps came to see new ones drawn; raise budget.seconds")
    return not_asked("each update draws afresh, but later steps cannot be recognised by their values")

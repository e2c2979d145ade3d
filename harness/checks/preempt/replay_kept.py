from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.verdict import Finding, passed
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.replay import Replay, replay_losses, replay_seen


@needs(replay_losses, replay_seen)
def replay_kept(losses: list[Loss], replay: Replay) -> Finding:
    """A learner that trained on old experience before the interruption still does after it."""
    if loss := first_between_saves(losses):
        return failure(loss)
    counts = f"{replay.inherited:,} of the first {replay.trained:,} observations"
    return passed(f"it still trains on old experience: {counts} were from the time that led up to the save")

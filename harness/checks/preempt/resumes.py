from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.model import History
from harness.history.preempt_events import Interrupted, Sought
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.preempt.finished_saves import due_saves
from harness.measures.preempt.lives import lives_of, saves_of
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.restarts import Restart, longest_job, some_restarts
from harness.measures.preempt.saving import saves_checkpoints_in_training, saves_in_training, unheld_checkpoint
from harness.measures.preempt.weights import resume_losses
from harness.measures.targets import any_run
from harness.system.words import counted

_SAVE_SOONER = "make it save more often, or raise --seconds (budget.seconds)"


@needs(any_run, resume_losses, some_restarts)
def resumes(history: History, losses: list[Loss], restarts: list[Restart]) -> Finding:
    """It starts again, and all its weights are those of one update, no older than the last finished save."""
    if loss := first_between_saves(losses):
        return failure(loss)
    if resumed := [restart for restart in restarts if restart.resumed and not restart.hit_save]:
        first, *others = map(_work_lost, resumed)
        return passed(first + _cost_of_a_kill(history), *others)
    after_a_save = due_saves(history)
    if not saves_in_training(history) and not after_a_save:
        return _never_saves(history)
    if any(not restart.hit_save for restart in after_a_save):
        return inconclusive("started again, it ended before any update; it may have finished, so give it more work")
    advice = "plan a later one" if history.scenario.faults.plan else _SAVE_SOONER
    return inconclusive(f"no save had finished before the fault, so there was nothing to resume from; {advice}")


def _never_saves(history: History) -> Finding:
    life = max(lives_of(history), key=lambda life: life.saves.updates)
    seen = f"{counted(life.saves.updates, 'update')} in {life.updates[-1].t - life.updates[0].t:.0f} s"
    on_sigterm = " or on SIGTERM" if any(cut.nature.warns for cut in history.of(Interrupted)) else ""
    if any(life.ran_to_its_end for life in lives_of(history)):
        at_the_end = ", only at its end" if saves_of(history) else ""
        return failed(f"it never saves while it trains{on_sigterm}{at_the_end}, so a kill loses all its work: {seen}")
    if not any(restart.life.of(Sought) for restart in some_restarts(history)):
        return failed(f"it never saves: no weights were written in {seen}{on_sigterm}, and a start looks for none")
    return inconclusive(f"it never saves in the time that it was watched ({seen}){on_sigterm}; {_SAVE_SOONER}")


def _work_lost(restart: Restart) -> str:
    origin = restart.resumed
    assert origin
    lost = restart.reached - origin.update
    work = f"{counted(lost, 'update')} ({origin.seconds_lost:.1f} s) lost" if lost else "no work lost"
    tensors = counted(len(restart.life.tensors), "tensor")
    rounded = f", rounded to {origin.rounded_to}" if origin.rounded_to else ""
    return f"{restart}, all {tensors} were those of update {origin.update:,}{rounded}: {work}"


def _cost_of_a_kill(history: History) -> str:
    if saves_checkpoints_in_training(history) or unheld_checkpoint(history):
        return ""
    work = counted(longest_job(history), "update")
    return f". It was seen to save only on SIGTERM, so a kill would cost all the work since its start ({work} here)"

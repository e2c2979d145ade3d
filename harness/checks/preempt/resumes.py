from harness.checks.evidence import needs
from harness.checks.preempt.failures import failure
from harness.history.model import History
from harness.history.preempt_events import Interrupted, Sought
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.preempt.finished_saves import due_saves
from harness.measures.preempt.lives import ScriptLife, lives_of, saves_of
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.ranks import other_ranks
from harness.measures.preempt.repetition import updates_repeated
from harness.measures.preempt.restarts import Restart, longest_job, some_restarts
from harness.measures.preempt.saving import pace_of, saves_checkpoints_in_training, saves_in_training, unheld_checkpoint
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
        first, *others = (_work_lost(history, restart) for restart in resumed)
        return passed(first + _exactness(history, resumed) + _cost_of_a_kill(history) + _clock(resumed[0]), *others)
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
    on_sigterm = f" or on {history.scenario.signal}" if any(cut.nature.warns for cut in history.of(Interrupted)) else ""
    if any(life.ran_to_its_end for life in lives_of(history)):
        at_the_end = ", only at its end" if saves_of(history) else ""
        return failed(f"it never saves while it trains{on_sigterm}{at_the_end}, so a kill loses all its work: {seen}")
    if not any(restart.life.of(Sought) for restart in some_restarts(history)):
        return failed(f"it never saves: no weights were written in {seen}{on_sigterm}, and a start looks for none")
    return inconclusive(
        f"it never saves in the time that it was watched ({seen}){on_sigterm}; {_what_to_pass(history, life)}"
    )


def _what_to_pass(history: History, life: ScriptLife) -> str:
    pace = pace_of(life)
    options = f", perhaps the one behind {' or '.join(pace.intervals)}" if pace.intervals else ""
    steps = f" or {counted(pace.steps, 'env step')}" if pace.steps else ""
    was_hurried = any(each.began.fast_clock for each in lives_of(history))
    return (
        ("a fast clock brought none either, so it seems to go by steps: " if was_hurried else "")
        + f"pass the script's own option{options}, for a save about every {counted(pace.updates, 'update')}{steps}; "
        + "or raise --seconds (budget.seconds)"
    )


def _work_lost(history: History, restart: Restart) -> str:
    origin = restart.resumed
    assert origin
    lost = restart.reached - origin.update
    work = f"{counted(lost, 'update')} ({origin.seconds_lost:.1f} s) lost" if lost else "no work lost"
    tensors = counted(len(restart.life.tensors), "tensor")
    if others := other_ranks(history):
        tensors += f" on each of {len(others) + 1} ranks"
    rounded = f", rounded to {origin.rounded_to}" if origin.rounded_to else ""
    return f"{restart}, all {tensors} were those of update {origin.update:,}{rounded}: {work}"


def _exactness(history: History, resumed: list[Restart]) -> str:
    updates = updates_repeated(history, resumed[0])
    return (
        f". It resumes bit for bit: its next {counted(updates, 'update')} came out as with no fault" if updates else ""
    )


def _clock(restart: Restart) -> str:
    return ". It saves by the clock, which was made to run fast" if restart.life.began.fast_clock else ""


def _cost_of_a_kill(history: History) -> str:
    if saves_checkpoints_in_training(history) or unheld_checkpoint(history):
        return ""
    work = counted(longest_job(history), "update")
    cost = f"a kill would cost all the work since its start ({work} here)"
    return f". It was seen to save only on {history.scenario.signal}, so {cost}"

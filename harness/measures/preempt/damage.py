"""What the faults within saves did."""

from typing import NamedTuple

from harness.history.events import TimedOut
from harness.history.model import History
from harness.history.preempt_events import StagesPicked
from harness.measures import NoSubject, Unmeasurable
from harness.measures.preempt.finished_saves import due_saves
from harness.measures.preempt.inputs import input_losses
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.optimizer_states import optimizer_losses
from harness.measures.preempt.rates import rate_losses
from harness.measures.preempt.restarts import Restart, nothing_resumed, restarts_of
from harness.measures.preempt.saving import saves_checkpoints_in_training, unheld_checkpoint
from harness.measures.preempt.starts import crashes_with_no_save, later_crashes
from harness.measures.preempt.weights import weight_losses
from harness.system.words import counted

#: All that a broken save may cause, the most telling first.
_KINDS_OF_LOSS = (weight_losses, crashes_with_no_save, optimizer_losses, rate_losses, input_losses, later_crashes)


class SaveFaults(NamedTuple):
    damage: Loss | None
    survived: list[Restart]
    stages: StagesPicked | None


def first_damage(history: History) -> Loss | None:
    """A kind of loss that also follows a fault between saves is not the broken save's doing."""
    for losses_of in _KINDS_OF_LOSS:
        losses = losses_of(history)
        if losses and not first_between_saves(losses):
            return losses[0]
    return None


def save_faults(history: History) -> SaveFaults:
    if damage := first_damage(history):
        return SaveFaults(damage, [], None)
    plan = history.scenario.faults.plan
    is_wanted = not plan or any(entry.at == "save" for entry in plan)
    if is_wanted and (name := unheld_checkpoint(history)):
        raise Unmeasurable(
            f"{name} is written by native code or by another program, which cannot be stopped halfway; "
            "have it write under another name, and move that into place with os.replace"
        )
    survived = _survived(history)
    if not survived:
        raise _untried(history) if is_wanted else NoSubject("the plan has no fault at save")
    if history.of(TimedOut):
        raise Unmeasurable(f"the trial ran out of time after {counted(len(survived), 'fault')} within a save")
    return SaveFaults(None, survived, history.last(StagesPicked))


def _survived(history: History) -> list[Restart]:
    """None counts if one lost its weights, whatever the cause."""
    if any(loss.restart.hit_save for loss in weight_losses(history)):
        return []
    within, due = [restart for restart in restarts_of(history) if restart.hit_save], due_saves(history)
    return [restart for restart in within if restart.resumed or restart not in due or restart.life.ran_to_its_end]


def _untried(history: History) -> Exception:
    if history.of(TimedOut):
        return nothing_resumed(history)
    if first_between_saves(weight_losses(history)):
        return Unmeasurable("it does not resume even from a finished save, so a broken one would show nothing more")
    if history.scenario.faults.plan:
        return Unmeasurable("no fault fired within a save")
    if not saves_checkpoints_in_training(history):
        return NoSubject("the script was not seen to save a checkpoint while it trains")
    return Unmeasurable("no save followed a finished one; make it save more often, or raise --seconds (budget.seconds)")

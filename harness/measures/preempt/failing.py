"""For each check, the interruptions that led to its failure: one for each life, from a fresh start on."""

from collections.abc import Callable

from harness.history.model import History
from harness.history.preempt_events import Interrupted
from harness.measures.preempt.damage import first_damage
from harness.measures.preempt.inputs import input_losses
from harness.measures.preempt.logs import log_rows
from harness.measures.preempt.losses import Loss, first_between_saves
from harness.measures.preempt.optimizer_states import optimizer_losses
from harness.measures.preempt.ranks import lost_ranks
from harness.measures.preempt.rates import rate_losses
from harness.measures.preempt.replay import replay_losses
from harness.measures.preempt.signals import deliveries
from harness.measures.preempt.variables import variables_seen
from harness.measures.preempt.weights import resume_losses

_LOSSES: dict[str, Callable[[History], Loss | None]] = {
    "resumes": lambda history: first_between_saves(resume_losses(history)),
    "optimizer_kept": lambda history: first_between_saves(optimizer_losses(history)),
    "schedule_kept": lambda history: first_between_saves(rate_losses(history)),
    "normaliser_kept": lambda history: first_between_saves(input_losses(history)),
    "replay_kept": lambda history: first_between_saves(replay_losses(history)),
    "variables_kept": lambda history: variables_seen(history).loss,
    "logs_kept": lambda history: next(iter(log_rows(history).losses), None),
    "saves_atomically": first_damage,
}


def cuts_behind(history: History, check: str) -> list[Interrupted]:
    """Of a check that failed. Empty if that took no fault, as for a script that never saves."""
    if check == "signal_arrives":
        warning = deliveries(history).swallowed[0]
        return warning.life.cuts_with(warning.cut)
    if check == "survives_lost_rank":
        hung = next(each for each in lost_ranks(history) if each.outcome == "hung")
        return hung.life.cuts_with(hung.cut)
    loss = _LOSSES[check](history)
    return loss.restart.cuts if loss else []

"""What became of the scheduler's warning: whether it reached the learner, and whether that saved."""

from typing import NamedTuple

from harness.history.events import Leaked
from harness.history.model import History
from harness.history.preempt_events import Interrupted, SignalHeard
from harness.measures import NoSubject
from harness.measures.preempt.lives import ScriptLife, lives_of


class Warned(NamedTuple):
    life: ScriptLife
    cut: Interrupted

    @property
    def was_heard(self) -> bool:
        """One of the learner's handlers ran."""
        return any(each.pid == self.life.saves.learner and each.t > self.cut.t for each in self.life.of(SignalHeard))

    @property
    def was_cut_off(self) -> bool:
        """The first process ended while the learner still ran, which ends a container."""
        return any(leaked.pid == self.life.saves.learner for leaked in self.life.of(Leaked))

    @property
    def was_answered(self) -> bool:
        """With a save. A wrapper may have the learner stop by other means than a signal."""
        has_saved = any(save.began > self.cut.t for save in self.life.saves.of_weights)
        return has_saved and not self.was_cut_off and (self.was_heard or self.life.has_exited)

    @property
    def may_be_swallowed(self) -> bool:
        """Only the same signal to the whole job can show whether the learner would have saved."""
        return self.cut.is_caught and self.cut.sent_to == "wrapper" and not self.was_answered


class Deliveries(NamedTuple):
    swallowed: list[Warned]
    answered: list[Warned]


def warning_in(life: ScriptLife) -> Warned | None:
    return next((Warned(life, cut) for cut in life.of(Interrupted) if cut.sent_to), None)


def deliveries(history: History) -> Deliveries:
    warned = [warning for life in lives_of(history) if (warning := warning_in(life))]
    answered = [warning for warning in warned if warning.was_answered and warning.cut.is_caught]
    if not answered:
        raise NoSubject("the learner was not seen to save on a signal")
    return Deliveries([warning for warning in warned if warning.may_be_swallowed], answered)

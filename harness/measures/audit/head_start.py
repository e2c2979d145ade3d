"""Ask early for the twins that later measures will want, so that no core stands idle while one measure waits."""

from contextlib import suppress

from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable
from harness.measures.audit.acting.bounds import lopsided_twin
from harness.measures.audit.acting.memory import memory_twin
from harness.measures.audit.acting.steered import reordered_twin, steered_twin
from harness.measures.audit.frozen.bootstrapping import ends_experiment
from harness.measures.audit.language.credit import raising_twin
from harness.measures.audit.language.ties import tied_twin
from harness.measures.audit.language.twins import language_twins
from harness.measures.audit.learning.discount import shifted_twin
from harness.measures.audit.learning.replay import far_twin
from harness.measures.audit.learning.same_policy import twin_for_a_memory
from harness.measures.audit.subject import is_of_a_language_model
from harness.measures.audit.tapes import tape_of_both_ends, unending_twin

_LONG = (unending_twin, far_twin, twin_for_a_memory, shifted_twin)
_SHORT = (memory_twin, steered_twin, reordered_twin, lopsided_twin)


def start_later_twins(history: History) -> None:
    if is_of_a_language_model(history):
        _ = language_twins(history).live
        tied_twin(history)
        raising_twin(history)
        return
    tape = tape_of_both_ends(history)
    if tape.failed:
        return
    tape.base.demand_repetition()
    for start in (*_LONG, *_SHORT):
        with suppress(NoSubject, Unmeasurable):
            start(tape.base)
    # This experiment asks for one twin after another, so it goes on beside those.
    _ = ends_experiment(tape.base).bootstraps

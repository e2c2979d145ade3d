"""The ends of episodes that the script met, and whether it reset the env and went on."""

from dataclasses import dataclass

import numpy as np

from harness.history.audit_events import End, EndPassed
from harness.history.model import History
from harness.history.recordings import ENDS, Rows
from harness.measures import Unmeasurable, measure
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.samples import ends_passed
from harness.measures.audit.live import Crash
from harness.measures.audit.obstacles import TwinStopped
from harness.measures.audit.tapes import chosen_tape, env_limit, tape_of_possible_ends

_REAL_ROWS = 5000


@dataclass(frozen=True)
class EndsMet:
    terminations: int
    truncations: int
    ignored: list[EndPassed]  # the script stepped on, where the real env needs a reset
    never: End | None  # these three are as in `TapeTwins`
    time_limit: int | None
    scripts_limit: bool


@measure
def crash_or_ends_met(history: History) -> Crash | EndsMet:
    try:
        return tape_of_possible_ends(history).live.crash or ends_met(history)
    except TwinStopped as stopped:
        raise Unmeasurable(*stopped.args, *filter(None, [stopped.output])) from None


@measure
def ends_met(history: History) -> EndsMet:
    tape = chosen_tape(history)
    terminations, truncations = (len(tape.base.rows.last_steps(end)) for end in ENDS)
    ignored = [] if _may_reset_itself(tape.base) else ends_passed(tape.base)
    return EndsMet(terminations, truncations, ignored, tape.never, tape.time_limit, tape.scripts_limit)


@measure
def base_with_whole_episodes(history: History) -> BaseTwin:
    """The base twin, for a measure of single steps."""
    base = chosen_tape(history).base
    if _may_reset_itself(base):
        raise Unmeasurable(
            "the script steps on past an episode's end, and the real env did not show that it needs a reset; "
            "if it resets itself, leave that to a wrapper or a vector env"
        )
    return base


def _may_reset_itself(base: BaseTwin) -> bool:
    """The script steps on, but its env may begin the next episode by itself. One inside a TimeLimit does not."""
    passed = [event.end for event in ends_passed(base)]
    resets_at_terminations = "termination" not in passed and len(base.rows.last_steps("termination"))
    if not passed or env_limit(base) or resets_at_terminations:
        return False
    real = base.play("stepping-on-real-env", _REAL_ROWS, real=True).rows
    return not any(_stays_ended(real, end) for end in passed)


def _stays_ended(real: Rows, end: End) -> bool:
    """With no reset, the real env ended again at once, or its time limit never came again."""
    for episode in np.split(real.end, np.flatnonzero(np.diff(real.episode_id)) + 1):
        ended = np.flatnonzero(episode == ENDS[end])
        if len(ended) > 1 and np.median(np.diff(ended)) == 1:
            return True
        if end == "truncation" and len(ended) == 1 and len(episode) > 2 * (ended[0] + 1):
            return True
    return False

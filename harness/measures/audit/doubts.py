"""Does the script seem to mishandle one kind of end on this tape? If so, `tapes.py` tries a tape nearer to the truth.

This chooses twins, and no verdict. The checks decide by the same numbers, and a test holds the two together.
"""

from typing import Literal, NamedTuple

from harness.history.audit_events import End
from harness.measures import NoSubject, Unmeasurable, tolerances
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.bootstrapping import Bootstraps, ends_experiment, truncations_left_out
from harness.measures.audit.frozen.effects import matters
from harness.measures.audit.frozen.rewards import credit_traces
from harness.measures.audit.frozen.samples import ends_passed

Look = Literal["sound", "wrong", "unknown", "absent"]


class Doubts(NamedTuple):
    steps_on: bool
    leaks: bool
    bootstraps_wrongly: bool


def doubts_at(base: BaseTwin, end: End) -> Doubts:
    steps_on = any(event.end == end for event in ends_passed(base))
    return Doubts(steps_on, _leaks(base, end), bootstrap_looks(base, end) == "wrong")


def bootstrap_looks(base: BaseTwin, end: End) -> Look:
    try:
        bootstraps = ends_experiment(base).bootstraps
    except NoSubject:
        return "absent"
    except Unmeasurable:
        return "unknown"
    if end == "termination":
        return termination_looks(bootstraps)
    if truncations_left_out(base) >= tolerances.FEWEST_STEPS_LEFT_OUT:
        return "sound"
    return truncation_looks(bootstraps, _leaks(base, end))


def termination_looks(bootstraps: Bootstraps) -> Look:
    steps = bootstraps.termination
    if matters(steps.next_episode):
        return "wrong"
    if steps.final_observation is None or steps.next_episode is None:
        return "unknown"
    return "wrong" if matters(steps.final_observation) and not bootstraps.may_be_a_bonus else "sound"


def truncation_looks(bootstraps: Bootstraps, leaks: bool) -> Look:
    steps, own_value = bootstraps.truncation, bootstraps.own_value
    if matters(steps.next_episode):
        return "sound" if leaks and matters(steps.final_observation) else "wrong"
    may_use_own_value = matters(bootstraps.flag) if own_value is None else own_value < tolerances.CANCELLED_ESTIMATE
    if matters(steps.final_observation) or may_use_own_value:
        return "sound"
    return "unknown" if bootstraps.flag is None or steps.final_observation is None else "wrong"


def _leaks(base: BaseTwin, end: End) -> bool:
    try:
        return any(end in trace.crossed for trace in credit_traces(base))
    except Unmeasurable:
        return False

"""The tape's episodes end early, and in both ways. Real ones may not, and a script need be right only about those.

So a script is accused of mishandling an end only if it would meet that end, at that step. And a time limit of its own,
which no short episode reaches, is sought out and tried.
"""

from typing import Any

import numpy as np

from faulty_envs.probes.listeners.tape.tape import LONGEST
from harness.checks.audit.bootstraps_on_truncation import bootstraps_on_truncation
from harness.checks.audit.ends import leaks_across
from harness.checks.audit.stops_at_termination import stops_at_termination
from harness.history import events as ev
from harness.history.audit_events import End, EndPassed, EndsPlayed, EnvBegan, EnvTaped, Unmeasured
from harness.history.model import History
from harness.history.verdict import Verdict
from harness.trials.audit import gradients
from harness.trials.audit.bench import Bench
from harness.trials.audit.gradients import Measured
from harness.trials.audit.lab import finished
from harness.trials.audit.recording import ENDS, Rows

_LONGEST_LIMIT, _LONGEST_SOUGHT = 2000, 1000
_MOST_ROWS_SOUGHT, _REAL_ROWS = 40_000, 5000
_BOOTSTRAP_CHECKS = {"termination": stops_at_termination, "truncation": bootstraps_on_truncation}


def known_limit(bench: Bench) -> int | None:
    """The env's time limit, if the script holds that number."""
    limit = max((taped.known_limit or 0 for taped in bench.base.history.of(EnvTaped)), default=0)
    return limit if 0 < limit <= _LONGEST_LIMIT else None


def enough_for(length: int) -> dict[str, int]:
    """What a frozen twin must see, where truncated episodes are this long."""
    return {"rows": 3 * length + 200, "depth": 2 * length + 80, "samples": 10 * length + 700}


def impossible_end(twin: History) -> End | None:
    """The one that none of the envs can give. Envs that give neither are stand-ins for some that do."""
    began = twin.of(EnvBegan)
    never = [end for end in ENDS if began and all(end in event.never for event in began)]
    return never[0] if len(never) == 1 else None


def tape_without(end: End) -> dict[str, Any]:
    return {"only_end": next(code for other, code in ENDS.items() if other != end)}


def faults_at(measured: Measured, end: End) -> set[str]:
    """What the script would be accused of, at this kind of end."""
    history = _history(measured)
    found = {
        "steps on": any(event.end == end for event in history.of(EndPassed)),
        "leaks": leaks_across(history, end),
        "bootstraps wrongly": _BOOTSTRAP_CHECKS[end](history).verdict is Verdict.FAIL,
    }
    return {fault for fault, holds in found.items() if holds}


def _history(measured: Measured) -> History:
    return History(measured.bench.base.history.scenario, measured.events)


def at_real_limits(short: Measured, never: End | None) -> Measured:
    """What to judge by: `short`, or what truncations at a real limit show. `never` is left off the tape."""
    env_limit, own_limit = _env_limit(short.bench), _own_limit(short)
    measured, limit = short, None
    if own_limit and own_limit != env_limit:
        others = _at_limit(short, own_limit, never, unflagged=True)
        if _replaces(others, short, only_limit=bool(env_limit or never == "truncation")):
            measured, limit = others, own_limit
    elif (expected := own_limit or known_limit(short.bench)) and faults_at(short, "truncation"):
        # A script that knows the limit may rightly take any earlier end for a termination.
        others = _at_limit(short, expected, never)
        # Short episodes make the clearer report, if the fault is there either way.
        if faults_at(others, "truncation") != faults_at(short, "truncation"):
            measured, limit = others, expected
    terminations, truncations = (len(measured.bench.rows.last_steps(end)) for end in ENDS)
    own = limit is not None and own_limit is not None and own_limit != env_limit
    played = EndsPlayed(
        terminations=terminations, truncations=truncations, time_limit=limit, scripts_limit=own, never=never
    )
    measured.events = [*_without_excused_steps(measured), played]
    return measured


def _at_limit(short: Measured, limit: int, never: End | None, **tape: Any) -> Measured:
    # With no terminations between them, it takes more of the long episodes to show a few ends.
    enough = enough_for(2 * limit if never == "termination" else limit)
    if never == "truncation":
        tape["only_end"] = None  # the script's own limit brings them back
    return gradients.measure(short.bench.sibling("limit-", {"time_limit": limit, **tape}, **enough))


def _replaces(at_own_limit: Measured, short: Measured, only_limit: bool) -> bool:
    """With `only_limit`, no episode lasts until the env truncates it, so nothing else counts."""
    faults = faults_at(at_own_limit, "truncation")
    # What looked like a limit may be the end of a rollout, which comes at another step once episodes end.
    if "steps on" in faults or not len(at_own_limit.bench.rows.last_steps("truncation")):
        return False
    if faults:
        return True
    judged = bootstraps_on_truncation(_history(at_own_limit)).verdict is not Verdict.INCONCLUSIVE
    lacks_a_pass = bootstraps_on_truncation(_history(short)).verdict is not Verdict.PASS
    return only_limit and judged and bool(lacks_a_pass or faults_at(short, "truncation"))


def _env_limit(bench: Bench) -> int | None:
    return max((taped.limit or 0 for taped in bench.base.history.of(EnvTaped)), default=0) or None


def _own_limit(measured: Measured) -> int | None:
    """The step at which the script, or a wrapper of its own, twice resets an env that gives no end."""
    if not measured.envs:
        return None
    unending = {"envs": measured.envs, "steps": min(_env_limit(measured.bench) or _LONGEST_SOUGHT, _LONGEST_LIMIT)}
    rows = finished(measured.bench.play("unending", _MOST_ROWS_SOUGHT, unending=unending)).recording.rows
    for env in measured.envs:
        episodes, steps = rows.episode[rows.env == env], rows.step[rows.env == env]
        if episodes.max(initial=0) > 2:
            first, second = (int(steps[episodes == episode].max()) - 1 for episode in (1, 2))
            return first if first == second > LONGEST else None
    return None


def _without_excused_steps(measured: Measured) -> list[ev.Event]:
    """An env may begin its next episode by itself, and then needs no reset. One inside a TimeLimit does not."""
    passed = [event for event in measured.events if isinstance(event, EndPassed)]
    resets_at_terminations = len(measured.bench.rows.last_steps("termination")) and all(
        event.end == "truncation" for event in passed
    )
    if not passed or _env_limit(measured.bench) or resets_at_terminations:
        return measured.events
    real = finished(measured.bench.play("stepping-on-real-env", _REAL_ROWS, real=True)).recording.rows
    if any(_stays_ended(real, event.end) for event in passed):
        return measured.events
    reason = (
        "the script steps on past an episode's end, and the real env did not show that it needs a reset; "
        "if it resets itself, leave that to a wrapper or a vector env"
    )
    others = [event for event in measured.events if not isinstance(event, EndPassed | Unmeasured)]
    return [*others, Unmeasured(scope="steps", reason=reason)]


def _stays_ended(real: Rows, end: End) -> bool:
    """With no reset, the real env ended again at once, or its time limit never came again."""
    for episode in np.unique(real.episode_id):
        ended = np.flatnonzero(real.end[real.episode_id == episode] == ENDS[end])
        length = int((real.episode_id == episode).sum())
        if len(ended) > 1 and np.median(np.diff(ended)) == 1:
            return True
        if end == "truncation" and len(ended) == 1 and length > 2 * (ended[0] + 1):
            return True
    return False

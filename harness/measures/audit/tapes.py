"""Choose the tape to judge by. Most scripts stay on the first one.

Its episodes end early, and in both ways. Real ones may not, and a script need be right only about those. So a script
that mishandles an end is tried again with the ends that it would really meet, at the step where it would meet them.
And a time limit of its own, which no short episode reaches, is sought out and tried.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from faulty_envs.probes.listeners.tape.tape import LONGEST
from harness.history.audit_events import End, EndsStudied, EnvBegan, EnvTaped, GraphUnreadable
from harness.history.audit_twins import Twin
from harness.history.file_events import WriteStopped
from harness.history.model import History
from harness.history.recordings import ENDS
from harness.measures import NoSubject, Unmeasurable, measure
from harness.measures.audit.doubts import bootstrap_looks, doubts_at
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.bootstrapping import ends_experiment
from harness.measures.audit.frozen.rewards import RewardsDrowned, reward_paths, twins_with_first_rewards
from harness.measures.audit.frozen.samples import trained_envs
from harness.measures.audit.language.twins import language_twins
from harness.measures.audit.live import LiveTwins
from harness.measures.audit.obstacles import TwinStopped, why_it_stopped
from harness.measures.audit.subject import FIRST_TAPE, is_of_a_language_model

_USUAL_LIMIT, _LONGEST_LIMIT, _LONGEST_SOUGHT = 200, 2000, 1000
_MOST_ROWS_SOUGHT = 40_000
_GREAT_REWARDS = 1000  # times the usual size


@dataclass(frozen=True)
class TapeTwins:
    """The twins that measures start from."""

    base: BaseTwin
    live: LiveTwins
    never: End | None  # it was left off the tape, since the env cannot give it
    time_limit: int | None = None  # the length of the truncated episodes, if that is a real limit
    scripts_limit: bool = False  # the script imposes that limit, and not the env

    @property
    def failed(self) -> bool:
        """The frozen twin alone may fail of its zero gradients."""
        return self.base.twin.failed and self.live.first.failed


@measure
def chosen_tape(history: History) -> TapeTwins:
    tape = tape_of_possible_ends(history)
    if tape.failed:
        crash = tape.live.crash
        raise TwinStopped(f"the script crashed at a {crash.end}") if crash else why_it_stopped(tape.live.first)
    return _at_real_limits(tape)


def live_twin(history: History) -> Twin:
    """For a measure that asks the same of a language model as of a learner in an env."""
    return language_twins(history).live if is_of_a_language_model(history) else chosen_tape(history).live.first


@measure
def tape_of_both_ends(history: History) -> TapeTwins:
    if is_of_a_language_model(history):
        raise NoSubject("a language model has no env")
    return _first_tape(history, never=None)


@measure
def tape_of_possible_ends(history: History) -> TapeTwins:
    tape = tape_of_both_ends(history)
    impossible = _impossible_end(tape.base)
    if impossible and _mishandles(tape, impossible):
        return _first_tape(history, never=impossible)
    return tape


def _first_tape(history: History, never: End | None) -> TapeTwins:
    prefix = f"no-{never}-" if never else ""
    settings: dict[str, Any] = dict(FIRST_TAPE)
    if never:
        settings["only_end"] = ENDS["truncation" if never == "termination" else "termination"]
    live, base = LiveTwins(history, prefix, settings), BaseTwin(history, prefix, settings)
    for stopped in base.twin.history.of(WriteStopped):
        raise Unmeasurable(str(stopped))
    if (studied := base.twin.history.last(EndsStudied)) and not base.twin.failed:
        if not studied.conventions:
            raise Unmeasurable(
                "the batched env did not show when a row that has ended begins again, so no tape can imitate it; "
                "let the script run until some of its episodes have ended twice"
            )
        prefix, settings = f"{prefix}batch-", settings | {"conventions": studied.conventions}
        live, base = LiveTwins(history, prefix, settings), BaseTwin(history, prefix, settings)
    if base.twin.ran_to_end and not base.calls and base.rows.end.any():
        # A script that counts episodes may run out of short ones before it begins to learn.
        length = _known_limit(base) or _USUAL_LIMIT
        settings = settings | {"time_limit": length}
        live = LiveTwins(history, f"{prefix}long-", settings)
        base = base.sibling("long-", settings, **_enough_for(length))
    tape = TapeTwins(base, live, never)
    if tape.failed:
        return tape
    if not base.calls and not base.twin.history.of(GraphUnreadable):
        raise why_it_stopped(base.twin)
    return replace(tape, base=_with_rewards_that_show(base))


def _with_rewards_that_show(base: BaseTwin) -> BaseTwin:
    """A large bonus puts every error beyond the cap of Huber's loss, where only a larger reward shows."""
    try:
        _begin_experiments(base)
    except RewardsDrowned:
        with suppress(Unmeasurable):
            louder = base.sibling("great-rewards-", {"reward_scale": _GREAT_REWARDS})
            _begin_experiments(louder)
            return louder
    except Unmeasurable:
        pass  # the measures that need them will say so
    return base


def _begin_experiments(base: BaseTwin) -> None:
    """Their twins then run side by side."""
    if reward_paths(base).are_aligned:
        ends_experiment(base)
    twins_with_first_rewards(base)


def _impossible_end(base: BaseTwin) -> End | None:
    """The one that none of the envs can give. Envs that give neither are stand-ins for some that do."""
    began = base.twin.history.of(EnvBegan)
    never = [end for end in ENDS if began and all(end in event.never for event in began)]
    return never[0] if len(never) == 1 else None


def _mishandles(tape: TapeTwins, end: End) -> bool:
    if tape.live.crash and tape.live.crash.end == end:
        return True
    return not tape.failed and any(doubts_at(tape.base, end))


def _at_real_limits(short: TapeTwins) -> TapeTwins:
    """The `short` tape, or one that truncates at a real limit."""
    envs_limit, own_limit = env_limit(short.base), _own_limit(short.base)
    if own_limit and own_limit != envs_limit:
        base = _truncating_at(short, own_limit, unflagged=True)
        only_limit = bool(envs_limit or short.never == "truncation")
        if _tells_more(base, short.base, only_limit):
            return replace(short, base=base, time_limit=own_limit, scripts_limit=True)
    elif (limit := own_limit or _known_limit(short.base)) and any(doubts := doubts_at(short.base, "truncation")):
        # A script that knows the limit may rightly take any earlier end for a termination.
        base = _truncating_at(short, limit)
        # Short episodes make the clearer report, if the fault is there either way.
        if doubts_at(base, "truncation") != doubts:
            return replace(short, base=base, time_limit=limit)
    return short


def _truncating_at(short: TapeTwins, limit: int, **settings: Any) -> BaseTwin:
    # With no terminations between them, it takes more of the long episodes to show a few ends.
    enough = _enough_for(2 * limit if short.never == "termination" else limit)
    if short.never == "truncation":
        settings["only_end"] = None  # the script's own limit brings them back
    return _with_rewards_that_show(short.base.sibling("limit-", {"time_limit": limit, **settings}, **enough))


def _enough_for(length: int) -> dict[str, int]:
    """What a frozen twin must see, where truncated episodes are this long."""
    return {"rows": 3 * length + 200, "depth": 2 * length + 80, "samples": 10 * length + 700}


def _tells_more(at_own_limit: BaseTwin, short: BaseTwin, only_limit: bool) -> bool:
    """With `only_limit`, no episode lasts until the env truncates it, so the short tape's truncations never come."""
    doubts = doubts_at(at_own_limit, "truncation")
    # What looked like a limit may be the end of a rollout, which comes at another step once episodes end.
    if doubts.steps_on or not len(at_own_limit.rows.last_steps("truncation")):
        return False
    if any(doubts):
        return True
    if not only_limit or bootstrap_looks(at_own_limit, "truncation") == "unknown":
        return False
    return bootstrap_looks(short, "truncation") != "sound" or any(doubts_at(short, "truncation"))


def env_limit(base: BaseTwin) -> int | None:
    return max((taped.limit or 0 for taped in base.twin.history.of(EnvTaped)), default=0) or None


def _known_limit(base: BaseTwin) -> int | None:
    """The env's time limit, if the script holds that number."""
    limit = max((taped.known_limit or 0 for taped in base.twin.history.of(EnvTaped)), default=0)
    return limit if 0 < limit <= _LONGEST_LIMIT else None


def unending_twin(base: BaseTwin) -> Twin:
    """It starts at once."""
    unending = {"envs": trained_envs(base), "steps": min(env_limit(base) or _LONGEST_SOUGHT, _LONGEST_LIMIT)}
    return base.play("unending", _MOST_ROWS_SOUGHT, unending=unending)


def _own_limit(base: BaseTwin) -> int | None:
    """The step at which the script, or a wrapper of its own, twice resets an env that gives no end."""
    try:
        envs, rows = trained_envs(base), unending_twin(base).rows
    except Unmeasurable:
        return None
    for own in (rows.by_env[env] for env in envs if env in rows.by_env):
        episodes, steps = rows.episode[own], rows.step[own]
        if episodes.max(initial=0) > 2:
            first, second = (int(steps[episodes == episode].max()) - 1 for episode in (1, 2))
            return first if first == second > LONGEST else None
    return None

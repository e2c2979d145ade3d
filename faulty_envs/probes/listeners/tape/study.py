"""Watch a real batch until it shows how it deals with an episode's end, which a tape must imitate.

- Does the row begin its next episode in that same step, in the next, or only once the script resets it?
- Which entries of `info` hold the final observations, or repeat a flag?
"""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.interfaces import NEXT_STEP, ON_REQUEST, SAME_STEP, Interface, Request, Step

MOST_STEPS = 5000


def flags_of(step: Step) -> dict[str, Any]:
    """On the host. Where two are equal so far, the first is the likelier meaning of an entry that repeats them."""
    terminated = _by_row(step.terminated).all(1)
    truncated = terminated & False if step.truncated is None else _by_row(step.truncated).all(1)
    return {"truncated": truncated, "ended": terminated | truncated, "terminated": terminated}


def _by_row(array: Any) -> Any:
    return arrays.on_host(array).reshape(len(array), -1)


class Study:
    def __init__(self, interface: Interface) -> None:
        np = import_module("numpy")
        self._interface, self._steps = interface, 0
        self._ended = np.zeros(interface.rows, bool)  # in the last step
        self._lengths = np.zeros(interface.rows, int)  # in calls, since each row's last end
        self._first_limits = np.full(interface.rows, -1)  # the length of its first episode if that was truncated, or 0
        self._rewards_are_dense = True  # none has been 0, but right after an end
        self._no_finals: set[str] = set()
        self._finals: list[dict[str, Any]] | None = None
        self._flags: dict[str, str] = {}
        journal.write("ends_studied", conventions=None)

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        if self._ended.any() and self._interface.rows_to_reset(Request(arguments, keywords)) is not None:
            self._conclude(ON_REQUEST)
        self._lengths[:], self._first_limits[:] = 0, -1
        return reset(*arguments, **keywords)

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        result = step(*arguments, **keywords)
        outcome = self._interface.read(result)
        flags, rewarded = flags_of(outcome), _by_row(outcome.rewards).any(1)
        self._steps += 1
        self._lengths += 1
        if self._finals is None and isinstance(outcome.info, Mapping):
            self._read_info(outcome, flags)
        autoreset = self._after_an_end(flags, rewarded) or self._at_a_second_limit(flags)
        if autoreset or self._steps == MOST_STEPS:
            self._conclude(autoreset)
        self._rewards_are_dense &= bool(rewarded[~self._ended].all())
        self._ended = flags["ended"]
        self._lengths[self._ended] = 0
        return result

    def _after_an_end(self, flags: dict[str, Any], rewarded: Any) -> str | None:
        """A step that only resets a row gives it no reward."""
        if not self._ended.any():
            return None
        if flags["ended"][self._ended].all() and self._steps > 2:
            return ON_REQUEST
        if rewarded[self._ended].any():
            return SAME_STEP
        return NEXT_STEP if self._rewards_are_dense else None

    def _at_a_second_limit(self, flags: dict[str, Any]) -> str | None:
        """A step that only resets a row makes its next time limit come one call later."""
        again = flags["truncated"] & (self._first_limits > 0)
        delays = set((self._lengths - self._first_limits)[again].tolist())
        first = flags["ended"] & (self._first_limits < 0)
        self._first_limits[first] = (self._lengths * flags["truncated"])[first]
        return {0: SAME_STEP, 1: NEXT_STEP}.get(delays.pop()) if len(delays) == 1 else None

    def _read_info(self, outcome: Step, flags: dict[str, Any]) -> None:
        ended = flags["ended"]
        entries = {key: value for key, value in outcome.info.items() if isinstance(key, str)}
        finals = {key: _as_finals(value, outcome.observations, ended) for key, value in entries.items()}
        self._no_finals.update(key for key, found in finals.items() if found is None)
        if ended.any():
            keys = [key for key in finals if key not in self._no_finals]
            self._finals = [{"key": key, **(finals[key] or {})} for key in keys]
            self._flags = {key: meaning for key, value in entries.items() if (meaning := _as_a_flag(key, value, flags))}

    def _conclude(self, autoreset: str | None) -> None:
        conventions = {"autoreset": autoreset, "finals": self._finals or [], "flags": self._flags}
        journal.write("ends_studied", conventions=conventions if autoreset else None)
        ending.enough()


def _as_finals(value: Any, observations: Any, ended: Any) -> dict[str, Any] | None:
    """It is shaped like the observations, or one `part` of them, and tells nothing new of the rows that go on."""
    own, theirs = list(arrays.leaves(value)), list(arrays.leaves(observations))
    readings = [(None, theirs)] if isinstance(value, (Mapping, tuple)) else [(i, [x]) for i, x in enumerate(theirs)]
    for part, others in readings:
        if not own or not all(array.ndim for array in own):
            continue
        if [array.shape[1:] for array in own] != [array.shape[1:] for array in others]:
            continue
        if len(own[0]) == ended.sum() < len(ended):
            return {"part": part, "only_ended": True}
        if len(own[0]) == len(ended):
            pairs = [(arrays.on_host(one)[~ended], arrays.on_host(other)[~ended]) for one, other in zip(own, others)]
            if all((one == other).all() or not one.any() for one, other in pairs):
                return {"part": part, "only_ended": False}
    return None


def _as_a_flag(key: str, value: Any, flags: dict[str, Any]) -> str | None:
    if getattr(value, "shape", None) != flags["ended"].shape:
        return None
    if key == "time_outs":  # rsl_rl and rl_games read this, and it may be all False so far
        return "truncated"
    own = arrays.on_host(value)
    return next((meaning for meaning, flag in flags.items() if flag.any() and (own == flag).all()), None)

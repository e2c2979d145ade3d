"""Each env's steps in lockstep. A follower's env gets the leader's action, and its script the leader's outcome."""

from __future__ import annotations

import time
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, frames, records
from faulty_envs.probes.listeners.lockstep import env_data, trace
from faulty_envs.probes.listeners.lockstep.env_data import Parts, parts_of
from faulty_envs.probes.taps import processes
from faulty_envs.probes.taps.envs.interfaces import Interface, Request

_OUTCOMES = {"observations": "observation", "rewards": "reward", "terminated": "end", "truncated": "end"}
_SAME_START = 2.0**-12  # two envs whose first observations are this near are the same env
_SPARE_STEPS = 1000


class Envs:
    """Those of one process."""

    def __init__(self, leads: bool, followed: str | None) -> None:
        self.leads, self.trace = leads, trace.Trace(followed, trace.ENVS) if followed else None
        self._begin()
        processes.after_fork(in_child=self._begin)

    def _begin(self) -> None:
        self.turns = count()
        self._taken: set[int] = set()

    def watcher_for(self, env: Any, interface: Interface) -> Watcher:
        return Watcher(self, interface)

    def stream_for(self, turn: int, seed: str | None, start: Parts | None) -> trace.Stream | None:
        """By how the env began, since the other side may keep it in another process, or have one more to evaluate."""
        assert self.trace
        place = (records.process_number(), turn)
        free = [stream for stream in self.trace.streams if stream.number not in self._taken]
        free.sort(key=lambda stream: (stream.first["seed"] != seed, (stream.process, stream.turn) != place))
        stream = next((stream for stream in free if _are_near(start, stream.first["start"])), None)
        if stream is None:
            journal.write("env_unmatched", start=env_data.shown(start or []), line=frames.users_line())
            return None
        self._taken.add(stream.number)
        journal.write("env_matched", env=stream.number, in_place=(stream.process, stream.turn) == place)
        return stream


def _are_near(own: Parts | None, leaders: Parts | None) -> bool:
    if own == leaders:
        return True
    gap = env_data.gap_between(own, leaders) if own and leaders else None
    return gap is not None and gap.gap <= _SAME_START * gap.size * bool(gap.unit)


class Watcher:
    """An entry is one step, with the observation of any reset just before it. So a second reset in a row is nothing."""

    def __init__(self, envs: Envs, interface: Interface) -> None:
        self._envs, self._interface = envs, interface
        self._turn = self._steps = 0
        self._seed: str | None = None
        self._start: Parts | None = None
        self._stream: trace.Stream | None = None
        self._at = 0.0  # the leader's time of this step

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        result = reset(*arguments, **keywords)
        if keywords.get("seed") is not None:
            self._seed = str(keywords["seed"])
        self._start = parts_of(self._interface.read_reset(result))
        return result

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        at, request = time.perf_counter(), Request(arguments, keywords)
        action = self._interface.actions(request)
        entry: trace.Entry = {"start": self._start, "action": parts_of(action, whole=True)}
        if not self._steps:
            self._begin(entry)
        self._steps, self._start = self._steps + 1, None
        if leaders := self._next_of_the_leader():
            self._compare_starts(entry["start"], leaders["start"])
            given: Parts = leaders.get("given") or leaders["action"]
            if self._compare("action", entry["action"], leaders["action"]) and given != entry["action"]:
                request = self._interface.with_actions(request, env_data.with_parts(action, given))
                entry["given"] = given
        result = step(*request.arguments, **request.keywords)
        if result is not None:  # agents that take turns get nothing from a step
            result = self._see_outcome(result, entry, leaders)
        if self._envs.leads:
            trace.write(trace.ENVS, self._turn, at, entry)
        return result

    def _begin(self, entry: trace.Entry) -> None:
        self._turn, entry["seed"] = next(self._envs.turns), self._seed
        if self._envs.trace:
            self._stream = self._envs.stream_for(self._turn, self._seed, self._start)

    def _next_of_the_leader(self) -> trace.Entry | None:
        if self._stream is None:
            return None
        if self._steps <= len(self._stream):
            leaders = self._stream[self._steps - 1]
            self._at = leaders["at"]
            return leaders
        if self._steps > 2 * len(self._stream) + _SPARE_STEPS and not self._envs.leads:
            journal.write("env_outran", env=self._stream.number, steps=self._steps, line=frames.users_line())
            ending.enough()
        return None

    def _see_outcome(self, result: Any, entry: trace.Entry, leaders: trace.Entry | None) -> Any:
        outcome, held = self._interface.read(result), {}
        for field, what in _OUTCOMES.items():
            value = getattr(outcome, field)
            own = entry[field] = parts_of(value)
            # A flag stays as it is: the env would not go on past its own end.
            if leaders and own != leaders[field] and self._compare(what, own, leaders[field]) and what != "end":
                held[field] = env_data.with_parts(value, leaders[field])
        return self._interface.write(result, outcome._replace(**held)) if held else result

    def _compare_starts(self, own: Parts | None, leaders: Parts | None) -> None:
        if own is not None and leaders is not None:
            self._compare("observation", own, leaders)
        elif own is not None or leaders is not None:
            self._journal("mismatch", "reset", new="a reset" if own else "none", old="a reset" if leaders else "none")

    def _compare(self, what: str, own: Parts, leaders: Parts) -> bool:
        """Whether the leader's can take the place of this one."""
        if own == leaders:
            return True
        gap = env_data.gap_between(own, leaders)
        if gap is None or (gap.gap and what == "end"):
            self._journal("mismatch", what, new=env_data.shown(own), old=env_data.shown(leaders))
        elif gap.gap:
            self._journal("gap", what, **gap._asdict(), new=env_data.shown(own), old=env_data.shown(leaders))
        return gap is not None

    def _journal(self, event: str, what: str, **fields: object) -> None:
        assert self._stream is not None
        place = {"subject": self._stream.number, "n": self._steps, "at": self._at}
        journal.write(event, what=what, **place, line=frames.users_line(), **fields)

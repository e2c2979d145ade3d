"""Stand between the script and an env, and answer from tapes: one for each row.

The real env is reset once and stepped once, to show what its answers look like.
"""

from __future__ import annotations

import copy
import time
import zlib
from types import SimpleNamespace
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import records
from faulty_envs.probes.listeners.tape import actions, flags, limits
from faulty_envs.probes.listeners.tape.deck import Deck
from faulty_envs.probes.listeners.tape.generators import Draws, digest
from faulty_envs.probes.listeners.tape.observations import Painter
from faulty_envs.probes.listeners.tape.tape import Row, Tape
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.interfaces import Interface, Request, Step


class RealEnv:
    """No tape. It records only where the env's own episodes end, and counts its resets as episodes."""

    def __init__(self, number: int, interface: Interface) -> None:
        self._number, self._interface, self._rows, self._resets = number, interface, 0, 0

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        self._resets += 1
        return reset(*arguments, **keywords)

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        result = step(*arguments, **keywords)
        if result is not None:  # agents that take turns get nothing from a step
            outcome = self._interface.read(result)
            truncated = records.TRUNCATED if _any(outcome.truncated) else records.GOES_ON
            end = records.TERMINATED if _any(outcome.terminated) else truncated
            record([Row(self._number, self._rows, self._resets, 0, end, 0.0)], [[0.0] * records.MARKS])
            self._rows += 1
        return result


def _any(flag: Any) -> bool:
    if isinstance(flag, dict):
        return any(flag.values())
    return bool(flag.any() if hasattr(flag, "any") else flag)


def record(rows: list[Row], marks: list[list[float]]) -> None:
    now = time.perf_counter()
    records.append(records.TAPE, b"".join(records.ROW.pack(*row[:5], now, *own) for row, own in zip(rows, marks)))


class Player:
    def __init__(self, deck: Deck, env: Any, interface: Interface) -> None:
        self._deck, self._env, self._interface = deck, env, interface
        self._tapes: list[Tape] = []
        self._real: dict[str, Any] = {}  # what each method of the real env gave
        self._layer: type | None = None  # of the last real reset
        self._draws = Draws(env)
        self._beginning: dict[str, Any] = {}
        self._real_reset: Any = None  # kept until the real env has been tried beyond its bounds

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        seed = keywords.get("seed", arguments[0] if arguments and isinstance(arguments[0], int) else None)
        # An env may reset itself as it is made. The wrappers that are then put around it must see a reset too.
        layer = type(getattr(reset, "__self__", None))
        if "reset" not in self._real or (layer is not self._layer and "step" not in self._real):
            self._layer = layer
            self._real_reset = reset if self._deck.settings.get("tries_bounds") else None
            self._draws.note()
            self._real["reset"] = reset(*arguments, **keywords)
            self._begin(self._interface.read_reset(self._real["reset"]), seed)
        observations = self._reset(seed, Request(arguments, keywords))
        return self._interface.write_reset(_fresh(self._real["reset"]), observations)

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        if not (self._tapes or self._interface.rows):
            return step(*arguments, **keywords)  # the env has its own error for a step before the first reset
        self._deck.end_if_satisfied()
        given = self._interface.actions(Request(arguments, keywords))
        if self._deck.settings.get("actions"):
            self._record_actions(given)
        if "step" not in self._real:
            actions.declare(self._env, self._interface, self._tapes[0].number if self._tapes else -1, given)
            self._draws.note()
            self._real["step"] = step(*arguments, **keywords)
            self._meet_the_real_step(self._interface.read(self._real["step"]))
        elif self._real_reset and self._interface.name == "gymnasium":
            self._try_bounds(step, given)
        real = _fresh(self._real["step"])
        return self._interface.write(real, self._step(self._interface.read(real)))

    def close(self, close: Any, *arguments: Any, **keywords: Any) -> Any:
        self._deck.give_back(self._tapes)
        self._tapes, self._real = [], {}
        return close(*arguments, **keywords)

    def _record_actions(self, given: Any) -> None:
        now, rows = time.perf_counter(), [tape.latest for tape in self._tapes]
        values = actions.numbers(given, len(rows)).tolist() if rows else []
        packed = (records.ACTION.pack(row.env, row.number, now, row.level, *own) for row, own in zip(rows, values))
        records.append(records.ACTIONS, b"".join(packed))

    def _try_bounds(self, step: Any, action: Any) -> None:
        space = actions.space_of(self._env, self._interface)
        if actions.is_out_of_bounds(action, space):
            reset, self._real_reset = self._real_reset, None
            journal.write("bounds_tried", limits=actions.limits_its_actions(reset, step, space, action))

    def _begin(self, example: Any, seed: Any = None) -> None:
        """`example` is the first that is seen of the real env's observations."""
        self._draws.note()
        self._beginning = {"seed": None if seed is None else ascii(seed), "start": _checksum(example)}
        if not self._tapes:
            self._painter = Painter(
                self._space(example), example, self._interface.rows, self._deck.settings.get("striped", False)
            )
            self._tapes = [self._deck.take() for _ in range(self._interface.rows or 1)]

    def _meet_the_real_step(self, real: Step) -> None:
        self._draws.note()
        never = flags.impossible_ends(self._env, has_limit=limits.time_limit(self._env) is not None)
        began = {"env": self._tapes[0].number, "rows": len(self._tapes), "chance": self._draws.chance()}
        journal.write("env_began", **began, **self._beginning, never=never, clock=time.perf_counter())
        for tape in self._tapes if real.truncated is None else ():
            tape.only_end = records.TERMINATED

    def _space(self, example: Any) -> Any:
        return self._interface.space(self._env)

    def _reset(self, seed: Any, request: Request) -> Any:
        raise NotImplementedError

    def _step(self, real: Step) -> Step:
        raise NotImplementedError


def _fresh(result: Any) -> Any:
    """With an `info` of its own, since the script may change that."""
    return (*result[:-1], copy.deepcopy(result[-1])) if isinstance(result, tuple) else result


def _checksum(data: Any) -> int:
    parts = [arrays.on_host(array).tobytes() for array in arrays.leaves(data)]
    return zlib.crc32(b"".join(parts)) if parts else digest(data)


class SinglePlayer(Player):
    def _reset(self, seed: Any, request: Request) -> Any:
        return self._show(self._tapes[0].reset(seed))

    def _step(self, real: Step) -> Step:
        row, reward, terminated, truncated = self._tapes[0].step()
        return Step(self._show(row), reward, terminated, truncated, real.info)

    def _show(self, row: Row) -> Any:
        observation, marks = self._painter.paint(row.level)
        record([row], marks)
        return observation


class ParallelPlayer(SinglePlayer):
    """All agents get the same level, reward and end, so a team reward or a central critic crosses no line."""

    def _space(self, example: Any) -> Any:
        self._agents = list(example)
        return SimpleNamespace(spaces={agent: self._env.observation_space(agent) for agent in example})

    def _reset(self, seed: Any, request: Request) -> Any:
        self._set_agents(self._agents)
        return super()._reset(seed, request)

    def _step(self, real: Step) -> Step:
        observations, reward, terminated, truncated, info = super()._step(real)
        if terminated or truncated:
            self._set_agents([])
        rewards, terminations, truncations = (dict.fromkeys(self._agents, x) for x in (reward, terminated, truncated))
        return Step(observations, rewards, terminations, truncations, info)

    def _set_agents(self, agents: list[Any]) -> None:
        self._env.agents = self._env.unwrapped.agents = list(agents)

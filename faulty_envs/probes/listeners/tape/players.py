"""Stand between the script and each kind of env, and answer from a tape.

The real env is reset once and stepped once, to show what its answers look like.
"""

from __future__ import annotations

import copy
import os
import sys
import threading
import time
import zlib
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, records
from faulty_envs.probes.listeners.tape import flags, limits
from faulty_envs.probes.listeners.tape.generators import Draws, digest
from faulty_envs.probes.listeners.tape.observations import Painter
from faulty_envs.probes.listeners.tape.tape import Tape

_ENVS_IN_A_PROCESS = 2**16


class Deck:
    """Hands out tapes, under numbers that do not depend on which process is quicker."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._pid, self._real_envs = 0, count()
        self._satisfied = str(records.folder() / records.SATISFIED)

    def player_for(self, env: Any, api: str) -> object:
        if self._settings.get("real"):
            return _Real(_first_number() + next(self._real_envs))
        kinds: dict[str, type[_Player]] = {"gymnasium": _Single, "vector": _Vector, "parallel": _Parallel}
        limit = _time_limit(env)
        known = limit is not None and limits.script_knows(limit)
        journal.write("env_taped", taped=api in kinds, limit=limit, known_limit=limit if known else None)
        return kinds[api](self, env) if api in kinds else None

    def take(self, painter: Painter) -> Tape:
        with self._lock:
            if self._pid != os.getpid():
                self._pid, self._taken = os.getpid(), 0
                self._returned: list[Tape] = []
            if self._returned:  # a script may make a new env for each episode
                tape = self._returned.pop(0)
            else:
                tape = Tape(_first_number() + self._taken, self._settings)
                self._taken += 1
        tape.load(painter)
        return tape

    def give_back(self, tapes: list[Tape]) -> None:
        with self._lock:
            self._returned += tapes

    def note_action(self, tapes: list[Tape], action: Any) -> None:
        for tape in tapes if self._settings.get("actions") else ():
            records.append(records.ACTIONS, records.ACTION.pack(tape.number, zlib.crc32(ascii(action).encode())))

    def end_if_satisfied(self) -> None:
        if os.path.exists(self._satisfied):
            ending.enough()


def _first_number() -> int:
    """Odd and even numbers take turns."""
    process = records.process_number()
    return process * _ENVS_IN_A_PROCESS + process % 2


def _time_limit(env: Any) -> int | None:
    limit = getattr(getattr(env, "spec", None), "max_episode_steps", None) or getattr(env, "_max_episode_steps", None)
    return limit if isinstance(limit, int) else None


class _Real:
    """No tape. It records only where the env's own episodes end, and counts its resets as episodes."""

    def __init__(self, number: int) -> None:
        self._number, self._rows, self._resets = number, 0, 0

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        self._resets += 1
        return reset(*arguments, **keywords)

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        result = step(*arguments, **keywords)
        ended = [_any(flag) for flag in result[2:4] if len(result) == 5] or [_any(result[2]), False]
        end = records.TERMINATED if ended[0] else records.TRUNCATED if ended[1] else records.GOES_ON
        where = self._number, self._rows, self._resets, 0, end
        records.append(records.TAPE, records.ROW.pack(*where, time.perf_counter(), *[0.0] * records.MARKS))
        self._rows += 1
        return result


def _any(flag: Any) -> bool:
    if isinstance(flag, dict):
        return any(flag.values())
    return bool(flag.any() if hasattr(flag, "any") else flag)


class _Player:
    def __init__(self, deck: Deck, env: Any) -> None:
        self._deck, self._env = deck, env
        self._tapes: list[Tape] = []
        self._reset_info: Any = None  # None for an env whose reset gives the observation alone
        self._real_step: tuple[Any, ...] = ()
        self._draws = Draws(env)
        self._beginning: dict[str, Any] = {}

    def reset(self, reset: Any, *arguments: Any, **keywords: Any) -> Any:
        seed = keywords.get("seed", arguments[0] if arguments else None)
        if not self._tapes:
            self._draws.note()
            example = reset(*arguments, **keywords)
            self._draws.note()
            if isinstance(example, tuple) and len(example) == 2 and isinstance(example[1], dict):
                example, self._reset_info = example
            self._beginning = {"seed": None if seed is None else ascii(seed), "start": digest(example)}
            self._tapes = [self._deck.take(painter) for painter in self._painters(example)]
        observation = self._reset(seed, keywords.get("options") or {})
        return observation if self._reset_info is None else (observation, copy.deepcopy(self._reset_info))

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        if not self._tapes:
            return step(*arguments, **keywords)  # the env has its own error for a step before the first reset
        self._deck.end_if_satisfied()
        self._deck.note_action(self._tapes, (arguments, keywords))
        if not self._real_step:
            self._draws.note()
            self._real_step = tuple(step(*arguments, **keywords))
            self._draws.note()
            self._tell_of_the_real_env()
            for tape in self._tapes if len(self._real_step) < 5 else ():  # it has one flag
                tape.only_end = records.TERMINATED
        observation, reward, terminated, truncated = self._step()
        if len(self._real_step) == 5:
            return observation, reward, terminated, truncated, copy.deepcopy(self._real_step[4])
        return (observation, reward, terminated, *copy.deepcopy(self._real_step[3:]))

    def _tell_of_the_real_env(self) -> None:
        if len(self._tapes) == 1:  # the rows of a native vector env share their generator
            never = flags.impossible_ends(self._env, has_limit=_time_limit(self._env) is not None)
            number, chance = self._tapes[0].number, self._draws.chance()
            journal.write("env_began", env=number, **self._beginning, chance=chance, never=never)

    def close(self, close: Any, *arguments: Any, **keywords: Any) -> Any:
        self._deck.give_back(self._tapes)
        self._tapes, self._real_step = [], ()
        return close(*arguments, **keywords)

    def _painters(self, example: Any) -> list[Painter]:
        raise NotImplementedError

    def _reset(self, seed: Any, options: Any) -> Any:
        raise NotImplementedError

    def _step(self) -> tuple[Any, Any, Any, Any]:
        raise NotImplementedError


class _Single(_Player):
    def _painters(self, example: Any) -> list[Painter]:
        return [Painter(getattr(self._env, "observation_space", None), example)]

    def _reset(self, seed: Any, options: Any) -> Any:
        return self._tapes[0].reset(seed)

    def _step(self) -> tuple[Any, Any, Any, Any]:
        return self._tapes[0].step()


class _Parallel(_Player):
    """All agents get the same level, reward and end, so a team reward or a central critic crosses no line."""

    def _painters(self, example: Any) -> list[Painter]:
        self._agents = list(example)
        spaces = {agent: self._env.observation_space(agent) for agent in example}
        return [Painter(_AllAgents(spaces), example)]

    def _reset(self, seed: Any, options: Any) -> Any:
        self._set_agents(self._agents)
        return self._tapes[0].reset(seed)

    def _step(self) -> tuple[Any, Any, Any, Any]:
        observations, reward, terminated, truncated = self._tapes[0].step()
        if terminated or truncated:
            self._set_agents([])
        rewards, terminations, truncations = (dict.fromkeys(self._agents, x) for x in (reward, terminated, truncated))
        return observations, rewards, terminations, truncations

    def _set_agents(self, agents: list[Any]) -> None:
        self._env.agents = self._env.unwrapped.agents = list(agents)


class _AllAgents:
    def __init__(self, spaces: dict[Any, Any]) -> None:
        self.spaces = spaces


class _Vector(_Player):
    """A native vector env, which resets its rows itself in the way that it declares."""

    def _painters(self, example: Any) -> list[Painter]:
        from gymnasium.vector import utils

        env, self._utils = self._env, utils
        mode = env.metadata.get("autoreset_mode", "NextStep")
        self._mode = getattr(mode, "value", mode)
        self._latest = list(utils.iterate(env.observation_space, example))
        self._ended = [False] * env.num_envs
        return [Painter(env.single_observation_space, row) for row in self._latest]

    def _reset(self, seed: Any, options: Any) -> Any:
        for row, tape in enumerate(self._tapes):
            if "reset_mask" not in options or options["reset_mask"][row]:
                # One seed for the whole env is one generator, from which the rows draw different numbers.
                self._latest[row] = tape.reset(seed[row] if isinstance(seed, (list, tuple)) else None)
                self._ended[row] = False
        return self._stacked()

    def step(self, step: Any, *arguments: Any, **keywords: Any) -> Any:
        self._finals: dict[int, Any] = {}
        *outcome, info = super().step(step, *arguments, **keywords)
        for row, observation in self._finals.items():
            info = self._env._add_info(info, {"final_obs": observation, "final_info": {}}, row)
        return (*outcome, info)

    def _step(self) -> tuple[Any, Any, Any, Any]:
        np, rows = sys.modules["numpy"], len(self._tapes)
        rewards, terminations, truncations = np.zeros(rows, np.float32), np.zeros(rows, bool), np.zeros(rows, bool)
        for row, tape in enumerate(self._tapes):
            if self._ended[row] and self._mode == "NextStep":
                self._latest[row] = tape.reset()
            else:
                self._latest[row], rewards[row], terminations[row], truncations[row] = tape.step()
            self._ended[row] = terminations[row] or truncations[row]
            if self._ended[row] and self._mode == "SameStep":
                self._finals[row], self._latest[row] = self._latest[row], tape.reset()
        return self._stacked(), rewards, terminations, truncations

    def _stacked(self) -> Any:
        space = self._env.single_observation_space
        return self._utils.concatenate(space, self._latest, self._utils.create_empty_array(space, len(self._latest)))

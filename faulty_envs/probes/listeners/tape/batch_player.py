"""Play a tape in each row of a batch, and deal with an episode's end as the real env does."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from faulty_envs.probes.listeners.tape.deck import Deck
from faulty_envs.probes.listeners.tape.players import Player, record
from faulty_envs.probes.listeners.tape.study import flags_of
from faulty_envs.probes.listeners.tape.tape import Row
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.interfaces import NEXT_STEP, SAME_STEP, Interface, Request, Step

_RSL_RL_FINALS: list[dict[str, Any]] = [{"key": "final_obs", "part": None, "only_ended": False}]


class BatchPlayer(Player):
    def __init__(self, deck: Deck, env: Any, interface: Interface) -> None:
        super().__init__(deck, env, interface)
        np = self._np = import_module("numpy")
        conventions = {} if interface.autoreset else deck.settings["conventions"]
        self._autoreset = interface.autoreset or conventions["autoreset"]
        self._finals = _RSL_RL_FINALS if interface.name == "rsl_rl" else conventions.get("finals", [])
        self._flags = conventions.get("flags", {})
        self._levels, self._ended = np.zeros(interface.rows), np.zeros(interface.rows, bool)

    def peek(self, peek: Any, *arguments: Any, **keywords: Any) -> Any:
        if "peek" not in self._real:
            self._real["peek"] = peek(*arguments, **keywords)
            self._begin_unless_reset(self._interface.read_reset(self._real["peek"]))
        return self._interface.write_reset(self._real["peek"], self._painter.paint(self._levels)[0])

    def _meet_the_real_step(self, real: Step) -> None:
        self._begin_unless_reset(real.observations)
        super()._meet_the_real_step(real)

    def _begin_unless_reset(self, example: Any) -> None:
        """A batch may have reset itself as it was made."""
        if not self._tapes:
            self._draws.note()  # as if around a reset that drew nothing
            self._begin(example)
            self._reset(None, Request((), {}))

    def _reset(self, seed: Any, request: Request) -> Any:
        rows = arrays.indices(self._interface.rows_to_reset(request), len(self._tapes))
        self._ended[rows] = False
        # One seed for the whole env is one generator, from which the rows draw different numbers.
        seeds = seed if isinstance(seed, (list, tuple)) and len(seed) == len(self._tapes) else None
        return self._show({row: self._tapes[row].reset(seeds[row] if seeds else None) for row in rows.tolist()})

    def _step(self, real: Step) -> Step:
        np = self._np
        resetting = self._ended.tolist() if self._autoreset == NEXT_STEP else [False] * len(self._tapes)
        played = [
            (tape.reset(), 0.0, False, False) if idle else tape.step() for tape, idle in zip(self._tapes, resetting)
        ]
        rows, *columns = zip(*played)
        rewards, terminated, truncated = map(np.array, columns)
        self._ended = terminated | truncated
        observations = finals = self._show(dict(enumerate(rows)))
        if self._autoreset == SAME_STEP and self._ended.any():
            observations = self._show({row: self._tapes[row].reset() for row in self._ended.nonzero()[0].tolist()})
        step = Step(
            observations,
            _for_each_row(real.rewards, rewards),
            _for_each_row(real.terminated, terminated),
            None if real.truncated is None else _for_each_row(real.truncated, truncated),
            real.info,
        )
        return step._replace(info=self._with_the_ends(step, finals))

    def _show(self, rows: dict[int, Row]) -> Any:
        """All rows' observations, once these have moved on."""
        self._levels[list(rows)] = [row.level for row in rows.values()]
        observations, marks = self._painter.paint(self._levels)
        record(list(rows.values()), [marks[row] for row in rows])
        return observations

    def _with_the_ends(self, step: Step, finals: Any) -> Any:
        """The real `info`, but for what it tells of episodes that end."""
        info, ended = step.info, self._ended.nonzero()[0].tolist()
        if self._interface.name == "vector" and self._autoreset == SAME_STEP:
            for row in ended:
                final = arrays.mapped(lambda array, row=row: array[row], finals)  # type: ignore[misc]
                info = self._env._add_info(info, {"final_obs": final, "final_info": {}}, row)
        for entry in self._finals:
            if ended or entry["key"] in info:
                part = finals if entry["part"] is None else list(arrays.leaves(finals))[entry["part"]]
                rows = ended if entry["only_ended"] else slice(None)
                info[entry["key"]] = arrays.mapped(lambda array, rows=rows: arrays.copy_of(array[rows]), part)  # type: ignore[misc]
        for key, meaning in self._flags.items():
            if ended or key in info:
                info[key] = arrays.like(info.get(key, step.terminated), flags_of(step)[meaning])
        return info


def _for_each_row(example: Any, values: Any) -> Any:
    """In the type and shape of `example`. All agents of a row get the same."""
    np = import_module("numpy")
    column = values.reshape(-1, *[1] * (example.ndim - 1))
    return arrays.like(example, np.broadcast_to(column, tuple(example.shape)).copy())

"""Which chance does a real env draw from? Its generators show that, however they came by their seeds."""

from __future__ import annotations

import pickle
import random
import sys
import zlib
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from faulty_envs.probes.taps.envs.choice import innermost


class Draws:
    """The states of an env's generators, and of the global ones, around its first reset and its first step."""

    def __init__(self, env: Any) -> None:
        self._env = innermost(env)
        self._moments: list[dict[str, int]] = []

    def note(self) -> None:
        """Before and after the reset, and before and after the step."""
        self._moments.append({name: digest(state) for name, state in self._states()})

    def chance(self) -> int | None:
        """A number for the generators that it used, as the reset left them and the step found them. None: no draw."""
        before_reset, after_reset, before_step, after_step = self._moments[-4:]
        used = [name for name, state in after_reset.items() if state != before_reset.get(name)]
        used += [name for name, state in after_step.items() if state != before_step.get(name)]
        # One that the step itself made can be seen only afterwards.
        states = [(after_reset.get(name), before_step.get(name, after_step.get(name))) for name in sorted(set(used))]
        return zlib.crc32(ascii(states).encode()) if states else None

    def _states(self) -> Iterator[tuple[str, Any]]:
        numpy, torch = import_module("numpy.random"), sys.modules.get("torch")
        yield "global random", random.getstate()
        yield "global numpy", numpy.get_state()
        if torch:
            yield "global torch", torch.get_rng_state().numpy()
        for name, value in list(getattr(self._env, "__dict__", {}).items()):
            if type(value) is numpy.Generator:
                yield name, value.bit_generator.state
            elif type(value) is numpy.RandomState:
                yield name, value.get_state()
            elif type(value) is random.Random:
                yield name, value.getstate()
            elif torch and isinstance(value, torch.Generator):
                yield name, value.get_state().numpy()


def digest(value: Any) -> int:
    try:
        return zlib.crc32(pickle.dumps(value))
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError):
        return zlib.crc32(ascii(value).encode())

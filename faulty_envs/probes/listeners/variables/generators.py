"""Seed a twin's random generators again and again.

An evaluation that comes at another time draws numbers too, which would otherwise change every later draw. The counter
that times it would then seem to steer training.
"""

from __future__ import annotations

import random
import sys
from collections.abc import Sequence
from typing import Any

from faulty_envs.probes.taps.learner import state

_MOST_OF_ITS_OWN = 32


def is_generator(value: Any) -> bool:
    numpy_random = sys.modules.get("numpy.random")
    kinds = (numpy_random.Generator, numpy_random.RandomState) if numpy_random else ()
    return type(value) in (random.Random, *kinds) or state.is_generator(value)


def seed_all(own: Sequence[Any], moment: tuple[int, ...]) -> None:
    """The global ones, and those that the script's variables lead to."""
    state.seed_generators(hash(moment) % 2**32)
    modules = filter(None, (random, sys.modules.get("numpy.random")))
    for index, generator in enumerate((*modules, *own[:_MOST_OF_ITS_OWN])):
        seed = hash((index, *moment)) % 2**32
        if state.is_generator(generator):
            generator.manual_seed(seed)
        elif hasattr(generator, "seed"):
            generator.seed(seed)
        else:
            generator.bit_generator.state = type(generator.bit_generator)(seed).state

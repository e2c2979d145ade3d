"""Seed every generator that the script leaves to the system. The seeds that it gives itself stay as they are."""

from __future__ import annotations

import functools
import os
import random
from itertools import count
from typing import Any

from faulty_envs.on_import import when_imported
from faulty_envs.probes import records
from faulty_envs.probes.taps import processes

_BETWEEN_RANKS = 1_000_003
_source = random.Random()
_forks = count(1)


def install(settings: dict[str, Any]) -> None:
    seed = settings["seed"] + _BETWEEN_RANKS * records.rank()  # left to the system, each rank would get its own
    _source.seed(seed)
    random.seed(_draw())
    random.Random.seed = _never_from_the_system(random.Random.seed)  # type: ignore[method-assign]
    random.seed = random.Random.seed.__get__(random.seed.__self__)  # type: ignore[attr-defined]
    when_imported("tempfile", _spare_temporary_names)
    when_imported("numpy.random", functools.partial(_pin_numpy, seed))
    when_imported("torch", functools.partial(_pin_torch, seed))
    processes.worker_runs.subscribe(functools.partial(_pin_worker, seed, os.getpid()))
    processes.after_fork(in_child=_part_from_parent, in_parent=_forks.__next__)


def _draw() -> int:
    return _source.getrandbits(32)


def _never_from_the_system(seed: Any) -> Any:
    @functools.wraps(seed)
    def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
        seed(generator, _draw() if a is None else a, version)

    return seeded


def _spare_temporary_names(tempfile: Any) -> None:
    """Twins run side by side, and must not pick the same."""
    tempfile._Random = random.SystemRandom


def _pin_numpy(seed: int, module: Any) -> None:
    module.seed(seed % 2**32)
    module.bit_generator.randbits = _source.getrandbits  # where an unseeded generator gets its entropy


def _pin_torch(seed: int, torch: Any) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(1)


def _part_from_parent() -> None:
    _source.seed(f"{_draw()}/{next(_forks)}")
    random.seed(_draw())


def _pin_worker(seed: int, installed_in: int, process: Any) -> None:
    """Workers that start afresh would differ by chance, so they must not all get the parent's seed."""
    _source.seed(f"{seed}/{process._identity}")
    random.seed(_draw())
    own_seed = _draw()
    if os.getpid() == installed_in:  # a fork inherits these two, with or without us
        when_imported("numpy.random", lambda numpy_random: numpy_random.seed(own_seed))
        when_imported("torch", lambda torch: torch.manual_seed(own_seed))

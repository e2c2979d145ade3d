"""Seed every generator that the script leaves to the system. The seeds that it gives itself stay as they are.

Each is a *source* of chance: one of the three global generators, or the place that made one with no seed. With `tell`,
each source is journalled. Those that `reseed` lists, or all if it is true, get another seed than in the other twins.
"""

from __future__ import annotations

import functools
import os
import random
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.on_import import when_imported
from faulty_envs.probes import frames, records
from faulty_envs.probes.taps import processes

#: The global generators, each by the call that seeds it.
PYTHON, NUMPY, TORCH = "random.seed", "numpy.random.seed", "torch.manual_seed"

_BETWEEN_RANKS = 1_000_003
_stream = random.Random()
_forks = count(1)
_settings: dict[str, Any] = {}


def install(settings: dict[str, Any]) -> None:
    _settings.update(settings)
    seed = settings["seed"] + _BETWEEN_RANKS * records.rank()  # left to the system, each rank would get its own
    _stream.seed(seed)
    random.seed(_seed_for(PYTHON, _draw()))
    random.Random.seed = _never_from_the_system(random.Random.seed)  # type: ignore[method-assign]
    random.seed = random.Random.seed.__get__(random.seed.__self__)  # type: ignore[attr-defined]
    when_imported("tempfile", _spare_temporary_names)
    when_imported("numpy.random", functools.partial(_pin_numpy, seed))
    when_imported("torch", functools.partial(_pin_torch, seed))
    processes.worker_runs.subscribe(functools.partial(_pin_worker, seed, os.getpid()))
    processes.after_fork(in_child=_part_from_parent, in_parent=_forks.__next__)


def _draw() -> int:
    return _stream.getrandbits(32)


def _seed_for(source: str, usual: int) -> int:
    reseed = _settings.get("reseed", ())
    return usual ^ (reseed is True or source in reseed)


def _entropy(bits: int) -> int:
    """For a generator that is made with no seed."""
    usual = _stream.getrandbits(bits)
    if not (_settings.get("tell") or _settings.get("reseed")):
        return usual
    kind, name = _owner()
    source = f"{kind} {name} {frames.users_line()}"
    if _settings.get("tell"):
        journal.write("seed_lacking", source=source, kind=kind, name=name, line=frames.users_line())
    return _seed_for(source, usual)


def _owner() -> tuple[str, str]:
    """Gymnasium's spaces and envs make their generators on first use."""
    for frame in frames.callers():
        owner = frame.f_locals.get("self")
        for base in type(owner).__mro__:
            if base.__module__.startswith("gymnasium.") and base.__name__ in ("Space", "Env", "VectorEnv"):
                return "space" if base.__name__ == "Space" else "env", type(owner).__name__
    return "generator", ""


def _never_from_the_system(seed: Any) -> Any:
    @functools.wraps(seed)
    def seeded(generator: random.Random, a: Any = None, version: int = 2) -> None:
        seed(generator, _entropy(32) if a is None else a, version)

    return seeded


def _spare_temporary_names(tempfile: Any) -> None:
    """Twins run side by side, and must not pick the same."""
    tempfile._Random = random.SystemRandom


def _pin_numpy(seed: int, module: Any) -> None:
    module.seed(_seed_for(NUMPY, seed % 2**32))
    module.bit_generator.randbits = _entropy  # where an unseeded generator gets its entropy


def _pin_torch(seed: int, torch: Any) -> None:
    torch.manual_seed(_seed_for(TORCH, seed))
    torch.set_num_threads(1)


def _part_from_parent() -> None:
    _stream.seed(f"{_draw()}/{next(_forks)}")
    random.seed(_seed_for(PYTHON, _draw()))


def _pin_worker(seed: int, installed_in: int, process: Any) -> None:
    """Workers that start afresh would differ by chance, so they must not all get the parent's seed."""
    _stream.seed(f"{seed}/{process._identity}")
    random.seed(_seed_for(PYTHON, _draw()))
    own_seed = _draw()
    if os.getpid() == installed_in:  # a fork inherits these two, with or without us
        when_imported("numpy.random", lambda numpy_random: numpy_random.seed(_seed_for(NUMPY, own_seed)))
        when_imported("torch", lambda torch: torch.manual_seed(_seed_for(TORCH, own_seed)))

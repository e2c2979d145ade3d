"""The script's random generators: Python's, NumPy's and torch's. A listener reads them, or makes their draws."""

from __future__ import annotations

import functools
import random
import sys
import threading
import zlib
from collections.abc import Callable
from typing import Any, Protocol

from faulty_envs.on_import import when_imported
from faulty_envs.probes.taps.learner import draws
from faulty_envs.probes.taps.patching import patch_once, wrap

_MOST_KEPT = 64  # NumPy's generators take no weak reference
_NO_DRAWS = ("seed", "getstate", "setstate", "get_state", "set_state", "spawn")


class Generator(Protocol):
    def get(self) -> Any: ...
    def set(self, state: Any) -> None: ...
    def seed(self, number: int) -> None: ...
    def digest(self, state: Any) -> int: ...


#: Given a function that makes the draw, and the generator that it draws from. It returns what the script is to get.
Around = Callable[[Callable[[], Any], Generator], Any]


class _OfPython:
    def __init__(self, generator: random.Random) -> None:
        self.get, self.set, self.seed = generator.getstate, generator.setstate, generator.seed

    def digest(self, state: Any) -> int:
        return hash(state[1])


class _OfNumpy:
    """A `Generator` or a `RandomState`."""

    def __init__(self, generator: Any) -> None:
        self._is_old = not hasattr(generator, "bit_generator")
        self._generator = generator
        self._bits = generator._bit_generator

    def get(self) -> Any:
        return self._generator.get_state(legacy=False) if self._is_old else self._bits.state

    def set(self, state: Any) -> None:
        if self._is_old:
            self._generator.set_state(state)
        else:
            self._bits.state = state

    def seed(self, number: int) -> None:
        self.set({**type(self._bits)(number).state, "has_gauss": 0, "gauss": 0.0})

    def digest(self, state: Any) -> int:
        parts = [*state["state"].values(), state.get("has_uint32"), state.get("has_gauss")]
        return zlib.crc32(b"".join(x.tobytes() if hasattr(x, "tobytes") else ascii(x).encode() for x in parts))


_made: list[Any] = []
_around: list[Around] = []
_thread = threading.local()
_draws = [0]


def follow() -> None:
    """From here on, `digest_of_all` covers the generators that the script makes, and their draws."""
    patch_once("random", _patch_python)
    patch_once("numpy.random", _patch_numpy)


def digest_of_all() -> int:
    """With the number of draws: a shuffle rejects some numbers, so after one more draw it may yet end in step."""
    generators = [_OfPython(random._inst), *_made]
    if "numpy.random" in sys.modules:
        generators.append(_OfNumpy(sys.modules["numpy.random"].mtrand._rand))
    if "torch" in sys.modules:
        generators.append(draws.TorchGenerators())
    return int((_draws[0] + sum(each.digest(each.get()) for each in generators)) % 2**32)


def intercept(around: Around) -> None:
    """Have `around` make each draw. One that is made inside another, as `shuffle` makes many, is not its business."""
    follow()
    _around.append(around)
    when_imported("torch", lambda torch: draws.intercept(lambda draw, own: _draw(draw, draws.TorchGenerators, own)))


def _draw(real: Callable[[], Any], kind: Callable[[Any], Generator], generator: Any) -> Any:
    if getattr(_thread, "is_drawing", False):
        return real()
    _thread.is_drawing = True
    _draws[0] += 1
    try:
        return _around[0](real, kind(generator)) if _around else real()
    finally:
        _thread.is_drawing = False


def _patch_draws(owner: type, kind: Callable[[Any], Generator]) -> None:
    def patched(real: Any) -> Any:
        @functools.wraps(real)
        def method(generator: Any, /, *arguments: Any, **keywords: Any) -> Any:
            if type(generator) is not owner:  # a subclass, such as `SystemRandom`, may have no state
                return real(generator, *arguments, **keywords)
            return _draw(lambda: real(generator, *arguments, **keywords), kind, generator)

        return method

    for name in _draws_of(owner):
        setattr(owner, name, patched(getattr(owner, name)))


def _draws_of(owner: type) -> list[str]:
    public = (name for name in dir(owner) if not name.startswith("_") and name not in _NO_DRAWS)
    return [name for name in public if callable(getattr(owner, name))]


def _patch_python(module: Any) -> None:
    wrap("random:Random.__init__", _note_pythons)
    _patch_draws(module.Random, _OfPython)
    for name in _draws_of(module.Random):
        if hasattr(module, name):
            setattr(module, name, getattr(module._inst, name))


def _note_pythons(real: Any, generator: random.Random, *arguments: Any, **keywords: Any) -> None:
    real(generator, *arguments, **keywords)
    if len(_made) < _MOST_KEPT and type(generator) is random.Random:
        _made.append(_OfPython(generator))


class _StandsIn(type):
    """NumPy's classes cannot be patched, so a subclass takes each one's name. The real one's objects pass for its."""

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, cls.__bases__[0]) if "_stands_in" in vars(cls) else super().__instancecheck__(value)


def _patch_numpy(module: Any) -> None:
    def default_rng(real: Any, seed: Any = None) -> Any:
        return seed if isinstance(seed, module.Generator) else module.Generator(real(seed).bit_generator)

    def of_the_global_one(real: Any, *arguments: Any, **keywords: Any) -> Any:
        return _draw(lambda: real(*arguments, **keywords), _OfNumpy, module.mtrand._rand)

    module.Generator, module.RandomState = _standing_in_for(module.Generator), _standing_in_for(module.RandomState)
    wrap("numpy.random:default_rng", default_rng)
    for name in _draws_of(module.RandomState):
        wrap(f"numpy.random:{name}", of_the_global_one, everywhere=False)
    when_imported("gymnasium.utils.seeding", lambda own: setattr(own, "RandomNumberGenerator", module.Generator))


def _standing_in_for(real: Any) -> Any:
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        real.__init__(self, *arguments, **keywords)
        if len(_made) < _MOST_KEPT:
            _made.append(_OfNumpy(self))

    subclass = _StandsIn(real.__name__, (real,), {"__init__": __init__, "__module__": "numpy.random", "_stands_in": 1})
    _patch_draws(subclass, _OfNumpy)
    return subclass

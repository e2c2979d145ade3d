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
_thread = threading.local()


def follow() -> None:
    """From here on, `digest_of_all` covers the generators that the script makes."""
    patch_once("numpy.random", _stand_in_for_numpys_classes)
    wrap("random:Random.__init__", _note_pythons)


def digest_of_all() -> int:
    generators = [_OfPython(random._inst), *_made]
    if "numpy.random" in sys.modules:
        generators.append(_OfNumpy(sys.modules["numpy.random"].mtrand._rand))
    if "torch" in sys.modules:
        generators.append(draws.TorchGenerators())
    return int(sum(each.digest(each.get()) for each in generators) % 2**32)


def intercept(around: Around) -> None:
    """Have `around` make each draw. One that is made inside another, as `shuffle` makes many, is not its business."""
    follow()
    once = functools.partial(_outermost, around)
    _intercept_python(once)
    when_imported("numpy.random", functools.partial(_intercept_numpy, once))
    when_imported("torch", lambda torch: draws.intercept(once))


def _outermost(around: Around, draw: Callable[[], Any], generator: Generator) -> Any:
    if getattr(_thread, "is_drawing", False):
        return draw()
    _thread.is_drawing = True
    try:
        return around(draw, generator)
    finally:
        _thread.is_drawing = False


def _note_pythons(real: Any, generator: random.Random, *arguments: Any, **keywords: Any) -> None:
    real(generator, *arguments, **keywords)
    if len(_made) < _MOST_KEPT and not isinstance(generator, random.SystemRandom):
        _made.append(_OfPython(generator))


def _intercept_python(around: Around) -> None:
    for name in _draws_of(random.Random):
        real = getattr(random.Random, name)

        def method(generator: random.Random, /, *arguments: Any, _real: Any = real, **keywords: Any) -> Any:
            draw = functools.partial(_real, generator, *arguments, **keywords)
            return draw() if isinstance(generator, random.SystemRandom) else around(draw, _OfPython(generator))

        setattr(random.Random, name, functools.wraps(real)(method))
        if hasattr(random, name):
            setattr(random, name, getattr(random._inst, name))


class _StandsIn(type):
    """NumPy's classes cannot be patched, so a subclass takes each one's name. The real one's objects pass for its."""

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, cls.__bases__[0]) if "_stands_in" in vars(cls) else super().__instancecheck__(value)


def _stand_in_for_numpys_classes(module: Any) -> None:
    def subclass(real: Any) -> Any:
        def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
            real.__init__(self, *arguments, **keywords)
            if len(_made) < _MOST_KEPT:
                _made.append(_OfNumpy(self))

        return _StandsIn(real.__name__, (real,), {"__init__": __init__, "__module__": module.__name__, "_stands_in": 1})

    def default_rng(real: Any, seed: Any = None) -> Any:
        return seed if isinstance(seed, module.Generator) else module.Generator(real(seed).bit_generator)

    module.Generator, module.RandomState = subclass(module.Generator), subclass(module.RandomState)
    wrap("numpy.random:default_rng", default_rng)
    when_imported("gymnasium.utils.seeding", lambda own: setattr(own, "RandomNumberGenerator", module.Generator))


def _intercept_numpy(around: Around, module: Any) -> None:
    def of_the_global_one(real: Any, *arguments: Any, **keywords: Any) -> Any:
        return around(functools.partial(real, *arguments, **keywords), _OfNumpy(module.mtrand._rand))

    for kind in (module.Generator, module.RandomState):
        for name in _draws_of(kind):
            real = getattr(kind, name)

            def method(generator: Any, /, *arguments: Any, _real: Any = real, **keywords: Any) -> Any:
                return around(functools.partial(_real, generator, *arguments, **keywords), _OfNumpy(generator))

            setattr(kind, name, functools.wraps(real)(method))
    for name in _draws_of(module.RandomState):
        wrap(f"numpy.random:{name}", of_the_global_one, everywhere=False)


def _draws_of(kind: type) -> list[str]:
    public = (name for name in dir(kind) if not name.startswith("_") and name not in _NO_DRAWS)
    return [name for name in public if callable(getattr(kind, name))]

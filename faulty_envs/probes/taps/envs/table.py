"""Send the calls of a patched class to its env's watcher. Watchers are kept here, so the env gains no attribute."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from faulty_envs.probes import own_errors
from faulty_envs.probes.taps.envs.choice import Choice, innermost

_UNSEEN = object()


class _Thread(threading.local):
    #: A watched call is under way. What it calls in turn, on inner layers or other envs, is its own business.
    busy = False
    making = False


thread = _Thread()
_watchers: dict[int, Any] = {}  # by the id of each layer; None for an object that is not watched
_choice: Choice
_at_first_use: Callable[[Any, str], Any] | None = None
_at_making: Callable[[Any, str], Any] | None = None


def set_up(
    choice: Choice, at_first_use: Callable[[Any, str], Any], at_making: Callable[[Any, str], Any] | None
) -> None:
    global _choice, _at_first_use, _at_making
    if _at_first_use is None:
        _at_first_use, _at_making = at_first_use, at_making
    _choice = choice
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_watchers.clear)  # a fork's copy of an env is another env


def watch_with(factory: Callable[[Any, str], Any]) -> None:
    """Instead of faults and scores. `factory(env, api)` gives an object with `reset`, `step` and `close`.

    Each gets the env's real method, and then the call's arguments. `api` is gymnasium, vector, parallel or aec.
    """
    global _at_first_use, _at_making
    _at_first_use, _at_making = factory, None


def call(name: str, method: Any, env: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    watcher = _watchers.get(id(env), _UNSEEN)
    if watcher is _UNSEEN:
        # An env that is closed unused was only asked for its spaces.
        in_use = name in ("reset", "step")
        watcher = _adopt(env, _at_first_use) if in_use else _watchers.get(id(innermost(env)))
    handler = getattr(watcher, name, None)
    if handler is None:
        return method(env, *arguments, **keywords)
    thread.busy = True
    try:
        return handler(method.__get__(env), *arguments, **keywords)
    except Exception as error:
        own_errors.report_if_ours(error)
        raise
    finally:
        thread.busy = False


def step(method: Any, env: Any, action: Any) -> Any:
    """`call`, by the shortest way."""
    quiet_step = getattr(_watchers.get(id(env)), "quiet_step", None)
    if quiet_step:
        thread.busy = True
        try:
            if (result := quiet_step(method, env, action)) is not None:
                return result
        except Exception as error:
            own_errors.report_if_ours(error)
            raise
        finally:
            thread.busy = False
    return call("step", method, env, (action,), {})


def construct(init: Any, env: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    """Stands in for an env's `__init__`."""
    _choice.note_making(env)
    make(lambda: init(env, *arguments, **keywords) or env)


def make(build: Callable[[], Any]) -> Any:
    """Tell of the env that `build` returns, unless that is only a part of one that is being made."""
    if thread.making or thread.busy or _at_making is None:
        return build()
    thread.making = True
    try:
        env = build()
    finally:
        thread.making = False
    _adopt(env, _at_making)
    return env


def _adopt(layer: Any, factory: Callable[[Any, str], Any] | None) -> Any:
    env = innermost(layer)
    if id(env) not in _watchers and factory:
        with own_errors.reported():
            api = _choice.interface_of(env)
            watcher = factory(layer, api) if api else None
        if watcher is None and factory is _at_making:
            return None  # it may yet get a spec, or turn out to be used
        _keep(env, watcher)
    _keep(layer, _watchers.get(id(env)))
    return _watchers.get(id(layer))


def _keep(layer: Any, watcher: Any) -> None:
    if id(layer) not in _watchers:
        with suppress(TypeError):  # it has __slots__, so we could not tell when its id is reused
            weakref.finalize(layer, _watchers.pop, id(layer), None).atexit = False
            _watchers[id(layer)] = watcher

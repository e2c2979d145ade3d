"""Send the calls of a patched class to its env's watchers. Those are kept here, so the env gains no attribute."""

from __future__ import annotations

import functools
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from faulty_envs.probes import frames, own_errors
from faulty_envs.probes.taps import processes
from faulty_envs.probes.taps.envs import arrays
from faulty_envs.probes.taps.envs.choice import Choice, innermost
from faulty_envs.probes.taps.envs.interfaces import Interface, Request, interface_for, rows_in

#: Makes a watcher for an env, or gives None. See `envs.on_use`.
Factory = Callable[[Any, Interface], Any]

_USES = ("reset", "step", "peek")  # an env that is only closed was asked for its spaces alone
# It tells live objects apart as `id` does, without the audit event that `id` raises.
address = object.__hash__


class _Thread(threading.local):
    #: A watched call is under way. What it calls in turn, on inner layers or other envs, is its own business.
    busy = False
    making = False


class _Watched:
    """One env. It has no interface unless it is one of the scenario's."""

    def __init__(self) -> None:
        self.interface: Interface | None = None
        self.watchers: list[Any] = []
        self.has_stepped = False
        self.quiet_step: Callable[[Any, Any, Any], Any] | None = None


class _OtherRows(BaseException):
    """An env's first step shows that it was misread. This gets past the watchers' handling of the env's errors."""

    def __init__(self, result: Any) -> None:
        self.result = result


thread = _Thread()
choice = Choice()
at_first_use: list[Factory] = []
at_making: list[Factory] = []
_watched: dict[int, _Watched] = {}  # by the address of each layer

processes.after_fork(in_child=_watched.clear)  # a fork's copy of an env is another env


def call(name: str, method: Any, env: Any, request: Request) -> Any:
    watched = _watched.get(address(env))
    if name not in _USES:
        watched = watched or _watched.get(address(innermost(env)))
    elif watched is None and not _is_an_unfinished_batch(env):
        watched = _adopt(env, at_first_use, request)
    elif watched and watched.interface and not watched.interface.fits(request):
        _watch(watched, env, interface_for(watched.interface.name, innermost(env), request))
    if not (watched and watched.watchers) or (watched.interface and watched.interface.rows and arrays.is_only_traced()):
        return method(env, *request.arguments, **request.keywords)
    thread.busy = True
    try:
        if name == "step" and not watched.has_stepped:
            return _first_step(watched, method.__get__(env), env, request)
        return _through(watched, name, method.__get__(env), request)
    except Exception as error:
        own_errors.report_if_ours(error)
        raise
    finally:
        thread.busy = False


def _is_an_unfinished_batch(env: Any) -> bool:
    """Some reset themselves in their constructor, before they have all that tells a batch from a single env."""
    constructors = (frame for frame in frames.callers() if frame.f_code.co_name == "__init__")
    return "num_envs" in getattr(env, "__dict__", ()) and any(each.f_locals.get("self") is env for each in constructors)


def quick_step(method: Any, env: Any, action: Any) -> Any:
    """`call`, by the shortest way, for a `step` that takes one action."""
    watched = _watched.get(address(env))
    if watched and watched.quiet_step:
        thread.busy = True
        try:
            if (result := watched.quiet_step(method, env, action)) is not None:
                return result
        except Exception as error:
            own_errors.report_if_ours(error)
            raise
        finally:
            thread.busy = False
    return call("step", method, env, Request((action,), {}))


def _through(watched: _Watched, name: str, real: Any, request: Request) -> Any:
    for watcher in watched.watchers:
        if handler := getattr(watcher, name, None):
            real = functools.partial(handler, real)
    return real(*request.arguments, **request.keywords)


def _first_step(watched: _Watched, step: Any, env: Any, request: Request) -> Any:
    """Only a step can show that an env is a batch which does not say so, or a single env that says it is one."""
    interface = watched.interface
    assert interface is not None

    def checked_step(*arguments: Any, **keywords: Any) -> Any:
        result = step(*arguments, **keywords)
        watched.has_stepped = True
        rows = rows_in(result)
        is_a_batch_after_all = interface.name == "gymnasium" and (rows or 1) > 1
        if is_a_batch_after_all or (interface.name == "batched" and rows != interface.rows):
            raise _OtherRows(result)
        return result

    try:
        result = _through(watched, "step", checked_step, request)
    except _OtherRows as misread:
        result, rows = misread.result, rows_in(misread.result)
    else:
        if len(watched.watchers) == 1:
            watched.quiet_step = getattr(watched.watchers[0], "quiet_step", None)
        return result
    _watch(watched, env, Interface("batched" if rows else "gymnasium", rows))
    return _through(watched, "step", lambda *_, **__: result, request)


def construct(init: Any, env: Any, request: Request) -> None:
    """Stands in for an env's `__init__`."""
    choice.note_making(env)
    make(lambda: init(env, *request.arguments, **request.keywords) or env)


def make(build: Callable[[], Any]) -> Any:
    """Tell of the env that `build` returns, unless that is only a part of one that is being made."""
    if thread.making or thread.busy or not at_making:
        return build()
    thread.making = True
    try:
        env = build()
    finally:
        thread.making = False
    _adopt(env, at_making, Request((), {}))
    return env


def _adopt(layer: Any, factories: list[Factory], request: Request) -> _Watched | None:
    env = innermost(layer)
    if address(env) not in _watched:
        watched = _Watched()
        with own_errors.reported():
            family = choice.family_of(env)
            interface = interface_for(family, env, request) if family else None
        if interface:
            _watch(watched, layer, interface, factories)
        if factories is at_making and not watched.watchers:
            return None  # it may yet get a spec, or turn out to be used
        _keep(env, watched)
    if address(env) in _watched:
        _keep(layer, _watched[address(env)])
    return _watched.get(address(layer))


def _watch(watched: _Watched, layer: Any, interface: Interface, factories: list[Factory] = at_first_use) -> None:
    watched.interface, watched.watchers, watched.quiet_step = interface, [], None  # the old ones give up what they hold
    with own_errors.reported():
        watched.watchers = [watcher for factory in factories if (watcher := factory(layer, interface))]


def _keep(layer: Any, watched: _Watched) -> None:
    if address(layer) not in _watched:
        with suppress(TypeError):  # it has __slots__, so we could not tell when its address is reused
            weakref.finalize(layer, _watched.pop, address(layer), None).atexit = False
            _watched[address(layer)] = watched

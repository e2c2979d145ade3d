"""Patch the methods of env classes, as the script imports or defines them.

cloudpickle copies a class of the script itself with our patches, and all that they name. So they reach our state only
through the module `table`, which it does not copy.
"""

from __future__ import annotations

import builtins
import functools
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

from faulty_envs.on_import import when_imported
from faulty_envs.probes.taps.envs import table
from faulty_envs.probes.taps.envs.choice import FAMILIES, MAKE_WRAPPERS, is_module, passes_calls_on
from faulty_envs.probes.taps.envs.interfaces import Interface, Request, RslRl, TorchRl

_METHODS = {"rsl_rl": RslRl.METHODS, "torchrl": TorchRl.METHODS}
_MARK = "_rl_harness_patch"
_STARRED = 0x04 | 0x08  # inspect.CO_VARARGS and CO_VARKEYWORDS, without its slow import


def patch_as_imported(env_name: str) -> None:
    module, _, attribute = env_name.rpartition(":")
    with_init = bool(table.at_making or module)
    for root, family in FAMILIES.items():
        home, _, class_name = root.rpartition(".")
        patch = functools.partial(
            _patch_env_class, methods=_METHODS.get(family, Interface.METHODS), with_init=with_init
        )
        when_imported(home, functools.partial(_patch_subclasses, class_name, patch))
    for home, names in MAKE_WRAPPERS.items():
        when_imported(home, functools.partial(_patch_wrappers, names))
    if table.at_making:
        when_imported("gymnasium", _patch_make)
    if module and attribute.isidentifier():
        _patch_class_named(module, attribute, with_init)


def _patch_wrappers(names: tuple[str, ...], module: Any) -> None:
    """Each patched layer slows every step. So an inner one's `step` is patched once one is reset as the outermost."""
    outermost, *inner = (getattr(module, name) for name in names)
    _patch_methods(outermost, Interface.METHODS)
    for kind in inner:
        _patch_methods(kind, {"reset": "reset", "close": "close"})
        kind.reset = _patching_step(kind, kind.reset)


def _patching_step(kind: Any, reset: Any) -> Any:
    @functools.wraps(reset)
    def patching(env: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if not table.thread.busy:
            kind.reset = reset
            _patch_methods(kind, Interface.METHODS)
        return reset(env, *arguments, **keywords)

    return patching


def _patch_class_named(module: str, name: str, with_init: bool) -> None:
    """It need inherit from nothing, and may be in the script itself, which is never imported."""
    build_class = builtins.__build_class__

    @functools.wraps(build_class)
    def build_and_patch(body: Any, class_name: str, /, *bases: Any, **keywords: Any) -> Any:
        built = build_class(body, class_name, *bases, **keywords)
        if class_name == name and isinstance(built, type) and is_module(built.__module__, module):
            is_of_a_family = any(f"{kind.__module__}.{kind.__name__}" in FAMILIES for kind in built.__mro__)
            if not is_of_a_family:
                _patch_env_class(built, Interface.METHODS, with_init)
        return built

    builtins.__build_class__ = build_and_patch


def _patch_subclasses(class_name: str, patch: Callable[[Any], None], module: Any) -> None:
    """Every one, present or future."""
    root = getattr(module, class_name)
    own_hook = vars(root).get("__init_subclass__")

    def init_subclass(kind: Any, /, **keywords: Any) -> None:
        (own_hook.__get__(None, kind) if own_hook else super(root, kind).__init_subclass__)(**keywords)
        patch(kind)

    root.__init_subclass__ = classmethod(init_subclass)
    waiting = root.__subclasses__()
    while waiting:
        kind = waiting.pop()
        patch(kind)
        waiting += kind.__subclasses__()


def _patch_env_class(kind: Any, methods: Mapping[str, str], with_init: bool) -> None:
    if not any(map(passes_calls_on, kind.__mro__)):
        _patch_methods(kind, methods)
        if with_init and not hasattr(kind.__init__, _MARK):
            kind.__init__ = _patched_init(vars(kind).get("__init__") or _inherited(kind, "__init__", kind.__init__))


def _patch_methods(kind: Any, methods: Mapping[str, str]) -> None:
    for attribute, name in methods.items():
        owner = next((each for each in kind.__mro__ if attribute in vars(each)), None)
        method = vars(owner)[attribute] if owner else None
        if isinstance(method, (staticmethod, classmethod)):
            setattr(kind, attribute, _PatchedOnInstances(name, method))
        elif isinstance(method, FunctionType) and getattr(method, _MARK, None) is not method:
            setattr(kind, attribute, _patched(name, method if owner is kind else _inherited(kind, attribute, method)))


class _PatchedOnInstances:
    """For an env that keeps no state, and so has a static `step`. A call on its class is about no env."""

    def __init__(self, name: str, method: Any) -> None:
        self._method = method
        self._patched = _patched(name, lambda env, *args, **keywords: method.__get__(env)(*args, **keywords))

    def __get__(self, env: Any, kind: Any = None) -> Any:
        return self._method.__get__(None, kind) if env is None else self._patched.__get__(env)


def _inherited(kind: Any, name: str, method: Any) -> Any:
    """A subclass with several bases may find another method next, so it is looked up in each call."""

    @functools.wraps(method)
    def inherited(env: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return getattr(super(kind, env), name)(*arguments, **keywords)

    return inherited


def _patched(name: str, method: Any) -> Any:
    def patched(env: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if table.thread.busy:
            return method(env, *arguments, **keywords)
        return table.call(name, method, env, Request(arguments, keywords))

    def step(self: Any, action: Any) -> Any:
        return method(self, action) if table.thread.busy else table.quick_step(method, self, action)

    # Python makes a call with fixed arguments much quicker, and nearly every `step` has just these.
    takes_an_action = name == "step" and _parameters(method) == ("self", "action")
    chosen = functools.wraps(method)(step if takes_an_action else patched)
    setattr(chosen, _MARK, chosen)  # a decorator copies the mark, but is not what it points at
    return chosen


def _parameters(method: FunctionType) -> tuple[str, ...]:
    """Empty unless all are plain ones with no default."""
    code = method.__code__
    fancy = method.__defaults__ or code.co_kwonlyargcount or code.co_flags & _STARRED
    return () if fancy else code.co_varnames[: code.co_argcount]


def _patched_init(init: Any) -> Any:
    @functools.wraps(init)
    def patched(env: Any, /, *arguments: Any, **keywords: Any) -> None:
        table.construct(init, env, Request(arguments, keywords))

    setattr(patched, _MARK, True)
    return patched


def _patch_make(gymnasium: Any) -> None:
    registration = gymnasium.envs.registration
    plain_make = registration.make

    @functools.wraps(plain_make)
    def patched(*arguments: Any, **keywords: Any) -> Any:
        return table.make(lambda: plain_make(*arguments, **keywords))

    for module in (gymnasium, gymnasium.envs, registration):
        module.make = patched

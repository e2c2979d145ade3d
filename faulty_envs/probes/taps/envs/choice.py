"""Which of the script's objects are the scenario's envs, and which interface each has."""

from __future__ import annotations

import re
import sys
from typing import Any

from faulty_envs.probes import frames

ANY_ENV = "*"
#: What `gymnasium.make` puts around an env. We stand just outside these, and inside every other wrapper.
MAKE_WRAPPERS = ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker")
_INTERFACES = {"gymnasium.vector.vector_env.VectorEnv": "vector", "gymnasium.core.Env": "gymnasium"}
_INTERFACES.update({"pettingzoo.utils.env.ParallelEnv": "parallel", "pettingzoo.utils.env.AECEnv": "aec"})


def innermost(layer: Any) -> Any:
    """The env under make's own wrappers. It may be another wrapper, which makes `layer` the script's own."""
    while type(layer).__name__ in MAKE_WRAPPERS and type(layer).__module__.startswith("gymnasium."):
        layer = layer.env
    return layer


def interface(env: Any) -> str | None:
    names = (f"{kind.__module__}.{kind.__name__}" for kind in type(env).__mro__)
    return next((_INTERFACES[name] for name in names if name in _INTERFACES), None)


def is_module(actual: str, wanted: str) -> bool:
    """The script itself goes by its file's name, and by the names that Python gives it."""
    if actual in ("__main__", "__mp_main__"):
        main = sys.modules.get("__main__")
        file = getattr(main, "__file__", None) or sys.argv[0]
        spec = getattr(main, "__spec__", None)
        return wanted in ("__main__", spec and spec.name) or bool(
            re.search(rf"(^|[\\/]){re.escape(wanted).replace(re.escape('.'), '.')}\.py$", file)
        )
    return actual == wanted


class Choice:
    """`name` is `*`, an id with or without its module and version, or `module:attr` of a class or a function."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._module, _, self._attribute = name.rpartition(":")
        self._from_factory: set[type] = set()

    def interface_of(self, env: Any) -> str | None:
        """None if it is not one of the scenario's envs."""
        if _is_wrapper(env):
            return None
        api = interface(env)
        if self._name == ANY_ENV:
            # A vector env of the script's own may only pass calls on to envs that we see elsewhere.
            registered = getattr(env, "spec", None) is not None
            return api if registered or (api != "vector" and not _holds_an_env(env, api)) else None
        if self._names_class(type(env)) or self._names_spec(getattr(env, "spec", None)):
            return api or ("parallel" if hasattr(env, "possible_agents") else "gymnasium")
        return None

    def note_making(self, env: Any) -> None:
        """An env that is built inside the named function is of a class that the name stands for."""
        for frame in frames.callers() if self._module else ():
            if frame.f_code.co_name == self._attribute and self._is_module(frame.f_globals.get("__name__", "")):
                self._from_factory.add(type(env))

    def _is_module(self, name: str) -> bool:
        return is_module(name, self._module)

    def _names_class(self, kind: type) -> bool:
        if not self._module:
            return False
        named = getattr(sys.modules.get(self._module), self._attribute, None)
        if kind in self._from_factory or named in kind.__mro__:
            return True
        return any(each.__qualname__ == self._attribute and self._is_module(each.__module__) for each in kind.__mro__)

    def _names_spec(self, spec: Any) -> bool:
        known_as = getattr(spec, "id", None)
        if not isinstance(known_as, str):
            return False
        entry = getattr(spec, "entry_point", None)
        return self._name == entry or self._attribute in (known_as, re.sub(r"-v\d+$", "", known_as))


def _is_wrapper(env: Any) -> bool:
    return any(passes_calls_on(kind) for kind in type(env).__mro__)


def passes_calls_on(kind: type) -> bool:
    """One of the libraries' classes that stand around other envs."""
    module = kind.__module__
    if module.startswith("gymnasium."):
        return kind.__name__ in ("Wrapper", "VectorWrapper", "VectorEnvWrapper", "SyncVectorEnv", "AsyncVectorEnv")
    return module.startswith(("pettingzoo.utils.wrappers", "pettingzoo.utils.conversions"))


def _holds_an_env(env: Any, api: str | None) -> bool:
    """A wrapper in all but name. A fault must come from inside it, since it may be what catches errors."""
    for value in getattr(env, "__dict__", {}).values():
        first = value[0] if isinstance(value, (list, tuple)) and value else value
        if first is not env and interface(first) in ((api,) if api == "gymnasium" else ("parallel", "aec")):
            return True
    return False

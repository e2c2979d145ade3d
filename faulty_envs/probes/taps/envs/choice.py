"""Which of the script's objects are the scenario's envs, and which library's family each is of."""

from __future__ import annotations

import re
import sys
from typing import Any

from faulty_envs.probes import frames
from faulty_envs.probes.taps.envs.interfaces import declared_rows

ANY_ENV = "*"
#: What `gymnasium.make` puts around an env, outermost first. We stand between these and every other wrapper.
MAKE_WRAPPERS = {
    "gymnasium.wrappers": ("TimeLimit", "OrderEnforcing", "PassiveEnvChecker"),
    "mani_skill.utils.registration": ("TimeLimitWrapper",),  # it overwrites the env's own `truncated`
}
#: The base class of each library's envs.
FAMILIES = {
    "gymnasium.vector.vector_env.VectorEnv": "vector",
    "gymnasium.core.Env": "gymnasium",
    "pettingzoo.utils.env.ParallelEnv": "parallel",
    "pettingzoo.utils.env.AECEnv": "aec",
    "rsl_rl.env.vec_env.VecEnv": "rsl_rl",
    "torchrl.envs.common.EnvBase": "torchrl",
}
# The libraries' classes that stand around other envs, or around a model of one.
_WRAPPERS = {
    "gymnasium": ("Wrapper", "VectorWrapper", "VectorEnvWrapper", "SyncVectorEnv", "AsyncVectorEnv"),
    "torchrl": ("TransformedEnv", "BatchedEnvBase", "AsyncEnvPool", "ModelBasedEnvBase"),
}


def innermost(layer: Any) -> Any:
    """The env under make's own wrappers. It may be another wrapper, which makes `layer` the script's own."""
    while _is_makes(type(layer)):
        layer = layer.env
    return layer


def _is_makes(kind: type) -> bool:
    return any(kind.__name__ in names and kind.__module__.startswith(home) for home, names in MAKE_WRAPPERS.items())


def family(env: Any) -> str | None:
    names = (f"{kind.__module__}.{kind.__name__}" for kind in type(env).__mro__)
    return next((FAMILIES[name] for name in names if name in FAMILIES), None)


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
    def __init__(self) -> None:
        self._from_factory: set[type] = set()
        self.name(ANY_ENV)

    def name(self, name: str) -> None:
        """`*`, an id with or without its module and version, or `module:attr` of a class or a function."""
        self._name = name
        self._module, _, self._attribute = name.rpartition(":")

    def family_of(self, env: Any) -> str | None:
        """None if it is not one of the scenario's envs."""
        own = family(env)
        if _is_wrapper(env) or _adapts_an_env(env, own):
            return None
        if self._name == ANY_ENV:
            # A vector env of the script's own may only pass calls on to envs that we see elsewhere.
            registered = getattr(env, "spec", None) is not None
            return own if registered or (own != "vector" and not _holds_its_like(env, own)) else None
        if self._names_class(type(env)) or self._names_spec(getattr(env, "spec", None)):
            return own or ("parallel" if hasattr(env, "possible_agents") else "gymnasium")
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
    library = kind.__module__.partition(".")[0]
    if library in _WRAPPERS:
        return kind.__name__ in _WRAPPERS[library]
    return kind.__module__.startswith(("pettingzoo.utils.wrappers", "pettingzoo.utils.conversions"))


def _adapts_an_env(env: Any, own: str | None) -> bool:
    """It gives another library's interface to an env that is watched itself, and may pass for that by its `spec`."""
    if own == "vector":
        return any(family(held) == "gymnasium" and declared_rows(held.unwrapped) for held in _held_envs(env))
    return own in ("rsl_rl", "torchrl") and bool(_held_envs(env))


def _holds_its_like(env: Any, own: str | None) -> bool:
    """A wrapper in all but name. A fault must come from inside it, since it may be what catches errors."""
    alike = (own,) if own == "gymnasium" else ("parallel", "aec")
    return any(family(held) in alike for held in _held_envs(env))


def _held_envs(env: Any) -> list[Any]:
    attributes = getattr(env, "__dict__", {})
    values = [*attributes.values(), *attributes.get("_modules", {}).values()]  # where a torch module keeps others
    firsts = [value[0] if isinstance(value, (list, tuple)) and value else value for value in values]
    return [first for first in firsts if first is not env and family(first)]

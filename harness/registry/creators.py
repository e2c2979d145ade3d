"""Turns each way to make an env into a function of one config."""

import inspect
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

from harness.registry.errors import RegistryError
from harness.registry.references import load_module, load_reference

EnvCreator = Callable[[Mapping[str, Any]], Any]

_CONFIG_NAME = re.compile(r"conf|cfg|context|ctx|options|params|settings|^_$|^c$", re.IGNORECASE)


class EnvContext(dict[str, Any]):
    """The config that a creator gets. It also says where the env stands, in the attributes that RLlib uses."""

    def __init__(self, config: Mapping[str, Any], worker_index: int = 0, vector_index: int = 0) -> None:
        super().__init__(deepcopy(dict(config)))  # creators like to pop their keys
        self.worker_index, self.vector_index = worker_index, vector_index


def from_callable(name: str, creator: object) -> EnvCreator:
    if not callable(creator):
        raise RegistryError(
            f"env {name!r} must be a function or class that makes an env, not an object of type "
            f"{type(creator).__name__}: each worker builds its own"
        )
    try:
        signature = inspect.signature(creator)
    except (TypeError, ValueError):  # Native code may have no signature.
        return creator
    if not signature.parameters:
        return partial(_without_config, creator)
    first, *others = signature.parameters.values()
    if any(map(_required, others)):
        raise RegistryError(f"env {name!r} must take no argument or one config, but its creator takes {signature}")
    # An optional first parameter need not be a config: Gymnasium's classes start with `render_mode=None`.
    is_config = _required(first) or first.kind is first.VAR_POSITIONAL or _CONFIG_NAME.search(first.name)
    if not is_config or first.kind is first.VAR_KEYWORD:
        return partial(_with_keywords, name, creator)
    return partial(_with_named_config, creator, first.name) if first.kind is first.KEYWORD_ONLY else creator


def from_outside(name: str) -> EnvCreator | None:
    """The creator for a Gymnasium id or a `module:attr` reference. `None` if the name is neither."""
    module, colon, env_id = name.partition(":")
    imported = load_module(module, name) if colon else None
    if not colon:
        env_id = name
    ids = gymnasium_ids()
    is_attribute = imported is not None and env_id.partition(".")[0] in dir(imported)
    # Gymnasium reads an id without a version as the latest, but `mine:CartPole` means the class in `mine`.
    if env_id in ids or (not is_attribute and any(re.sub(r"-v\d+$", "", known) == env_id for known in ids)):
        return partial(_make, name)
    if colon and all(part.isidentifier() for part in env_id.split(".")):
        return from_callable(name, load_reference(name))
    return None


def gymnasium_ids() -> list[str]:
    import gymnasium

    return list(gymnasium.registry)


def _required(parameter: inspect.Parameter) -> bool:
    variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    return parameter.default is parameter.empty and not variadic


def _make(env_id: str, config: Mapping[str, Any]) -> Any:
    import gymnasium

    return gymnasium.make(env_id, **config)


def _without_config(creator: Callable[..., Any], config: Mapping[str, Any]) -> Any:
    return creator()


def _with_named_config(creator: Callable[..., Any], parameter: str, config: Mapping[str, Any]) -> Any:
    return creator(**{parameter: config})


def _with_keywords(name: str, creator: Callable[..., Any], config: Mapping[str, Any]) -> Any:
    try:
        inspect.signature(creator).bind(**config)
    except TypeError as error:
        raise RegistryError(
            f"env {name!r} takes the config's items as keyword arguments, and {error}. "
            "To get the whole config, name the creator's first parameter 'config'."
        ) from error
    return creator(**config)

"""The options of Hydra: every leaf of the config that it composes for the script."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from faulty_envs.probes import own_errors
from faulty_envs.probes.listeners.options import command
from faulty_envs.probes.taps.patching import wrap

_OVERRIDE = re.compile(r"~|[+\w][^=\s]*=")


def attach() -> None:
    wrap("hydra.core.utils:run_job", _run_job)


def _run_job(real: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    with own_errors.reported():
        config = sys.modules["omegaconf"].OmegaConf.to_container(keywords["config"], resolve=False)
        del config["hydra"]
        overrides = [index for index, word in enumerate(command.words) if index and _OVERRIDE.match(word)]
        at = overrides[-1] + 1 if overrides else len(command.words)  # Hydra wants them all in one row
        leaves = _leaves(config, ())
        command.tell("hydra", (command.option([key], value, form="literal", at=at) for key, value in leaves))
    return real(*arguments, **keywords)


def _leaves(node: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """An interpolation is left out. It stands for another key, and to resolve it would run the script's code."""
    if isinstance(node, list) and any(isinstance(item, (dict, list)) or _is_interpolated(item) for item in node):
        node = dict(enumerate(node))
    if isinstance(node, dict):
        for key, child in node.items():
            yield from _leaves(child, (*keys, str(key)))
    elif not _is_interpolated(node):
        yield ".".join(keys), None if node == "???" else node


def _is_interpolated(value: Any) -> bool:
    return isinstance(value, str) and "${" in value

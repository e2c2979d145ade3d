"""Find the reward functions of TRL's trainers, which keep them in `reward_funcs`, as their training begins."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from faulty_envs.probes import own_errors
from faulty_envs.probes.taps.patching import wrap
from faulty_envs.probes.taps.rewards import calls

_watched: weakref.WeakSet[Any] = weakref.WeakSet()


def watch() -> None:
    wrap("transformers.trainer:Trainer.train", _train)


def _train(real: Callable[..., Any], trainer: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if getattr(trainer, "reward_funcs", None) and trainer not in _watched:
        _watched.add(trainer)
        with own_errors.reported():
            _watch_its_functions(trainer)
    return real(trainer, *arguments, **keywords)


def _watch_its_functions(trainer: Any) -> None:
    functions = trainer.reward_funcs = list(trainer.reward_funcs)  # the list that it was given stays as it is
    given = getattr(trainer, "reward_weights", None)
    weights = [1.0] * len(functions) if given is None else [float(weight) for weight in given]
    names = [getattr(function, "__name__", type(function).__name__) for function in functions]
    scorers = calls.announce(", ".join(names), weights)
    for index, function in enumerate(functions):
        if hasattr(function, "_modules"):  # a reward model, which TRL tells from a function by its type
            function.forward = calls.watched(function.forward, scorers, index)
        else:
            functions[index] = calls.watched(function, scorers, index)

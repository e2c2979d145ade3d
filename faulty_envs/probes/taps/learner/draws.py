"""Torch's random draws, as `taps.generators` tells of them."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import Any

from faulty_envs.probes.taps.learner import switches
from faulty_envs.probes.taps.learner.library import is_capturing, torch

# Without the underscore that marks a form which works in place.
_DRAWS = {
    *("rand", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like", "random", "uniform", "normal"),
    *("bernoulli", "binomial", "cauchy", "exponential", "geometric", "log_normal", "multinomial", "poisson"),
    *("standard_gamma", "sample_dirichlet", "gumbel_softmax", "kaiming_uniform", "rrelu"),
    *("dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout", "feature_alpha_dropout"),
    *("multi_head_attention_forward", "scaled_dot_product_attention", "lstm", "gru"),  # these have dropout inside
}


class TorchGenerators:
    """The one that a call names, or else those of the CPU and of the current GPU."""

    def __init__(self, named: Any = None) -> None:
        self._all = [named or torch.default_generator]
        if not named and torch.cuda.is_initialized() and not is_capturing():
            self._all.append(torch.cuda.default_generators[torch.cuda.current_device()])

    def get(self) -> list[Any]:
        return [generator.get_state() for generator in self._all]

    def set(self, states: list[Any]) -> None:
        for generator, state in zip(self._all, states):
            generator.set_state(state)

    def seed(self, number: int) -> None:
        for generator in self._all:
            generator.manual_seed(number)

    def digest(self, states: list[Any]) -> int:
        return sum(zlib.crc32(state.numpy()) for state in states)


def intercept(around: Callable[[Callable[[], Any], Any], Any]) -> None:
    """Each draw of this thread is made by `around(draw, its generator or None)`."""

    # A mode, unlike a patch, also catches a name that was imported earlier.
    class Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
            keywords = keywords or {}
            if getattr(function, "__name__", "").strip("_") not in _DRAWS or is_capturing():
                return function(*arguments, **keywords)
            return around(lambda: function(*arguments, **keywords), keywords.get("generator"))

    switches.run_uncompiled()
    Mode().__enter__()

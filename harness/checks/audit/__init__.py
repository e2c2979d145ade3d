"""The checks of an audit. Each is the function of its name, in the file of its name."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import cast

from harness.checks.evidence import Check

#: A cause comes before what it causes, since the report leads with the first failure.
NAMES = (
    "survives_episode_ends",
    "rewards_used",
    "rewards_aligned",
    "credit_stays_in_episode",
    "stops_at_termination",
    "bootstraps_on_truncation",
    "no_filler_steps",
    "all_weights_train",
    "gradients_cleared",
    "targets_follow",
    "ranks_agree",
    "distinct_seeds",
)


class _ImportedOnUse(Mapping[str, Check]):
    """Their measures load NumPy, which the other trials should not wait for."""

    def __getitem__(self, name: str) -> Check:
        if name not in NAMES:
            raise KeyError(name)
        return cast(Check, getattr(import_module(f"{__name__}.{name}"), name))

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)


CHECKS = _ImportedOnUse()

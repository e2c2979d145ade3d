"""Record the probabilities that each choice among a few is drawn from."""

from __future__ import annotations

import time
from typing import Any

from faulty_envs.probes import records
from faulty_envs.probes.taps.learner import chances


def install(settings: dict[str, Any]) -> None:
    chances.made.subscribe(_record)


def _record(choice: chances.Choice) -> None:
    if choice.weights.shape[-1] > records.OUTPUT_COLUMNS:
        return
    rows = chances.as_rows(choice.weights)
    records.append_arrays(records.CHANCES, {"shape": str(rows.shape[1]), "t": time.perf_counter()}, {"rows": rows})

"""Record the probabilities that each discrete choice is drawn from."""

from __future__ import annotations

import time
from typing import Any

from faulty_envs.probes import records
from faulty_envs.probes.taps.learner import chances


def install(settings: dict[str, Any]) -> None:
    chances.drawn_from.subscribe(_record)


def _record(weights: Any) -> None:
    rows = chances.as_rows(weights)
    records.append_arrays(records.CHANCES, {"shape": str(rows.shape[1]), "t": time.perf_counter()}, {"rows": rows})

"""Record what the first layers are given while the script acts, so that its samples can be recognised in learning.

The layers are given by the shapes of their weights, as `entries`. A call with more than `most_acting` samples is for
learning.
"""

from __future__ import annotations

import time
from typing import Any

from faulty_envs.probes import records
from faulty_envs.probes.taps.learner import modules, samples, tensors


def install(settings: dict[str, Any]) -> None:
    shapes: dict[Any, str | None] = {}  # by module; None for one that is no entry

    def see(module: Any, inputs: tuple[Any, ...]) -> None:
        if module not in shapes:
            shapes[module] = modules.shape_among(module, settings["entries"])
        if (shape := shapes[module]) and inputs and tensors.count_of_floats(inputs[0]) and not records.rank():
            rows = samples.as_recorded(inputs[0], is_an_image=shape.count("x") > 1, most=settings["most_acting"])
            if rows is not None:
                records.append_arrays(records.INPUTS, {"shape": shape, "t": time.perf_counter()}, {"rows": rows})

    modules.runs.subscribe(see)

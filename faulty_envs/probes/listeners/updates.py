"""Journal each step of an optimizer, and whether it left the weights finite. Give the journal the process's rank."""

from __future__ import annotations

import os
import time
import weakref
from itertools import count
from typing import Any

from faulty_envs import journal
from faulty_envs.probes.taps.learner import optimizers, ranks
from faulty_envs.probes.taps.learner.finite import FiniteTest

_AS_JSON = {True: "true", False: "false", None: "null"}

_known: weakref.WeakKeyDictionary[Any, tuple[int, FiniteTest]] = weakref.WeakKeyDictionary()
_next_number = count(1)


def install(settings: dict[str, Any]) -> None:
    optimizers.step_ended.subscribe(_note_update)
    if "RANK" not in os.environ:  # as under `torch.multiprocessing.spawn`
        ranks.joined.subscribe(_note_rank)


def _note_update(optimizer: Any) -> None:
    number, test = _known.get(optimizer) or _known.setdefault(optimizer, (next(_next_number), FiniteTest()))
    t = time.perf_counter()  # of the step, though a device may answer later

    def write(is_finite: bool | None) -> None:
        if own := journal.current():
            which = f'"pid":{os.getpid()},"optimizer":{number}'
            own.write_json(f'"event":"update",{which},"finite":{_AS_JSON[is_finite]}', t)

    test.ask(optimizer, write)


def _note_rank(rank: int) -> None:
    if own := journal.current():
        own.rank = rank

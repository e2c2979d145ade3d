"""Journal the script's variables: at its first update, around each save, and now and then in between.

With the setting `twin`, some of them are then put back to what they were in another life. See `twin`.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import pauses
from faulty_envs.probes.listeners.digests import training
from faulty_envs.probes.listeners.variables import loops, reach
from faulty_envs.probes.listeners.variables.course import Value
from faulty_envs.probes.listeners.variables.twin import Twin
from faulty_envs.probes.taps import processes
from faulty_envs.probes.taps.learner import first_layers, loaders, optimizers

_GROWTH = 1.5  # of the count of updates, from one snapshot to the next that no save calls for


class _Snapshots:
    def __init__(self, twin_orders: dict[str, Any] | None) -> None:
        self._twin = Twin(twin_orders) if twin_orders else None
        self.forget()

    def forget(self) -> None:
        self._journalled: dict[str, Value] = {}
        self._homes: dict[int, reach.Path] = {}
        self._next_at = 0  # updates made
        self._pass: loaders.Pass | None = None  # the last to give a batch since the last update
        self._layers_run: set[int] = set()  # since the last update
        self._acts = False

    def see_batch(self, latest: loaders.Pass) -> None:
        self._pass = latest

    def see_layer(self, layer: int, *_: object) -> None:
        self._acts |= layer in self._layers_run
        self._layers_run.add(layer)

    def at_save(self) -> None:
        if not self._twin:
            with suppress(FileExistsError):
                os.mkdir(_sign_of_a_save())
            if training.in_the_learners_thread():
                self._take(at_a_save=True)

    def before_step(self, _: Any) -> None:
        if not training.is_an_update():
            return
        made = training.update_count()
        is_due = made >= self._next_at or os.access(_sign_of_a_save(), os.F_OK)
        if is_due and not (self._twin and made):
            self._next_at = int(made * _GROWTH) + 1
            found = self._take(at_a_save=False)
            if self._twin:
                self._twin.begin(found)
        self._pass = None
        self._layers_run.clear()

    def _take(self, at_a_save: bool) -> reach.Found:
        found, before = reach.everything(self._homes), self._journalled
        self._journalled, self._homes = found.values, found.homes
        loader = None
        if self._pass and not at_a_save:
            loader = {**self._pass._asdict(), "name": found.loaders.get(self._pass.dataset_id, "")}
            del loader["dataset_id"]
        journal.write(
            "variables",
            pid=os.getpid(),
            n=training.update_count(),
            at_a_save=at_a_save,
            changed={name: value for name, value in found.values.items() if before.get(name) != value},
            gone=[name for name in before if name not in found.values],
            scales=found.scales,
            loader=loader,
            loop=loops.outermost(),
            acts=self._acts,
        )
        return found


def _sign_of_a_save() -> str:
    """After the latest update. It is a folder, so that the ranks which write nothing know of the save too."""
    return pauses.path(f"saved-{training.update_count()}")


def install(settings: dict[str, Any]) -> None:
    snapshots = _Snapshots(settings.get("twin"))
    optimizers.step_begins.subscribe(snapshots.before_step)
    training.save_may_begin.subscribe(snapshots.at_save)
    loaders.batch_given.subscribe(snapshots.see_batch)
    first_layers.given.subscribe(snapshots.see_layer)
    processes.after_fork(in_child=snapshots.forget)

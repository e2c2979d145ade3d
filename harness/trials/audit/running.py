"""Run the twins that measures ask for, side by side, and keep what the measures read of their recordings."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from faulty_envs.probes import records
from harness.history import audit_archive
from harness.history import events as ev
from harness.history.audit_events import NetworkMade, TwinProgress, WeightsWatched
from harness.history.audit_twins import TwinRequest
from harness.history.probe_events import Update
from harness.history.run_dir import TWINS
from harness.runner.script import Script, standard_probes
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job
from harness.trials.twin_pool import Start, TwinPool

#: How many observations a script may take before its first gradient: with a torch network, and with none.
MOST_ROWS, MOST_ROWS_WITHOUT_TORCH = 300_000, 30_000
_MOST_AT_ONCE = 4  # each place pays for the imports


class RunningTwins(TwinPool):
    def __init__(self, job: Job, run: Path, watcher: Watcher | None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        super().__init__(job, run, watcher, at_once=min(max(cores, 2), _MOST_AT_ONCE))
        self._parts_read: defaultdict[str, dict[str, list[bytes]]] = defaultdict(dict)  # by role, then by part

    def part_of(self, role: str, part: str) -> list[bytes]:
        self.history_of(role)
        files = sorted(self._recording_of(role).glob(f"*{part}"))
        self._parts_read[role][part] = [path.read_bytes() for path in files]
        return self._parts_read[role][part]

    def _keep_recordings(self) -> None:
        for role, parts in self._parts_read.items():
            audit_archive.write(self._folder / TWINS / role, parts)

    def _play(self, role: str, request: TwinRequest, script: Script, start: Start) -> None:
        scenario, settings = script.job.scenario, request.settings
        seeded = {"seed": scenario.seed}
        audit = {"networks": {}, "no_jit": {}, "chance": seeded, **settings, "tape": seeded | settings["tape"]}
        patience = _Patience(self._recording_of(role), request.most_rows)

        def has_done_enough(events: Sequence[ev.Event]) -> bool:
            self._tell([TwinProgress(role=role, rows=patience.played, learns=patience.learns)])
            return patience.runs_out(events)

        start(audit | standard_probes(scenario), has_done_enough)


class _Patience:
    """For a twin that does not stop itself."""

    def __init__(self, recording: Path, most_rows: int | None) -> None:
        self._recording, self._most_rows = recording, most_rows
        self._has_network = self.learns = False
        self.played = 0

    def runs_out(self, events: Sequence[ev.Event]) -> bool:
        self._has_network |= any(isinstance(event, NetworkMade) for event in events)
        self.learns |= any(isinstance(event, WeightsWatched | Update) for event in events)
        self.learns = self.learns or any(self._recording.glob(f"*{records.GRADIENTS}"))
        self.played = records.rows_played(self._recording)
        if self._most_rows:
            return self.played > self._most_rows
        return not self.learns and self.played > (MOST_ROWS if self._has_network else MOST_ROWS_WITHOUT_TORCH)

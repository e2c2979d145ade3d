"""Run the twins of an audit, side by side."""

import os
import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from faulty_envs.probes import records
from harness.history import events as ev
from harness.history.audit_events import NetworkMade, WeightsWatched
from harness.history.model import History
from harness.history.probe_events import Error, ProcessEnded
from harness.history.run_dir import read_history
from harness.runner import folders
from harness.runner.parallel import Abandoned
from harness.runner.scratch import Lessons
from harness.runner.script import Script, run_script, standard_probes
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job
from harness.trials.audit.recording import Recording

#: How many observations a script may take before its first gradient: with a torch network, and with none.
MOST_ROWS, MOST_ROWS_WITHOUT_TORCH = 300_000, 30_000
# Sets of names must have one order in all twins.
_VARIABLES = {"PYTHONHASHSEED": "0"}
_OUTPUT_KEPT = 3000
_MOST_AT_ONCE = 4  # each place pays for the imports


@dataclass(frozen=True)
class Twin:
    history: History
    recording: Recording

    @property
    def ran_to_end(self) -> bool:
        return self._exit_code == 0

    @property
    def failed(self) -> bool:
        """A worker's error may leave the script waiting for ever."""
        return bool(self._exit_code or (self.history.of(ev.TimedOut) and self._errors))

    @property
    def error(self) -> Error | None:
        return self._errors[0] if self.failed and self._errors else None

    @property
    def output(self) -> str:
        return self.history.output.tail(_OUTPUT_KEPT)

    @property
    def _exit_code(self) -> int | None:
        """None if it was stopped."""
        exited = self.history.last(ev.Exited)
        return exited.code if exited and not self.history.of(ev.Enough) else None

    @property
    def _errors(self) -> list[Error]:
        return [ended.errors[0] for ended in self.history.of(ProcessEnded) if ended.errors]


class Lab:
    def __init__(self, job: Job, run: Path, watcher: Watcher | None, pool: ThreadPoolExecutor) -> None:
        self.job, self._run, self._watcher, self._pool = job, run, watcher, pool
        self._lessons = Lessons()
        self.closed = threading.Event()

    def start(self, role: str, settings: dict[str, Any], most_rows: int | None = None) -> Future[Twin]:
        """`settings` are the probe's. The twin is stopped once its envs have played `most_rows`."""
        return self._pool.submit(self._twin, role, settings, most_rows)

    def _twin(self, role: str, settings: dict[str, Any], most_rows: int | None) -> Twin:
        folder = folders.new_twin(self._run, role, self.job).resolve()
        recording = folder / records.FOLDER

        def attempt(script: Script) -> None:
            recording.mkdir()
            scenario = script.job.scenario
            seeded = {"seed": scenario.seed}
            audit = {"networks": {}, "no_jit": {}, "chance": seeded, **settings, "tape": seeded | settings["tape"]}
            patience = _Patience(recording, most_rows)

            def see(events: Sequence[ev.Event]) -> None:
                if patience.runs_out(events):
                    script.supervisor.record(ev.Enough())

            script.start(audit | standard_probes(scenario), watcher=see, variables=_VARIABLES, warm=True)

        try:
            lessons = run_script(self.job, folder, attempt, lessons=self._lessons, watcher=self._see)
            self._lessons |= lessons
            return Twin(read_history(folder), Recording(recording))
        finally:
            shutil.rmtree(recording, ignore_errors=True)

    def _see(self, events: Sequence[ev.Event]) -> None:
        if self.closed.is_set():
            raise Abandoned
        if self._watcher:
            self._watcher(events)


class _Patience:
    """For a twin that does not stop itself."""

    def __init__(self, recording: Path, most_rows: int | None) -> None:
        self._recording, self._most_rows = recording, most_rows
        self._has_network = self._learns = False

    def runs_out(self, events: Sequence[ev.Event]) -> bool:
        self._has_network |= any(isinstance(event, NetworkMade) for event in events)
        self._learns |= any(isinstance(event, WeightsWatched) for event in events)
        self._learns = self._learns or any(self._recording.glob(f"*{records.GRADIENTS}"))
        played = records.rows_played(self._recording)
        if self._most_rows:
            return played > self._most_rows
        return not self._learns and played > (MOST_ROWS if self._has_network else MOST_ROWS_WITHOUT_TORCH)


@contextmanager
def open_lab(job: Job, run: Path, watcher: Watcher | None) -> Iterator[Lab]:
    """Leaving it, as by Ctrl-C, ends every twin."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    pool = ThreadPoolExecutor(min(max(cores, 2), _MOST_AT_ONCE))
    lab = Lab(job, run, watcher, pool)
    try:
        yield lab
    finally:
        lab.closed.set()
        pool.shutdown(cancel_futures=True)


def finished(twin: Future[Twin]) -> Twin:
    while not wait([twin], 0.5).done:  # on Windows, an endless wait ignores Ctrl-C
        pass
    return twin.result()

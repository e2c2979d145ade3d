"""Run the twins of a comparison. A follower starts once its leader has ended, and reads the trace that it left."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from faulty_envs.probes.listeners.lockstep import trace
from harness.history import compare_events as ce
from harness.history import events as ev
from harness.history.audit_events import NetworkMade, TwinProgress
from harness.history.audit_twins import TwinRequest
from harness.measures.compare.lanes import COMMAND, HASH_SEED, SIDE, UNTIL_UNEQUAL
from harness.runner.script import Script, standard_probes
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job
from harness.trials.compare.sides import Sides
from harness.trials.compare.traces import contents_of
from harness.trials.twin_pool import Start, TwinPool

#: How much a leader's envs may write before its first update: with a torch network, and with none.
_MOST_BYTES, _MOST_BYTES_WITHOUT_TORCH = 2**28, 2**22
_AT_ONCE = 2  # so a large model takes twice its memory at most
_NOT_IDENTICAL = (ce.Unequal, ce.EnvUnmatched, ce.WeightUnmatched)
_NO_LISTENERS = (SIDE, COMMAND, HASH_SEED, UNTIL_UNEQUAL)
_LEADERS = ("follow", "follow_envs")


class RunningTwins(TwinPool):
    def __init__(self, job: Job, sides: Sides, run: Path, watcher: Watcher | None) -> None:
        super().__init__(job, run, watcher, _AT_ONCE)
        self._sides = sides

    def part_of(self, role: str, part: str) -> list[bytes]:
        """All that the measures read is in the journals."""
        return []

    def _job_for(self, request: TwinRequest) -> Job:
        job = self._sides.old if request.settings[SIDE] == "old" else self._sides.new
        command = request.settings.get(COMMAND)
        return replace(job, scenario=replace(job.scenario, command=tuple(command))) if command else job

    def _leader_of(self, request: TwinRequest) -> str | None:
        return next(filter(None, map(request.settings["lockstep"].get, _LEADERS)), None)

    def _hash_seed_for(self, request: TwinRequest) -> int:
        return request.settings.get(HASH_SEED) or 0

    def _play(self, role: str, request: TwinRequest, script: Script, start: Start) -> None:
        settings, patience = request.settings, _Patience(self._recording_of(role))

        def has_done_enough(events: Sequence[ev.Event]) -> bool:
            self._tell([TwinProgress(role=role, rows=None, learns=patience.learns)])
            is_settled = settings.get(UNTIL_UNEQUAL) and any(isinstance(event, _NOT_IDENTICAL) for event in events)
            return is_settled or patience.runs_out(events)

        probes = self._listeners(settings) | standard_probes(script.job.scenario)
        del probes["updates"]
        start(probes, has_done_enough)
        if "lead" in settings["lockstep"]:
            script.supervisor.record(contents_of(self._recording_of(role)))

    def _listeners(self, settings: dict[str, Any]) -> dict[str, Any]:
        """With all that depends on this machine, or on the user's files."""
        edits, lockstep = self._sides.edits, settings["lockstep"]
        listeners: dict[str, Any] = {"networks": {}, "no_jit": {}, "chance": {}}
        listeners |= {name: own for name, own in settings.items() if name not in _NO_LISTENERS}
        listeners["chance"] = {"seed": self._job.scenario.seed} | listeners["chance"]
        traces = {key: str(self._recording_of(lockstep[key])) for key in _LEADERS if lockstep.get(key)}
        listeners["lockstep"] = lockstep | traces
        if "own_chance" in listeners:
            listeners["own_chance"] = {"shared_lines": edits.shared_lines}
        if (files := edits.to_trace[settings[SIDE]]) and "placebo" not in listeners:
            listeners["lines"] = {"files": files}
        return listeners


class _Patience:
    """For a leader that never comes to an update."""

    def __init__(self, recording: Path) -> None:
        self._recording = recording
        self._has_network = self.learns = False

    def runs_out(self, events: Sequence[ev.Event]) -> bool:
        self._has_network |= any(isinstance(event, NetworkMade) for event in events)
        self.learns |= any(isinstance(event, ce.UpdateBegan) for event in events)
        most = _MOST_BYTES if self._has_network else _MOST_BYTES_WITHOUT_TORCH
        return not self.learns and trace.size(self._recording) > most

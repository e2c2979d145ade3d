"""What the driver knows of its own run, from the journals."""

from pathlib import Path

from harness.history import events as ev
from harness.history.journals import JournalTail


class Observer:
    def __init__(self, run: Path) -> None:
        self._tail = JournalTail(run)
        self.target = ev.Started()
        self.drivers = self.iterations = 0
        self.faults: list[ev.Fault] = []
        self.episodes: list[ev.EvalEpisode] = []
        self.answers: list[ev.Struck] = []
        self.latest: dict[int, ev.Born] = {}
        self._healed: dict[tuple[int, int, int], float] = {}  # by worker, life and sub-env
        self._delivered: dict[tuple[int, int], float] = {}  # by worker and process
        self.update()

    def update(self) -> None:
        for event in self._tail.read():
            match event:
                case ev.Fault():
                    self.faults.append(event)
                case ev.EvalEpisode():
                    self.episodes.append(event)
                case ev.Struck():
                    self.answers.append(event)
                case ev.Born():
                    self.latest[event.worker] = event
                case ev.Stepped(healed=True):
                    self._healed.setdefault((event.worker, event.life, event.sub_env), event.t)
                case ev.Delivered():
                    self._delivered[event.worker, event.pid] = event.t
                case ev.Iteration():
                    self.iterations = event.n
                case ev.Started():
                    self.target = event
                    self.drivers += 1

    def healed(self, worker: int) -> bool:
        """The worker's first env, and each that a fault hit, has stepped since the faults stopped."""
        if (born := self.latest.get(worker)) is None:
            return False
        sub_envs = {0} | {fault.sub_env for fault in self.faults if fault.worker == worker}
        times = [self._healed.get((worker, born.life, sub_env), 0.0) for sub_env in sub_envs]
        delivered = self._delivered.get((worker, born.pid), 0.0) > max(times)
        return all(times) and (delivered or not self.target.delivers)

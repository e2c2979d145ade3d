"""One life of the script, steered by a generator.

The generator is sent each pause of the script, and None in between. The script waits at a pause until the generator
yields again. When the generator returns, the life is killed.
"""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
from msgspec.structs import replace

from faulty_envs.kinds import KINDS, Kind
from faulty_envs.probes import pauses
from harness.history import events as ev
from harness.history import preempt_events as pe
from harness.history.run_dir import OUTPUT
from harness.measures.preempt.lives import ScriptLife
from harness.measures.preempt.saves import Save
from harness.runner.preempt.outputs import State
from harness.system.freezing import frozen
from harness.system.processes import command_line, to_each
from harness.system.tree import Tree

if TYPE_CHECKING:
    from harness.runner.preempt.lives import Lives

Steering = Generator[None, pe.Pause | None, None]
Steer = Callable[["RunningLife"], Generator[None, pe.Pause | None, object]]

_LAST_WORDS = 2000


class TrialOver(Exception):
    """No more lives can be started."""


@dataclass(frozen=True)
class Cut:
    """An interruption, and the files that it left."""

    event: pe.Interrupted
    life: int
    state: State


def fault_of(cut: pe.Interrupted, life: int) -> ev.Fault:
    place = {"at": "save", "n": cut.save} if cut.stage else {"at": "update", "n": cut.update}
    return ev.Fault(kind=cut.kind, worker=0, life=life, entry=cut.entry, **place)  # type: ignore[arg-type]


class RunningLife:
    def __init__(self, lives: "Lives", began: pe.LifeBegan, folder: Path, steer: Steer, signal_to_job: bool) -> None:
        self._lives, self._folder, self._signal_to_job = lives, folder, signal_to_job
        self._clock = lives.clock if began.fast_clock else None
        self._record = lives.supervisor.record
        self.budget = lives.scenario.budget
        self.seen = ScriptLife(began)
        self.saves = self.seen.saves
        #: The save of the latest stage.
        self.save: Save | None = None
        #: The fault that was really fired, once the life is over.
        self.cut: Cut | None = None
        #: The files from just before a save that is to be hit.
        self.control: Cut | None = None
        self._fired: pe.Interrupted | None = None
        self._answer = pauses.GO
        self._how: str | None = None
        self._held: pe.Pause | None = None
        self._is_released = False
        self._under_way: pe.SaveStage | None = None  # in the background, and let through
        self._output = folder.with_name(OUTPUT)
        self._printed_before = self._output.stat().st_size if self._output.exists() else 0

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        if self._clock:
            self._clock.begin_a_life(folder)
        self._began_at = began.t = time.perf_counter()
        self._record(began)
        self._steering = steer(self)
        next(self._steering)

    @property
    def _tree(self) -> Tree:
        return self._lives.supervisor.tree

    @property
    def age(self) -> float:
        return time.perf_counter() - self._began_at

    @property
    def is_saving_in_background(self) -> bool:
        return self.saves.under_way(time.perf_counter()) is not None

    def pause_from(self, update: int | None) -> None:
        """Pause after each update from that one on, or at none. Every stage of a save is a pause anyway."""
        with open(self._folder / pauses.AT_UPDATE, "w", encoding="ascii") as file:
            file.write("" if update is None else f"{update}\n")

    def hold(self, pause: pe.Pause) -> None:
        """Keep its thread waiting while the steering yields. The others go on."""
        self._held, self._is_released = pause, False

    def release(self) -> None:
        """Only between pauses. The thread goes on when the steering next yields, so it can still be struck."""
        self._is_released = True

    def copy(self, pause: pe.Pause, *, save: int = 0, control: bool = False) -> Cut:
        """The files as a kill here would leave them. The life goes on."""
        event = replace(self._interruption("kill", pause, save), copied=True, control=control)
        self._lives.note_memory(self._tree.processes())
        with frozen(self._tree.processes):  # a pause holds one thread alone
            self._record(event)
            return Cut(event, self.seen.number, self._lives.outputs.copy(halve=self._half_written(pause)))

    def strike(
        self, kind: Kind, pause: pe.Pause, *, save: int = 0, entry: int | None = None, rank: int | None = None
    ) -> None:
        """Fire a fault, but for the SIGKILL to the whole job, which comes when the steering returns."""
        self._fired = replace(self._interruption(kind, pause, save), entry=entry, victim=rank)
        if KINDS[kind].warns:
            self._fired = self._as_a_warning(self._fired, pause)
        self._record(self._fired)
        self._record(fault_of(self._fired, self.seen.number))
        if KINDS[kind].error:
            self.refuse(kind, pause)
            return
        if KINDS[kind].warns:
            self._send_warning()
        elif rank is not None:
            self._lose_rank(rank, KINDS[kind].outside_action)
        # A handler runs only once native code has returned, so then the file is whole.
        if isinstance(pause, pe.SaveStage) and not (KINDS[kind].warns and pause.catches_sigterm):
            self._cut_short(pause)
            self.hold(pause)  # a signal may be slow to reach it

    def refuse(self, kind: Kind, pause: pe.Pause) -> None:
        """Make the stage fail."""
        self._cut_short(pause)
        self._answer = KINDS[kind].error

    def see(self, event: ev.Event) -> None:
        if event.t < self._began_at:  # an earlier life's last words
            return
        self.seen.add(event)
        if not isinstance(event, pe.Pause) or not event.ticket or self._how:
            return
        if isinstance(event, pe.SaveStage):
            self.save = next(save for save in reversed(self.saves.groups) if save.stages[-1] is event)
            self._lives.outputs.see_stage(event)
            if len(self.save.stages) == 1 and self.save.update and not self.seen.began.twin:
                self._record(self._lives.logs.count())
        self._answer = pauses.GO
        if isinstance(event, pe.SaveStage) or event.pid == self.saves.learner:
            self._steer(event)
        if event is not self._held:
            self._reply(event)

    def tick(self) -> None:
        self._note_done()
        self._answer = pauses.GO
        if self._clock and self.saves.updates:
            self._clock.run(has_saved=bool(self.saves.of_weights))
        if not self._how:
            self._steer(None)
        if self._held and self._is_released:
            self._reply(self._held)
            self._held = None
        if not self._how and self.age > self.budget.seconds:
            self._kill("out_of_time")

    def end(self, code: int | None) -> None:
        self._steering.close()
        self._note_done()
        how = self._how or ("out_of_time" if code is None else "exited")
        last_words = self._last_words() if code else ""
        ended = pe.LifeEnded(how=how, code=code or 0, last_words=last_words)  # type: ignore[arg-type]
        self._record(ended)
        self.seen.add(ended)
        if not self.seen.began.twin:
            self._record(self._lives.logs.compare())
        if self._fired:
            self.cut = Cut(self._fired, self.seen.number, self._lives.outputs.copy())
        if code is None:  # the supervisor has ended the whole run
            raise TrialOver

    def _reply(self, pause: pe.Pause) -> None:
        if not self._how:
            (self._folder / pause.ticket).write_bytes(f"{self._answer}\n".encode())
            if isinstance(pause, pe.SaveStage) and pause.n is None:
                self._under_way = pause

    def _note_done(self) -> None:
        """A stage comes before its operation, and a thread may be slow to get there."""
        stage, path_of = self._under_way, self._lives.outputs.path_of
        if stage is None:
            return
        is_to_be_moved = stage.operation == "rename" and stage.path and os.path.lexists(path_of(stage.path))
        is_to_be_made = stage.target and not os.path.lexists(path_of(stage.target))
        if not is_to_be_moved and not is_to_be_made:
            self._record(pe.StageDone(ticket=stage.ticket))
            self._under_way = None

    def _last_words(self) -> str:
        with suppress(FileNotFoundError), self._output.open("rb") as file:
            file.seek(max(self._printed_before, self._output.stat().st_size - _LAST_WORDS))
            return file.read().decode(errors="replace").replace("\r\n", "\n").strip()
        return ""

    def _steer(self, pause: pe.Pause | None) -> None:
        try:
            self._steering.send(pause)
        except StopIteration:
            self._kill("killed")

    def _kill(self, how: str) -> None:
        if not self._how and (processes := self._tree.processes()):
            self._how = how
            self._lives.note_memory(processes)
            to_each(processes, psutil.Process.suspend)  # or one might see another die, and tidy up
            self._tree.kill()

    def _interruption(self, kind: Kind, pause: pe.Pause, save: int) -> pe.Interrupted:
        stage = pause if isinstance(pause, pe.SaveStage) else None
        number = next(self._lives.cut_numbers)
        event = pe.Interrupted(number=number, kind=kind, update=self.saves.updates, stage=stage, save=save)
        if stage and self.save:
            alike = (stage.operation, stage.pattern)
            event.nth = sum((other.operation, other.pattern) == alike for other in self.save.stages)
        return event

    def _half_written(self, pause: pe.Pause) -> Path | None:
        return self._lives.outputs.path_of(pause.path) if isinstance(pause, pe.SaveStage) and pause.whole else None

    def _cut_short(self, pause: pe.Pause) -> None:
        if (path := self._half_written(pause)) and path.resolve() in self._lives.outputs.files().values():
            self._lives.outputs.unshare(path)
            os.truncate(path, path.stat().st_size // 2)

    def _as_a_warning(self, event: pe.Interrupted, pause: pe.Pause) -> pe.Interrupted:
        first = [process for process in self._tree.processes() if process.pid == self._tree.pid]
        is_the_learner = sys.platform == "win32" or self._tree.pid == self.saves.learner
        return replace(
            event,
            signal=self._lives.scenario.signal,
            sent_to="job" if self._signal_to_job else "learner" if is_the_learner else "wrapper",
            first_process=" ".join(map(os.path.basename, command_line(first[0]).split()[:2])) if first else "",
            is_caught=pause.catches_sigterm,
        )

    def _send_warning(self) -> None:
        if sys.platform == "win32":
            self._answer = pauses.SIGTERM
            return
        number = signal.Signals[self._lives.scenario.signal]
        receivers = [each for each in self._tree.processes() if self._signal_to_job or each.pid == self._tree.pid]
        self._lives.supervisor.ends_with = "last" if self._signal_to_job else "first"
        to_each(receivers, lambda process: process.send_signal(number))

    def _lose_rank(self, rank: int, action: str) -> None:
        victims = [process for process in self._tree.processes() if process.pid == self.seen.learners[rank]]
        to_each(victims, lambda process: getattr(process, action)())

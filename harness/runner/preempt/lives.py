"""One life after another, each steered by a generator.

The generator is sent each pause of the script, and None in between. The script waits at a pause until the generator
yields again. When the generator returns, the life is killed.
"""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil
from msgspec.structs import replace

from faulty_envs.kinds import KINDS, Kind
from faulty_envs.probes import pauses
from faulty_envs.probes.file_names import family
from faulty_envs.probes.listeners import inputs
from harness.history import events as ev
from harness.history import preempt_events as pe
from harness.history.file_events import FileWritten, WriteStopped
from harness.history.probe_events import ScriptBegan
from harness.history.run_dir import OUTPUT
from harness.measures.preempt.lives import ScriptLife
from harness.measures.preempt.saves import Save
from harness.runner.outside_faults import to_each
from harness.runner.preempt.logs import Logs
from harness.runner.preempt.outputs import LifeOutputs, State
from harness.runner.script import Script, standard_probes
from harness.scenario.model import UNLIMITED, Budget, ScenarioError

Steering = Generator[None, pe.Pause | None, None]
Steer = Callable[["RunningLife"], Generator[None, pe.Pause | None, object]]

_POLL_SECONDS = 0.005
_NO_DEADLINE = 10.0**6
_LAST_WORDS = 2000
#: The supervisor's. Each life has deadlines of its own, and runs for as many steps as its steering wants.
UNBOUND = Budget(env_steps=UNLIMITED, seconds=_NO_DEADLINE, close_seconds=_NO_DEADLINE)


class TrialOver(Exception):
    """No more lives can be started."""


@dataclass(frozen=True)
class Cut:
    """An interruption, and the files that it left."""

    event: pe.Interrupted
    life: int
    state: State


class Lives:
    def __init__(self, script: Script, run: Path) -> None:
        assert script.scratch
        self._script, self._run = script, run
        self.scenario, self.supervisor = script.job.scenario, script.supervisor
        self.outputs = LifeOutputs(script.scratch.mirror, run, script.scratch.temp)
        self.logs = Logs(self.outputs)
        self.cut_numbers, self._life_numbers = count(1), count(1)
        self._life: RunningLife | None = None
        self._is_over = False

    @contextmanager
    def supervised(self) -> Iterator[None]:
        try:
            with suppress(TrialOver):
                yield
        except OSError as error:
            raise ScenarioError(f"{self._run}: cannot copy or restore the script's files: {error}") from None
        finally:
            self.outputs.discard_copies()
            shutil.rmtree(self._run / pauses.FOLDER, ignore_errors=True)

    def live(self, after: Cut | None, steer: Steer, purpose: str) -> "RunningLife":
        """Run one life to its end, from the files that `after` left, or else from none."""
        if after and after.event.copied and not after.event.control:
            self.supervisor.record(fault_of(after.event, after.life))
        self.outputs.put_back(after.state if after else {})
        self.logs.begin_a_life()
        probes = standard_probes(replace(self.scenario, budget=Budget(env_steps=UNLIMITED)))
        command = self.scenario.resume_command if after else None
        probes |= {"inputs": {}, "digests": {}, "saves": {}}
        began = pe.LifeBegan(
            life=next(self._life_numbers), after=after.event.number if after else None, purpose=purpose
        )
        life = self._life = RunningLife(self, began, self._run / pauses.FOLDER, steer)
        life.end(self._script.start(probes, command, watcher=self._see, poll_seconds=_POLL_SECONDS))
        if self._is_over:
            raise TrialOver
        return life

    def start_again(self, after: Cut, steer: Steer) -> "RunningLife":
        return self.live(after, steer, f"start again after {after.event}")

    def _see(self, events: Sequence[ev.Event]) -> None:
        assert self._life
        for event in events:
            self._is_over |= isinstance(event, WriteStopped | ev.TimedOut)
            if isinstance(event, FileWritten):
                self.outputs.written.add(family(event.path.rstrip("/")))
            self._life.see(event)
        self._life.tick()


def fault_of(cut: pe.Interrupted, life: int) -> ev.Fault:
    place = {"at": "save", "n": cut.save} if cut.stage else {"at": "update", "n": cut.update}
    return ev.Fault(kind=cut.kind, worker=0, life=life, entry=cut.entry, **place)  # type: ignore[arg-type]


class RunningLife:
    def __init__(self, lives: Lives, began: pe.LifeBegan, folder: Path, steer: Steer) -> None:
        self._lives, self._folder = lives, folder
        self._tree, self._record = lives.supervisor.tree, lives.supervisor.record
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
        self._answer, self._top = pauses.GO, 0
        self._how: str | None = None
        self._held: pe.Pause | None = None
        self._is_released = False
        self._under_way: pe.SaveStage | None = None  # in the background, and let through
        self._output = folder.with_name(OUTPUT)
        self._printed_before = self._output.stat().st_size if self._output.exists() else 0

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        (folder / inputs.BOARD).write_bytes(bytes(inputs.BOARD_SIZE))
        self._began_at = began.t = time.perf_counter()
        self._record(began)
        self._steering = steer(self)
        next(self._steering)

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
        with self._frozen():
            self._record(event)
            return Cut(event, self.seen.number, self._lives.outputs.copy(halve=self._half_written(pause)))

    def strike(self, kind: Kind, pause: pe.Pause, *, save: int = 0, entry: int | None = None) -> None:
        """Fire a fault, but for its SIGKILL, which comes when the steering returns."""
        self._fired = replace(self._interruption(kind, pause, save), entry=entry)
        self._record(self._fired)
        self._record(fault_of(self._fired, self.seen.number))
        if KINDS[kind].error:
            self.refuse(kind, pause)
            return
        if KINDS[kind].warns:
            self._send_sigterm(pause)
        # A handler runs only once native code has returned, so then the file is whole.
        if not (KINDS[kind].warns and pause.catches_sigterm):
            self._cut_short(pause)

    def refuse(self, kind: Kind, pause: pe.Pause) -> None:
        """Make the stage fail."""
        self._cut_short(pause)
        self._answer = KINDS[kind].error

    def see(self, event: ev.Event) -> None:
        if event.t < self._began_at:  # an earlier life's last words
            return
        self.seen.add(event)
        if isinstance(event, ScriptBegan):
            self._top = event.pid
        if not isinstance(event, pe.Pause) or not event.ticket or self._how:
            return
        if isinstance(event, pe.SaveStage):
            self.save = next(save for save in reversed(self.saves.groups) if save.stages[-1] is event)
            if len(self.save.stages) == 1 and self.save.update:
                self._record(self._lives.logs.count())
        self._answer = pauses.GO
        if isinstance(event, pe.SaveStage) or event.pid == self.saves.learner:
            self._steer(event)
        if event is not self._held:
            self._reply(event)

    def tick(self) -> None:
        self._note_done()
        self._answer = pauses.GO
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
            os.truncate(path, path.stat().st_size // 2)

    def _send_sigterm(self, pause: pe.Pause) -> None:
        """To the learner if it has a handler. Otherwise to the topmost Python, which may be a launcher that has."""
        if sys.platform == "win32":
            self._answer = pauses.SIGTERM
            return
        wanted = pause.pid if pause.catches_sigterm else self._top
        ours = self._tree.processes()
        victims = [process for process in ours if process.pid == wanted]
        to_each(victims or ours, lambda process: process.send_signal(signal.SIGTERM))

    @contextmanager
    def _frozen(self) -> Iterator[None]:
        """A pause holds one thread alone."""
        processes = self._tree.processes()
        to_each(processes, psutil.Process.suspend)
        try:
            yield
        finally:
            to_each(processes, psutil.Process.resume)

"""One life after another: the files that each starts from, its probes, and how it is started."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import msgspec
import psutil
from msgspec.structs import replace

from faulty_envs.probes import pauses
from faulty_envs.probes.file_names import family
from harness.history import events as ev
from harness.history import preempt_events as pe
from harness.history.file_events import FileWritten, WriteStopped
from harness.history.preempt_state import TwinOrders
from harness.runner.preempt.clock import FastClock
from harness.runner.preempt.logs import Logs
from harness.runner.preempt.outputs import LifeOutputs
from harness.runner.preempt.running import Cut, RunningLife, Steer, TrialOver, fault_of
from harness.runner.script import Probes, Script, standard_probes
from harness.runner.warm_script import warmed
from harness.scenario.model import UNLIMITED, Budget, ScenarioError
from harness.system.launch import Launch
from harness.system.processes import to_each

_POLL_SECONDS = 0.005
_NO_DEADLINE = 10.0**6
_MOST_MEMORY_FOR_WARM_STARTS = 2**30
#: The supervisor's. Each life has deadlines of its own, and runs for as many steps as its steering wants.
UNBOUND = Budget(env_steps=UNLIMITED, seconds=_NO_DEADLINE, close_seconds=_NO_DEADLINE)


class Lives:
    def __init__(self, script: Script, run: Path, warm: bool) -> None:
        assert script.scratch
        self._script, self._run = script, run
        self.scenario, self.supervisor = script.job.scenario, script.supervisor
        self.outputs = LifeOutputs(script.scratch.mirror, run, script.scratch.temp)
        self.logs = Logs(self.outputs)
        self.cut_numbers, self._life_numbers = count(1), count(1)
        self._life: RunningLife | None = None
        self._is_over = False
        self._may_be_warm, self._memory = warm, 0
        self._has_slow_imports = warm and bool(self._warm_launch().lazy_imports)
        #: Set it for a script that saves by the clock.
        self.clock: FastClock | None = None

    @contextmanager
    def supervised(self) -> Iterator[None]:
        try:
            with suppress(TrialOver):
                yield
        except OSError as error:
            raise ScenarioError(f"{self._run}: cannot copy or restore the script's files: {error}") from None
        finally:
            self.outputs.discard_copies()
            self.outputs.remove_large_files()
            shutil.rmtree(self._run / pauses.FOLDER, ignore_errors=True)

    def live(self, after: Cut | None, steer: Steer, purpose: str, *, signal_to_job: bool = False) -> "RunningLife":
        """Run one life to its end, from the files that `after` left, or else from none.

        With `signal_to_job`, a warning goes to every process, whatever the scenario says.
        """
        if after and after.event.copied and not after.event.control:
            self.supervisor.record(fault_of(after.event, after.life))
        return self._run_life(after, steer, purpose, signal_to_job=signal_to_job or self.scenario.signal_to == "job")

    def live_as_twin(self, after: Cut, steer: Steer, orders: TwinOrders) -> None:
        names = [key.partition(":")[2] for values in orders.put_back.values() for key in values]
        what = f"{names[0]} put back" if len(set(names)) == 1 else f"{len(set(names)) or 'no'} variables put back"
        self._run_life(after, steer, f"a twin with {what}", twin=orders)

    def _run_life(
        self, after: Cut | None, steer: Steer, purpose: str, twin: TwinOrders | None = None, signal_to_job: bool = False
    ) -> "RunningLife":
        self.outputs.put_back(after.state if after else {})
        self.logs.begin_a_life()
        began = pe.LifeBegan(
            life=next(self._life_numbers),
            after=after.event.number if after else None,
            purpose=purpose,
            twin=twin,
            fast_clock=self.clock is not None and twin is None,
        )
        # A fork of a warm process saves the imports, and costs their memory a second time. The first life shows how
        # the script starts by itself, and how large it is.
        # Hugging Face's imports take too long to be paid twice, and are small beside a model.
        warm = self._life is not None and self._is_worth_warming()
        warm = (warm or self._has_slow_imports) and not began.fast_clock
        life = self._life = RunningLife(self, began, self._run / pauses.FOLDER, steer, signal_to_job)
        code = self._script.start(
            self._probes(began, warm),
            self.scenario.resume_command if after else None,
            watcher=self._see,
            variables={"PYTHONHASHSEED": "0"} if twin else None,
            warm=warm,
            poll_seconds=_POLL_SECONDS,
        )
        life.end(code)
        if self._is_over:
            raise TrialOver
        return life

    def _probes(self, began: pe.LifeBegan, warm: bool) -> Probes:
        probes = standard_probes(replace(self.scenario, budget=Budget(env_steps=UNLIMITED)))
        if began.fast_clock:
            probes["fast_clock"] = {}
        if began.twin or warm:  # twins must draw alike, and other forks must not
            probes["chance"] = {"seed": (self.scenario.seed + (0 if began.twin else began.life)) % 2**63}
        probes |= {"signals": {"signal": self.scenario.signal}, "inputs": {}, "digests": {}, "saves": {}}
        return probes | {"experience": {}, "prompts": {}, "variables": {"twin": msgspec.to_builtins(began.twin)}}

    def note_memory(self, processes: list[psutil.Process]) -> None:
        sizes: list[int] = []
        to_each(processes, lambda process: sizes.append(process.memory_info().rss))
        is_the_first_look, self._memory = not self._memory, max([self._memory, *sizes])
        if is_the_first_look and self._is_worth_warming() and self._life and self._life.seen.number == 1:
            self._begin_to_warm()

    def _is_worth_warming(self) -> bool:
        return self._may_be_warm and not self._has_slow_imports and self._memory < _MOST_MEMORY_FOR_WARM_STARTS

    def _begin_to_warm(self) -> None:
        if (launch := self._warm_launch()).module:
            self.supervisor.prepare(launch._replace(environment=dict(os.environ)))

    def _warm_launch(self) -> Launch:
        assert self._script.scratch
        words = (self.scenario.resume_command or self.scenario.command)[1:]
        return warmed(Launch(os.devnull, {}, (sys.executable, *words), folder=str(self._script.scratch.mirror.home)))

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

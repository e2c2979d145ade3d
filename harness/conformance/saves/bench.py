"""Run one case: put the old state back, break a save, and judge what is left."""

import os
import shutil
import signal
import stat
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness.conformance.saves import subject, system_calls
from harness.conformance.saves.model import SaveFault, SaveOutcome, Setup
from harness.conformance.saves.workers import Died, Hung, Task, Workers
from harness.storage.atomic import retry_while_held


@dataclass(frozen=True)
class SaveCase:
    fault: SaveFault
    outcome: SaveOutcome
    problem: str | None


class Bench:
    def __init__(self, setup: Setup, workers: Workers) -> None:
        self.setup, self.workers = setup, workers
        self._old = Path(setup.root, "old")

    def keep_as_old(self) -> None:
        shutil.copytree(self.setup.work, self._old, symlinks=True)

    def reset(self) -> None:
        """Every case uses the same path, in case the saver stores it."""
        for folder in (self.setup.work, self.setup.marker("killed").parent):
            _remove(folder)
            folder.mkdir()
        if self._old.exists():
            shutil.copytree(self._old, self.setup.work, symlinks=True, dirs_exist_ok=True)

    def sizes(self) -> dict[str, int]:
        sizes = {}
        for folder, _, names in os.walk(self.setup.work):
            for name in names:
                with suppress(OSError):  # a saver may be at work
                    if stat.S_ISREG((status := os.lstat(path := os.path.join(folder, name))).st_mode):
                        sizes[path] = status.st_size
        return sizes

    def run(self, fault: SaveFault) -> SaveCase:
        self.reset()
        try:
            outcome = self._finish(self.workers.start(subject.save, self.setup, "new", fault), fault)
        except Hung as error:
            return SaveCase(fault, SaveOutcome(fired=True), f"save hung: {error}")
        return SaveCase(fault, outcome, self._judge(must_be_new=outcome.returned))

    def run_two(self, pause: SaveFault, rival: SaveFault, patience: float) -> SaveCase:
        """While one saver of new is paused, another saves old. If that one waits for a lock, the first goes on."""
        self.reset()
        first = self.workers.start(subject.save, self.setup, "new", pause)
        deadline = time.monotonic() + self.setup.timeout
        while not self._has_paused() and not first.ended_within(0.002) and time.monotonic() < deadline:
            pass
        paused = self._has_paused()
        second = self.workers.start(subject.save, self.setup, "old", rival)
        second.ended_within(patience)
        self.setup.marker("resume").touch()
        if sys.platform != "win32" and pause.tool == "strace" and paused:
            os.killpg(first.pid, signal.SIGCONT)  # the call may have been made by a child of the saver
        outcome, hung = SaveOutcome(fired=paused), None
        for task, fault in ((first, pause), (second, rival)):
            try:
                ending = self._finish(task, fault)
                if fault.action == "kill" and ending.returned:  # one that raised has refused to overlap, as it may
                    outcome.fired = False
            except Hung as error:
                hung = f"save hung: {error}"
        return SaveCase(pause, outcome, hung or self._judge(must_be_new=False))

    def kill_from_outside(self, fault: SaveFault, settled: set[int]) -> SaveCase:
        """Freeze a saver as it works, and kill it if some file has a size that no finished file has."""
        self.reset()
        task = self.workers.start(subject.save_repeatedly, self.setup)
        deadline = time.monotonic() + min(5.0, self.setup.timeout)
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(task.pid)
            while time.monotonic() < deadline and not task.ended_within(0.002):
                process.suspend()
                time.sleep(0.01)  # a call that is under way still ends
                if set(self.sizes().values()) - settled:
                    break
                process.resume()
        task.kill()
        outcome = SaveOutcome(fired=bool(set(self.sizes().values()) - settled))
        return SaveCase(fault, outcome, self._judge(must_be_new=False))

    def _has_paused(self) -> bool:
        return self.setup.marker("paused").exists() or system_calls.has_paused(self.setup)

    def _finish(self, task: Task[SaveOutcome], fault: SaveFault) -> SaveOutcome:
        try:
            return task.result()
        except Died as death:
            if fault.action != "kill":  # native code may abort when a write fails, but has no other reason to
                return SaveOutcome(fired=fault.action is not None, error=str(death))
            if fault.tool == "python":
                return SaveOutcome(fired=self.setup.marker("killed").exists())
            fatal = signal.Signals["SIGKILL" if fault.tool == "strace" else "SIGXFSZ"]
            return SaveOutcome(fired=death.status == -fatal)

    def _judge(self, must_be_new: bool) -> str | None:
        try:
            return self.workers.start(subject.aftermath, self.setup, must_be_new).result()
        except (Died, Hung) as error:
            return f"load or the next save failed: {error}"


def _remove(folder: Path) -> None:
    def remove() -> None:
        try:
            shutil.rmtree(folder)
        except PermissionError:  # a saver may make its files read-only
            for path in (folder, *folder.rglob("*")):
                if not path.is_symlink():
                    path.chmod(0o700)
            shutil.rmtree(folder)

    if folder.exists():
        retry_while_held(remove, folder)

"""A run's processes on Windows: all that live in one Job Object, which ends them if the supervisor dies."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from faulty_envs.stacks import REQUEST, STACKS
from harness import job_object
from harness.history.run_dir import OUTPUT, read_text
from harness.processes import command_line, kill_all
from harness.runner.launch import environment, python_calling

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4


class Tree:
    def __init__(self) -> None:
        self._job = job_object.JobObject()
        self.driver_pid = 0

    @classmethod
    def acquire(cls) -> "Tree":
        return cls()

    def release(self) -> None:
        try:
            self.kill()
        finally:
            self._job.close()

    def start(self, run: Path, imports: list[str]) -> None:
        """Windows cannot fork, so there are no warm `imports`."""
        with (run / OUTPUT).open("ab") as output:
            # Suspended until it is in the job: a virtual environment's python.exe starts a child at once.
            self._driver = subprocess.Popen(
                python_calling("harness.runner.driver"),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment(run),
                creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
            )
        self.driver_pid = self._driver.pid
        try:
            self._job.add(self.driver_pid)
            psutil.Process(self.driver_pid).resume()
        except BaseException:
            self._driver.kill()
            raise

    def wait(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._driver.wait(seconds)
        return None

    def processes(self) -> list[psutil.Process]:
        found = []
        for pid in self._job.pids():
            with suppress(psutil.Error):
                if "conhost.exe" not in command_line(process := psutil.Process(pid)).lower():
                    found.append(process)
        return found

    def kill(self) -> None:
        self._job.terminate()
        kill_all(self.processes)

    def save_stacks(self, run: Path) -> None:
        processes = self.processes()
        (run / REQUEST).mkdir(exist_ok=True)
        for process in processes:
            with suppress(psutil.Error):
                process.resume()
        time.sleep(1)  # each looks for the request five times a second
        with (run / STACKS).open("a", encoding="utf-8", errors="replace") as file:
            for process in processes:
                stack = read_text(run / REQUEST / f"{process.pid}.txt")
                file.write(f"\nprocess {process.pid}: {command_line(process)}\n{stack}")

"""A tree of processes on Windows: all that live in one Job Object, which ends them if the supervisor dies."""

import subprocess
import sys
from contextlib import suppress

import psutil

from harness.system import job_object
from harness.system.launch import Launch, python_calling
from harness.system.processes import command_line, kill_all

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4


class Tree:
    def __init__(self) -> None:
        self._job = job_object.JobObject()
        self.pid = 0

    @classmethod
    def acquire(cls) -> "Tree":
        return cls()

    def release(self) -> None:
        try:
            self.kill()
        finally:
            self._job.close()

    def start(self, launch: Launch) -> None:
        """Windows cannot fork, so there are no warm `imports`."""
        with open(launch.output, "ab") as output:
            # Suspended until it is in the job: a virtual environment's python.exe starts a child at once.
            self._first = subprocess.Popen(
                launch.command or python_calling(launch.module),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=launch.environment,
                cwd=launch.folder,
                creationflags=_CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
            )
        self.pid = self._first.pid
        try:
            self._job.add(self.pid)
            psutil.Process(self.pid).resume()
        except BaseException:
            self._first.kill()
            raise

    def wait(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._first.wait(seconds)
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

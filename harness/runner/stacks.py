"""Ask a run's processes for their stacks. `faulty_envs.stacks` is the side that answers."""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from faulty_envs.journal import JOURNALS
from faulty_envs.stacks import REQUEST, STACKS
from harness.history.run_dir import read_text
from harness.system.processes import command_line, to_each

if sys.platform == "win32":

    def save_stacks(processes: list[psutil.Process], run: Path) -> None:
        (run / REQUEST).mkdir(exist_ok=True)
        to_each(processes, psutil.Process.resume)
        time.sleep(1)  # each looks for the request five times a second
        with (run / STACKS).open("a", encoding="utf-8", errors="replace") as file:
            for process in processes:
                stack = read_text(run / REQUEST / f"{process.pid}.txt")
                file.write(f"\nprocess {process.pid}: {command_line(process)}\n{stack}")

else:

    def save_stacks(processes: list[psutil.Process], run: Path) -> None:
        armed = {name.partition("-")[0] for name in os.listdir(run / JOURNALS)}
        with (run / STACKS).open("ab", buffering=0) as file:
            for process in processes:
                file.write(f"\nprocess {process.pid}: {command_line(process)}\n".encode(errors="replace"))
                if str(process.pid) in armed:
                    with suppress(psutil.Error):
                        _ask_for_stack(process, file.fileno())

    def _ask_for_stack(process: psutil.Process, file: int) -> None:
        """One process at a time, since they all write to one file: wait until it has grown, and then stopped."""
        sizes = [os.fstat(file).st_size]
        process.send_signal(signal.SIGURG)
        process.send_signal(signal.SIGCONT)
        while len(sizes) < 50 and (sizes[-1] == sizes[0] or sizes[-1] != sizes[-2]):
            time.sleep(0.02)
            sizes.append(os.fstat(file).st_size)

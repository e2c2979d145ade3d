"""Leave this process's stacks after a crash, and let the supervisor ask for them after a hang."""

import faulthandler
import os
import signal
import sys
import threading
import time
from pathlib import Path

STACKS = "stacks.txt"
#: On Windows the supervisor makes this folder, and each process answers with a file in it.
REQUEST = "stacks"


def arm(run: Path) -> None:
    if sys.platform == "win32":
        threading.Thread(target=_answer_when_asked, args=(run / REQUEST,), name="stacks", daemon=True).start()
    else:
        # SIGURG is ignored by default, so it is safe to send to the processes that never armed it.
        faulthandler.register(signal.SIGURG, _open_stacks(run))


def dump_at_a_crash(run: Path) -> None:
    """Not to the output. Forked workers inherit this, and our words there would pass for the target's own report."""
    faulthandler.enable(_open_stacks(run))


def _open_stacks(run: Path) -> int:
    return os.open(run / STACKS, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)


def _answer_when_asked(request: Path) -> None:
    while not request.exists():
        time.sleep(0.2)
    with open(request / f"{os.getpid()}.txt", "w", encoding="utf-8") as file:
        faulthandler.dump_traceback(file)

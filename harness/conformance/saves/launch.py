"""Run the sweep in a fresh interpreter: it forks, which is not safe in a caller that has threads."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from harness.conformance.saves.model import DEFAULT_NAME, DEFAULT_TIMEOUT, Setup, SweepReply
from harness.conformance.saves.values import same
from harness.history.saver import SaverSeen
from harness.registry.records import pickled
from harness.system.launch import ONE_THREAD, Launch, python_calling
from harness.system.processes import exit_status
from harness.system.tree import run_to_end

_STEPS_ALLOWED = 100  # the whole sweep's deadline, in timeouts; each step has its own as well


def try_saver(
    subject: tuple[Any, ...], checks: tuple[str, ...], name: str = DEFAULT_NAME, timeout: float = DEFAULT_TIMEOUT
) -> SaverSeen:
    save, load, old, new = subject
    for role, function in (("save", save), ("load", load)):
        if not callable(function):
            raise TypeError(f"{role} must be a function, not {function!r}")
    if same(old, new):
        raise ValueError("old and new are equal, so a lost save could not be told from a good one")
    copied: list[str] = []
    while True:
        with tempfile.TemporaryDirectory(prefix="save-check-", ignore_cleanup_errors=True) as folder:
            setup = Setup(os.path.realpath(folder), name, timeout, checks=checks)
            setup.subject.write_bytes(_pickle(subject, copied))
            reply = _run(setup)
        if reply.seen:
            return reply.seen
        # pytest can load a test module under a name that no other process can import.
        missing = reply.missing_module
        if missing is None or missing in copied or missing not in sys.modules:
            raise RuntimeError(f"a child process cannot load the saver, the loader or the values: {reply.error}")
        copied.append(missing)


def _pickle(subject: tuple[Any, ...], copied: list[str]) -> bytes:
    try:
        return pickled(subject, [sys.modules[name] for name in copied])
    except Exception as error:
        raise TypeError(f"save, load, old and new go to a child process, so they must pickle: {error}") from error


def _run(setup: Setup) -> SweepReply:
    scratch = Path(setup.root, "tmp")  # so that what a killed saver leaves in the temporary folder goes too
    scratch.mkdir()
    variables = {
        **os.environ,
        **ONE_THREAD,
        **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)),
        "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),
    }
    command = (*python_calling("harness.conformance.saves.sweep"), msgspec.json.encode(setup).decode())
    output = Path(setup.root, "output.txt")
    seconds = _STEPS_ALLOWED * setup.timeout + 300
    status = run_to_end(Launch(str(output), variables, command, folder=os.getcwd(), litter=setup.root), seconds)
    if not setup.reply.exists():
        ending = f"did not end within {seconds:g} s" if status is None else exit_status(status)
        raise RuntimeError(f"the save check {ending}:\n{output.read_text(errors='replace')}")
    return msgspec.json.decode(setup.reply.read_bytes(), type=SweepReply)

"""Stop any writer, native or not, at an exact byte with RLIMIT_FSIZE. This needs no privileges."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from harness.conformance.saves.model import SaveFault, SaveOutcome, Setup


@contextmanager
def inject(setup: Setup, fault: SaveFault, outcome: SaveOutcome) -> Iterator[None]:
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no limit on the size of a file")
    import resource

    usual = resource.getrlimit(resource.RLIMIT_FSIZE)

    def write_was_refused(*_: object) -> None:
        outcome.fired = True
        if fault.action == "full_once":
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    # Left to itself, the signal kills the process inside the write. When it is caught, the write fails.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    previous = signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fault.action == "kill" else write_was_refused)
    resource.setrlimit(resource.RLIMIT_FSIZE, (fault.number, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, previous)

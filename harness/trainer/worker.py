"""A worker's process: it answers requests until it fails or is told to stop."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from harness.trainer.config import Config
from harness.trainer.messages import Gauges, Reply, Sample
from harness.trainer.rollouts import Sampler


def serve(pipe: Any, make_sampler: type[Sampler], config: Config, gauges: Gauges) -> None:
    threading.Thread(target=_die_with_parent, args=(_own_descendants(),), name="lifeline", daemon=True).start()
    with suppress(EOFError, OSError):  # the driver has gone
        pipe.send(None)  # it has booted
        if identity := pipe.recv():
            _answer(pipe, make_sampler(config, identity.worker, identity.seed, gauges))


def _answer(pipe: Any, sampler: Sampler) -> None:
    with suppress(EOFError, OSError):
        pipe.send(reply := sampler.start())
        while not reply.fatal and (request := pipe.recv()):
            try:
                reply = sampler.sample(request) if isinstance(request, Sample) else sampler.play(request)
            except Exception:
                reply = Reply(errors=[traceback.format_exc()], fatal=True)
            pipe.send(reply)
    sampler.close()


def _own_descendants() -> Callable[[], None]:
    """Tie a simulator's processes to this one, so that they end with it. Returns the way to end them all."""
    if sys.platform == "win32":
        from harness.system.job_object import JobObject

        job = JobObject()
        job.add(os.getpid())
        return job.terminate
    else:
        os.setpgid(0, 0)
        return lambda: os.killpg(0, signal.SIGKILL)


def _die_with_parent(die: Callable[[], None]) -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    die()

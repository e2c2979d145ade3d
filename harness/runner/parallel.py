"""Several runs at once. Each is a process tree of its own, so a thread is enough to watch it."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

from harness.runner.supervisor import Watcher

T = TypeVar("T")
R = TypeVar("R")


class Abandoned(Exception):
    """Raised by a watcher to end its run, since nobody wants the result any more."""


def side_by_side(work: Callable[[T, Watcher], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    """Results as they come. Items are drawn only as they are due, and Ctrl-C or an error ends every run."""
    stop, waiting = threading.Event(), iter(items)

    def watcher(_: object) -> None:
        if stop.is_set():
            raise Abandoned

    running: set[Future[R]] = set()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            while running := running | {pool.submit(work, x, watcher) for x in islice(waiting, jobs - len(running))}:
                done, running = wait(running, 0.5, FIRST_COMPLETED)  # on Windows, an endless wait ignores Ctrl-C
                for future in done:
                    yield future.result()
        finally:
            stop.set()

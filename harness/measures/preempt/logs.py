"""Rows that a log lost over a restart, and damage that needed none."""

from typing import NamedTuple

from harness.history.model import History
from harness.history.preempt_events import Log, LogClash, LogsCompared, LogsCounted
from harness.measures import NoSubject, Unmeasurable
from harness.measures.preempt.lives import lives_of
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.restarts import Restart, nothing_resumed, restarts_of


class LogRows(NamedTuple):
    clashes: list[LogClash]
    damaged: list[LogsCompared]  # in a life that began from an empty folder
    losses: list[Loss]
    kept: dict[str, int]  # by log; empty unless all are sound


def log_rows(history: History) -> LogRows:
    names = {name for compared in history.of(LogsCompared) for name in compared.logs}
    # A log whose rows are overwritten looks, from then on, like a table that the script rewrites.
    ever_logs = names | {name for count in history.of(LogsCounted) for name in count.rows}
    clashes = [clash for clash in history.of(LogClash) if clash.path in ever_logs]
    fresh = [life for life in lives_of(history) if life.cut is None]
    damaged = [compared for life in fresh for compared in life.of(LogsCompared) if compared.problems]
    resumed = [restart for restart in restarts_of(history) if restart.resumed]
    losses = [loss for restart in resumed if (loss := _loss(restart))]
    if clashes or damaged or losses:
        return LogRows(clashes, damaged, losses, {})
    if not names and restarts_of(history):
        raise NoSubject("the script wrote no CSV, JSON-lines or TensorBoard log")
    if not resumed:
        raise nothing_resumed(history)
    kept = max(map(_rows_owed, resumed), key=lambda rows: sum(rows.values()))
    if not any(kept.values()):
        raise Unmeasurable(f"{min(names)} had no rows at any save, so none could be seen to be kept; flush it sooner")
    return LogRows([], [], [], kept)


def _compared(restart: Restart) -> LogsCompared:
    return next(iter(restart.life.of(LogsCompared)), LogsCompared(logs={}))


def _rows_owed(restart: Restart) -> dict[str, int]:
    """Later rows are of steps that are repeated, so the script may drop them."""
    save, origin = restart.resumed_save, restart.resumed
    if save is None or origin is None:
        return {}
    rows = origin.past.life.rows_at(save)
    return {name: min(rows.get(name, 0), log.had) for name, log in _compared(restart).logs.items()}


def _loss(restart: Restart) -> Loss | None:
    compared, save = _compared(restart), restart.resumed_save
    for name, owed in _rows_owed(restart).items():
        if (kept := compared.logs[name].kept) < owed:
            what = f"{name} lost rows: it had {owed:,} at the save, and {kept:,} of those are left"
            return Loss(
                restart, what, advice='on a resume, append to the log or start another; do not open it with "w"'
            )
    if compared.problems:
        return Loss(restart, compared.problems[0], compared.problems[1:])
    # A script may flush right after it has saved, so a fault within the save shows nothing.
    if save and not restart.hit_save:
        for name, size in save.stages[0].unflushed.items():
            log = compared.logs.get(name, Log(size=size))
            if log.size < size:
                what = f"{name} lost rows from before the save: {size - log.size:,} bytes were still in a buffer"
                return Loss(restart, what, advice="flush the log before each save")
    return None

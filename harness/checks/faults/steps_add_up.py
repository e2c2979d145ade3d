from collections import Counter

from harness.checks.common import ended_by, out_of_scope
from harness.checks.evidence import needs
from harness.history import events as ev
from harness.history.model import History, Life
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed
from harness.measures.targets import history_with


@needs(history_with(ev.Delivered))
def steps_add_up(history: History) -> Finding:
    """In each life, the steps that the envs produced are those delivered plus those dropped."""
    if skipped := out_of_scope(history):
        return skipped
    if not history.of(ev.Closed):
        return not_applicable("the target never closed, so its account is open")
    if strays := history.deliveries.get(None):
        stray = strays[0]
        reason = f"steps were delivered from process {stray.pid}, which was never worker {stray.worker}"
        return failed(reason, worker=stray.worker, seconds=stray.t)
    dropped: Counter[Life | None] = Counter()
    for event in history.of(ev.Dropped):
        dropped[history.life_of(event)] += event.steps
    total_delivered = total_dropped = uncounted = 0
    for life in history.lives.values():
        # A killed driver takes its queues with it, uncounted.
        produced = _produced(life) if life.driver == len(history.of(ev.Started)) else None
        if produced is None:
            uncounted += 1
            continue
        delivered = sum(event.steps for event in history.deliveries.get(life, []))
        if produced != delivered + dropped[life]:
            reason = (
                f"{life} produced {produced:,} steps, but {delivered:,} were delivered and {dropped[life]:,} dropped"
            )
            return failed(reason, *ended_by(life), worker=life.worker, seconds=life.last_seen)
        total_delivered, total_dropped = total_delivered + delivered, total_dropped + dropped[life]
    if not total_delivered + total_dropped:
        return inconclusive("no life left a final count of its steps")
    total = total_delivered + total_dropped
    unseen = f"; {uncounted:,} of {len(history.lives):,} lives left no final count" if uncounted else ""
    return passed(f"{total:,} steps produced = {total_delivered:,} delivered + {total_dropped:,} dropped{unseen}")


def _produced(life: Life) -> int | None:
    """Known only if the env had the last word: nothing is journalled for each step."""
    last = life.events[-1] if life.events else None
    if isinstance(last, ev.EnvClosed) or (isinstance(last, ev.Fault) and (last.nature.ends_life or last.at == "close")):
        return last.produced
    return None

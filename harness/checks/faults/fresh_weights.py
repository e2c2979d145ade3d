from bisect import bisect_right

from harness.checks.common import counted, ended_by, nothing_restored, out_of_scope, reborn
from harness.checks.evidence import needs
from harness.history.events import Published, Restored
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.targets import history_with


@needs(history_with(Published))
def fresh_weights(history: History) -> Finding:
    """A reborn worker samples with weights no older than those published when it was replaced."""
    if skipped := out_of_scope(history):
        return skipped
    lives, published = reborn(history), history.of(Published)
    if not lives:
        return nothing_restored(history)
    # A resume goes back to older versions, so each driver has its own numbering.
    versions = {(history.driver_at(event.t), event.weights): event.version for event in published}
    at_restoration = {history.life_of(event): event.version for event in history.of(Restored)}
    judged = 0
    for life in lives:
        assert life.previous
        index = bisect_right(published, life.previous.last_seen, key=lambda event: event.t)
        due = max(published[index - 1].version if index else 0, at_restoration.get(life, 0))
        samples = [delivered for delivered in history.deliveries[life] if delivered.weights is not None]
        judged += bool(samples)
        for delivered in samples:
            version = versions.get((life.driver, delivered.weights or ""))
            if version is None or version < due:
                used = (
                    "weights that the learner never published" if version is None else f"weights of version {version}"
                )
                reason = f"{life} sampled with {used}; version {due} was out when it was replaced"
                return failed(reason, *ended_by(life.previous), worker=life.worker, seconds=delivered.t)
    if not judged:
        return inconclusive("no reborn worker said which weights it used")
    return passed(f"{counted(judged, 'reborn worker')} sampled with current weights")

from harness.checks.evidence import needs
from harness.checks.saver import save_report
from harness.history.events import SaverChecked, SaverTried
from harness.history.verdict import Finding
from harness.measures.faults.stored import saver_tried


@needs(saver_tried)
def saves_atomically(tried: SaverTried | SaverChecked) -> Finding:
    """Wherever the target's saver is broken off, the old state or the new one loads."""
    if isinstance(tried, SaverChecked):
        return tried.finding
    report = save_report(tried.seen)
    return Finding(verdict=report.verdict, reason=report.reason)

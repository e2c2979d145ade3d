from harness.history.events import SaverChecked
from harness.history.model import History
from harness.history.verdict import Finding, not_applicable


def saves_atomically(history: History) -> Finding:
    """Wherever the target's saver is broken off, the old state or the new one loads."""
    if checked := history.last(SaverChecked):
        return checked.finding
    if "saves_atomically" in history.scenario.expect.checks:
        return not_applicable("the target offers no saver")
    return not_applicable("the saver is tried only where the scenario demands this check")

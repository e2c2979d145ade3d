"""Was it the end of an episode that made the script crash?"""

from typing import Any

import numpy as np

from harness.history.audit_events import CrashedAtEnd, End
from harness.trials.audit.lab import Lab, Twin, finished
from harness.trials.audit.recording import ENDS

OUTPUT_KEPT = 3000
_MORE_ROWS, _ROWS_AFTER_AN_END = 1000, 50


def crash_at_an_end(lab: Lab, crashed: Twin, live: dict[str, Any]) -> CrashedAtEnd | None:
    """`live` are the settings of the twin that crashed. Three more differ from it in their ends alone."""
    rows, error = crashed.recording.rows, crashed.error
    if not error or not rows.end.any():
        return None
    tapes = {"endless": {"endless": True}, "terminations": {"only_terminations": True}, "real-env": {"real": True}}
    most_rows = 2 * len(rows) + _MORE_ROWS
    started = [lab.start(role, {"live": live, "tape": tape}, most_rows) for role, tape in tapes.items()]
    endless, terminations, real = map(finished, started)
    if endless.error:
        return None
    end: End = "termination" if terminations.error else "truncation"
    # The script may count on something that the real env gives with such an end, such as a key of `info`.
    if not real.error and np.any(real.recording.rows.end[:-_ROWS_AFTER_AN_END] == ENDS[end]):
        return None
    return CrashedAtEnd(end=end, error=str(error), output=crashed.history.output.tail(OUTPUT_KEPT))

"""How far the script's clocks are ahead. They run ever faster until it saves, and then keep that pace."""

import time
from pathlib import Path

from faulty_envs.probes.listeners.fast_clock import LEAD, LEAD_FILE

_FIRST_LEAD = 30.0
# In real seconds. A short job gets less, so that it still makes several saves.
_SECONDS_BETWEEN_SAVES, _SAVES_IN_A_JOB, _DOUBLINGS_BETWEEN_SAVES = 1.5, 10, 4
# A script that has not saved by then does not go by the clock.
_LONGEST_LEAD = 2 * 24 * 3600.0


class FastClock:
    """One for all lives, since a checkpoint may hold a time."""

    def __init__(self, seconds_of_training: float) -> None:
        self._interval = min(_SECONDS_BETWEEN_SAVES, seconds_of_training / _SAVES_IN_A_JOB)
        self.lead = 0.0
        self._pace: float | None = None  # seconds gained in each real one
        self._moved_at: float | None = None

    def begin_a_life(self, folder: Path) -> None:
        self._file, self._moved_at = folder / LEAD_FILE, None
        self._file.write_bytes(LEAD.pack(self.lead))

    def run(self, has_saved: bool) -> None:
        """Call it often, while the script trains."""
        now = time.perf_counter()
        seconds, self._moved_at = now - (self._moved_at or now), now
        if has_saved and self._pace is None:
            self._pace = self.lead / self._interval
        if self._pace is None:
            doublings = min(seconds / self._interval, 1) * _DOUBLINGS_BETWEEN_SAVES
            self.lead = min(max(self.lead, _FIRST_LEAD) * 2**doublings, _LONGEST_LEAD)
        else:
            self.lead += self._pace * seconds
        with self._file.open("r+b") as file:  # the script has it mapped, so it must never be empty
            file.write(LEAD.pack(self.lead))

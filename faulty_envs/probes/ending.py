"""End a twin once its evidence is in."""

from __future__ import annotations

import time

from faulty_envs import journal


def enough() -> None:
    """Never returns: the supervisor ends the whole tree, and the script gets no chance to save or clean up."""
    journal.write("enough")
    while True:
        time.sleep(1)

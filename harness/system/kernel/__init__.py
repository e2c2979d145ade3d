"""What Linux offers to hold every program of a script, with no privilege.

Landlock refuses changes outside a list of folders, but cannot say that it did, and cannot tell hosts apart. So a
seccomp filter also shows the keeper each call that would change a file or make a connection, and waits for its answer.
"""

import sys
from functools import cache
from typing import NamedTuple


class Abilities(NamedTuple):
    landlock: bool = False
    listening: bool = False

    @property
    def hold_links(self) -> bool:
        """Whether a write through a link is both stopped and seen."""
        return self.landlock and self.listening


@cache
def abilities() -> Abilities:
    if sys.platform != "linux":
        return Abilities()
    from harness.system.kernel import landlock, seccomp

    return Abilities(landlock.is_usable(), seccomp.is_usable())

"""A process and all that it starts, as one thing to wait for, list and end. It ends too if its owner dies.

tree = Tree.acquire()
try:
    tree.start(Launch(...))
    code = tree.wait(seconds)
finally:
    tree.release()
"""

import sys
import time

from harness.system.launch import Launch

if sys.platform == "win32":
    from harness.system.windows_tree import Tree
else:
    from harness.system.posix_tree import Tree

__all__ = ["Tree", "run_to_end"]


def run_to_end(launch: Launch, seconds: float) -> int | None:
    """The first process's exit code, or None if the time ran out. Either way, nothing that it started is left."""
    deadline = time.monotonic() + seconds
    tree = Tree.acquire()
    try:
        tree.start(launch)
        code = None
        while code is None and time.monotonic() < deadline:
            code = tree.wait(0.2)  # in short waits, since on Windows Ctrl-C cannot end one
        return code
    finally:
        tree.release()

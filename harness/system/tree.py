"""A process and all that it starts, as one thing to wait for, list and end. It ends too if its owner dies.

tree = Tree.acquire()
try:
    tree.start(Launch(...))
    code = tree.wait(seconds)
finally:
    tree.release()
"""

import sys

if sys.platform == "win32":
    from harness.system.windows_tree import Tree
else:
    from harness.system.posix_tree import Tree

__all__ = ["Tree"]

"""Its hook colours the message, and breaks it over narrow lines.

plan: [{kind: raise, worker: 1, n: 20}]
outcome: fails_fast
nightly: true
must: "pass"
"""

import sys
import textwrap

from playing import play


def show(kind, error, trace):
    for line in textwrap.wrap(f"{kind.__name__}: {error}", 24):
        print(f"| \x1b[31m{line:24}\x1b[0m |")


sys.excepthook = show
play()

"""How many real, silent bugs of RL libraries the harness finds. docs/real-bugs.md has the method and the results.

    python -m benchmarks.real_bugs              # every case
    python -m benchmarks.real_bugs skrl rsl-    # those whose names hold one of these words

It needs the libraries of `tox -e nightly`, and the network the first time. It fails if a result is worse than the one
on record.
"""

"""An unrelated pytest run of one empty test, with the plugin over without it."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.timing import timed


def main():
    with TemporaryDirectory() as folder:
        Path(folder, "test_nothing.py").write_text("def test_nothing(): pass\n")
        pairs = [
            [timed("-m", "pytest", *off, cwd=folder)[0] for off in ([], ["-p", "no:rl_harness"])] for _ in range(31)
        ]
    print(f"  {median(on / off for on, off in pairs) - 1:+.1%} on {median(off for _, off in pairs):.2f} s")

"""Checking and reporting a million events, and a tenth of that, each in a process of its own. Linux only."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.timing import timed
from tests.report.histories import write_run

SCRIPT = """
import pathlib, sys, time
from harness.report.run_page import write_run_page
start = time.perf_counter()
assert "PASS large" in write_run_page(pathlib.Path(sys.argv[1])).read_text()
peak = pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(time.perf_counter() - start, int(peak) / 1024)
"""


def main():
    seconds = []
    for restarts in (1_000, 10_000):
        with TemporaryDirectory() as folder:
            events = write_run(Path(folder), restarts, iterations_in_a_life=19)
            readings = [[float(x) for x in timed("-c", SCRIPT, folder)[1].split()] for _ in range(5)]
        seconds.append(median(reading[0] for reading in readings))
        print(f"  {events:,} events: {seconds[-1]:.2f} s, {max(reading[1] for reading in readings):.0f} MB")
    print(f"  ten times the events take {seconds[1] / seconds[0]:.1f} times as long")

"""The nightly job. Every part runs, whatever the others say. Name some parts to run only those."""

import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

REPORTS = Path("reports/nightly")
HARNESS = [sys.executable, "-m", "harness"]
PYTEST = [sys.executable, "-m", "pytest"]
#: Each part's command, and the exit statuses that are fine. The peers are known to fail cells of the matrix, or to
#: leave them open; the strict expected failures among the tests notice when that changes.
PARTS = {
    "tests": ([*PYTEST, "-m", "nightly or learning_tests", "--ignore=tests/preempt"], {0}),
    "preempt": ([*PYTEST, "-m", "nightly", "-n", "2", "tests/preempt"], {0}),
    "sweep": ([*HARNESS, "sweep", "suites/scenarios", "--seeds", "30"], {0}),
    "matrix": ([*HARNESS, "matrix", "--target", "reference,gymnasium,sb3,rllib", "--jobs", "2"], {0, 1, 3}),
    "real_bugs": ([sys.executable, "-m", "benchmarks.real_bugs"], {0}),
    "explore": ([*HARNESS, "explore", "--seconds", "300", "--seed", f"{date.today():%Y%m%d}"], {0}),
}


def main(names):
    if unknown := set(names) - set(PARTS):
        sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    failed = []
    for name in names or PARTS:
        (command, fine), out = PARTS[name], REPORTS / name
        shutil.rmtree(out, ignore_errors=True)  # or the sweep would resume last night's
        where = [f"--rl-out={out}", f"--junitxml={out}/junit.xml"] if "pytest" in command else [f"--out={out}"]
        if subprocess.call([*command, *where]) not in fine or not (out / "junit.xml").exists():
            failed.append(name)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])

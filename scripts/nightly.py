"""The nightly job. Every part runs, whatever the others say. Name some parts to run only those."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from datetime import date
from pathlib import Path

REPORTS = Path("reports/nightly")
HARNESS = [sys.executable, "-m", "harness"]
# Verbose, so that the log of a job that is cut off names what had failed.
PYTEST = [sys.executable, "-m", "pytest", "--verbose", "-n", "2", "--dist", "worksteal"]
ONCE = "(nightly or learning_tests) and not repeats and not downloads"
LOOPBACK_ONLY = str(Path(__file__).with_name("loopback-only"))


@dataclass(frozen=True)
class Part:
    command: list[str]
    downloads: bool = False


PARTS = {
    "tests": Part([*PYTEST, "-m", ONCE, "--ignore=tests/audit", "--ignore=tests/preempt"]),
    "audit": Part([*PYTEST, "-m", ONCE, "tests/audit"]),
    "preempt": Part([*PYTEST, "-m", ONCE, "tests/preempt"]),
    "downloads": Part([*PYTEST, "-m", "downloads"], downloads=True),
    "audit_repeats": Part([*PYTEST, "-m", "repeats", "tests/audit"]),
    "preempt_repeats": Part([*PYTEST, "-m", "repeats", "tests/preempt"]),
    "script_repeats": Part([*PYTEST, "-m", "repeats", "--ignore=tests/audit", "--ignore=tests/preempt"]),
    "sweep": Part([*HARNESS, "sweep", "suites/scenarios", "--seeds", "30"]),
    "matrix": Part([sys.executable, "scripts/peer_matrix.py", "--jobs", "2"]),
    "real_bugs": Part([sys.executable, "-m", "benchmarks.real_bugs"], downloads=True),
    "explore": Part([*HARNESS, "explore", "--seconds", "300", "--seed", f"{date.today():%Y%m%d}"]),
}


def passes(part: Part, out: Path) -> bool:
    shutil.rmtree(out, ignore_errors=True)  # or the sweep would resume last night's
    where = [f"--rl-out={out}", f"--junitxml={out}/junit.xml"] if "pytest" in part.command else [f"--out={out}"]
    command = [*part.command, *where]
    # Some parts start torchrun or Ray. Only root, on Linux, can take the network away from them.
    if sys.platform == "linux" and os.geteuid() == 0 and not part.downloads:
        command.insert(0, LOOPBACK_ONLY)
    return subprocess.call(command) == 0 and (out / "junit.xml").exists()


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"no such part: {', '.join(unknown)}; choose from {', '.join(PARTS)}")
    failed = []
    for name in names or PARTS:
        began = time.monotonic()
        if not passes(PARTS[name], REPORTS / name):
            failed.append(name)
        minutes = (time.monotonic() - began) / 60
        print(f"== {name} {'failed' if name in failed else 'passed'} in {minutes:.1f} min", flush=True)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main(sys.argv[1:])

"""Show with no harness that a case's bug is in the one release, and not in the other."""

import contextlib
import importlib
import io
import math
import multiprocessing
import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.real_bugs.case import Case
from benchmarks.real_bugs.releases import folder_of, is_from

DRIVERS = Path(__file__).with_name("drivers")
ROUNDING = 1e-5  # the quantities are near 1, and are worked out in float32


def is_right(case: Case, measured: float) -> bool:
    return math.isclose(measured, case.right, abs_tol=ROUNDING)


def measure(case: Case, release: str) -> float:
    """In a process of its own, since a process can import only one release."""
    can_fork = sys.platform == "linux"
    context = multiprocessing.get_context("forkserver" if can_fork else "spawn")
    if can_fork:
        context.set_forkserver_preload(["torch", "torch._dynamo", "pandas", "matplotlib.pyplot"])
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(_measure_here, case, release).result()


def _measure_here(case: Case, release: str) -> float:
    pins = case.pins(release)
    sys.path[:0] = [str(DRIVERS), *(str(folder_of(pin)) for pin in pins)]
    os.environ["NUMBA_DISABLE_JIT"] = "1"  # compiling would take most of the time
    warnings.simplefilter("ignore")
    file, function = case.proof.split(":")
    with contextlib.redirect_stdout(io.StringIO()):
        measured = getattr(importlib.import_module(f"benchmarks.real_bugs.proofs.{file}"), function)()
    files = [str(vars(module).get("__file__")) for module in list(sys.modules.values()) if module]
    if not is_from(pins[0], files):
        raise RuntimeError(f"the proof of {case.name} did not import {pins[0]}")
    return round(float(measured), 6)

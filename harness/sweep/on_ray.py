"""A sweep's runs as Ray tasks. Each sends its directory back, so the nodes share no disk."""

import logging
import os
import shutil
import signal
import sys
import tempfile
import time
import zipfile
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from harness.history.verdict import Verdict
from harness.runner.folders import new_folder
from harness.scenario.model import Job, ScenarioError
from harness.sweep.folder import Unit
from harness.sweep.sources import digests, named_files
from harness.system.launch import environment
from harness.trials.runs import run_job

_ATTEMPTS = 4
_NO_NODE_SECONDS = 300.0  # an autoscaler may bring one
_DYING_SECONDS, _ANSWER_SECONDS = 1.0, 60.0
_NICENESS = "RAY_worker_niceness"


class _Parcel(NamedTuple):
    node: str
    passed: bool
    archive: bytes


def run_on_ray(
    units: list[Unit], scratch: Path, address: str, cpus: float
) -> Generator[tuple[Unit, Path | str], None, None]:
    """Each unit once: with its run directory, or with the reason that it was lost."""
    if find_spec("ray") is None:
        raise ScenarioError('--ray-address: Ray is not installed; run: pip install "rl-harness[ray]"')
    import ray

    with redirect_stdout(sys.stderr):  # Ray prints the news of a node's death, which would spoil --json
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        # Another version of Ray or Python on the cluster is a RuntimeError.
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise ScenarioError(f"--ray-address: cannot connect to {address}: {error}") from None
        try:
            yield from _dispatch(ray, units, scratch, cpus)
        finally:
            ray.shutdown()


def _dispatch(ray: Any, units: list[Unit], scratch: Path, cpus: float) -> Iterator[tuple[Unit, Path | str]]:
    # Left alone, Ray gives a task a thread for each CPU, and a priority below that of everything else on the node.
    as_here = {name: value for name, value in environment().items() if name.endswith("_NUM_THREADS")}
    task = ray.remote(num_cpus=cpus, max_retries=0, runtime_env={"env_vars": as_here | {_NICENESS: "0"}})(_run_here)
    waiting, running, hopeful = deque((unit, 1) for unit in units), dict[Any, tuple[Unit, int]](), time.monotonic()
    while waiting or running:
        slots = sum(int(node["Resources"].get("CPU", 0) // cpus) for node in ray.nodes() if node["Alive"])
        if slots:
            hopeful = time.monotonic()
        elif time.monotonic() - hopeful > _NO_NODE_SECONDS:
            yield from ((unit, f"no node has {cpus:g} CPUs") for unit, _ in (*running.values(), *waiting))
            return
        while waiting and len(running) <= slots:  # one more, which tells an autoscaler of the demand
            unit, attempt = waiting.popleft()
            running[task.remote(unit.job, _files_needed(unit))] = unit, attempt
        for reference in ray.wait(list(running), timeout=1)[0]:
            unit, attempt = running.pop(reference)
            try:
                yield unit, _unpack(_fetch(ray, reference), scratch)
            except ray.exceptions.RayError as error:
                reason = f"lost with its node or Ray worker: {str(error).strip().splitlines()[-1][:200]}"
                print(f"{unit.name}: {reason}", file=sys.stderr)
                if attempt < _ATTEMPTS:
                    waiting.appendleft((unit, attempt + 1))
                else:
                    yield unit, reason


def _files_needed(unit: Unit) -> dict[str, str]:
    return digests(file for file in named_files(unit.job) if file.suffix == ".py")


def _fetch(ray: Any, reference: Any) -> _Parcel:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    parcel: _Parcel | str = ray.get(reference, timeout=_ANSWER_SECONDS)
    if isinstance(parcel, str):
        raise ScenarioError(parcel)
    if not parcel.passed:
        # A node dies process by process, and may report the target's death as its last act.
        same_node = NodeAffinitySchedulingStrategy(parcel.node, soft=False)
        ping = ray.remote(num_cpus=0, max_retries=0, scheduling_strategy=same_node)(_outlive_a_moment)
        ray.get(ping.remote(), timeout=_ANSWER_SECONDS)
    return parcel


def _unpack(parcel: _Parcel, scratch: Path) -> Path:
    folder = new_folder(scratch, "run")
    with zipfile.ZipFile(BytesIO(parcel.archive)) as archive:
        archive.extractall(folder)
    return folder


def _run_here(job: Job, files: dict[str, str]) -> _Parcel | str:
    import ray

    if job.old_code and not os.path.isdir(job.cwd):
        return f"--against: a Ray node cannot see the checkout {job.cwd}; set TMPDIR to a folder that all nodes share"
    if others := sorted(files.items() - digests(map(Path, files)).items()):
        return f"{job.source}: command: on a Ray node, {others[0][0]} is missing or differs from the file here"
    os.environ.pop(_NICENESS, None)  # it has done its work, and would reach a Ray that the run starts
    with tempfile.TemporaryDirectory(prefix="sweep-", ignore_cleanup_errors=True) as folder, _sigint_allowed():
        try:
            result = run_job(job, Path(folder))
        except ScenarioError as error:
            return str(error)
        archive = Path(shutil.make_archive(str(Path(folder, "parcel")), "zip", result.run_dir)).read_bytes()
    return _Parcel(ray.get_runtime_context().get_node_id(), result.verdict is Verdict.PASS, archive)


@contextmanager
def _sigint_allowed() -> Iterator[None]:
    """Ray starts its processes with SIGINT blocked, which every descendant would inherit."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _outlive_a_moment() -> None:
    time.sleep(_DYING_SECONDS)

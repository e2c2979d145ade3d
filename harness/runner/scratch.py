"""Run a script in a copy of its folder."""

import shutil
from collections.abc import Collection
from pathlib import Path

from harness.runner.script import Probes, home, run_script
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job


def run_in_scratch(
    job: Job, run: Path, probes: Probes, *, written: Collection[str] = (), watcher: Watcher | None = None
) -> None:
    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name.startswith(".") or run.is_relative_to(Path(folder, name))]

    copy = shutil.copytree(home(job), run / "scratch", ignore=left_out)
    try:
        run_script(job, run, probes, cwd=copy, watcher=watcher)
    finally:
        shutil.rmtree(copy, ignore_errors=True)

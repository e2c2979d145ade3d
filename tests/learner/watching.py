"""Run one of `scripts/` under chosen listeners, with no trial around it."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from faulty_envs import journal, probes
from faulty_envs.probes import pauses, records

SCRIPTS = Path(__file__).with_name("scripts")
LIVE = {"seconds": 600, "target_seconds": 600, "targets": []}
_SECONDS = 120


class Watched:
    """It runs until it exits, a listener has had enough, or `until` holds. `launcher` are Python's first words."""

    def __init__(self, run, listeners, script, *arguments, launcher=(), until=lambda watched: False):
        self._run = run
        for folder in (journal.JOURNALS, records.FOLDER, pauses.FOLDER):
            (run / folder).mkdir()
        (run / probes.ORDERS).write_text(json.dumps(listeners))
        (run / records.FOLDER / f"0{records.TAPE}").write_bytes(bytes(50 * records.ROW.size))  # as if envs had played
        (run / pauses.FOLDER / "observations").write_bytes(bytes(2**22))
        variables = {journal.RUN_VARIABLE: str(run), "PYTHONPATH": str(Path(probes.__file__).with_name("site"))}
        command = [sys.executable, *launcher, SCRIPTS / script, *arguments]
        with (run / journal.OUTPUT).open("wb") as output:
            process = psutil.Popen(
                command, cwd=run, env=os.environ | variables, stdout=output, stderr=subprocess.STDOUT
            )
        deadline = time.monotonic() + _SECONDS
        try:
            while process.poll() is None and not (self.of("enough") or until(self)):
                assert time.monotonic() < deadline, self.output
                time.sleep(0.1)
            assert not process.returncode, self.output
        finally:
            for each in [*process.children(recursive=True), process] if process.returncode is None else ():
                each.kill()
            process.wait()
        assert self.of("probe_failed") == []

    @property
    def output(self):
        return (self._run / journal.OUTPUT).read_text(encoding="utf-8")

    def of(self, name, rank=None):
        return events(self._run, name, rank)

    def gradients(self):
        """For each process, the arrays of each recorded call."""
        return [list(_calls(file)) for file in (self._run / records.FOLDER).glob(f"*{records.GRADIENTS}")]


def events(run, name, rank=None):
    """As they were written, in the order of their times."""
    lines = [line for file in (run / journal.JOURNALS).glob("*.jsonl") for line in _whole_lines(file)]
    named = [event for event in map(json.loads, lines) if event["event"] == name]
    return sorted((event for event in named if rank in (None, event.get("rank", 0))), key=lambda event: event["t"])


def _whole_lines(file):
    return file.read_bytes().split(b"\n")[:-1]


def _calls(path):
    with path.open("rb") as file:
        while header := file.readline():
            shapes = json.loads(header)["shapes"]
            yield {name: np.frombuffer(file.read(4 * h * w), "<f4").reshape(h, w) for name, (h, w) in shapes.items()}

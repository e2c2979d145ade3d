"""Any script, unchanged: the faults reach its envs through `sitecustomize`."""

import json
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import msgspec

from faulty_envs.errors import ConfigError
from faulty_envs.script_hook import ORDERS, Orders
from harness.checks.common import last_line
from harness.history import events as ev
from harness.history.run_dir import OUTPUT, JournalTail, read_job, read_text
from harness.targets.base import Progress, ScriptFailed, Target
from harness.targets.envs import seeded_faults


class Command(Target):
    algorithms = ("none", "ppo", "appo")  # the script decides
    first_worker = 0
    _script = True

    def start(self) -> None:
        self._run = self.folder.parent
        if self.scenario.num_agents > 1 or self.scenario.envs_per_worker > 1:
            key = "num_agents" if self.scenario.num_agents > 1 else "envs_per_worker"
            raise ConfigError(key, "must be 1 for a script: each Gymnasium env that it makes is one worker")
        orders = Orders(self.scenario.plain_env, seeded_faults(self.scenario))
        (self._run / ORDERS).write_bytes(msgspec.json.encode(orders))
        program, *arguments = self.scenario.command
        os.chdir(self._working_folder())
        try:
            self._process = subprocess.Popen([_find(program), *arguments], env=_environment())
        except (OSError, ValueError) as error:
            raise ConfigError("command", f"cannot run {program!r}: {getattr(error, 'strerror', error)}") from None

    def train(self) -> Progress:
        code = self._process.wait()
        ev.record(ev.Exited(pid=self._process.pid, code=code))
        faults = [event for event in JournalTail(self._run).read() if isinstance(event, ev.Fault)]
        if code and not (faults and faults[-1].at == "close"):
            # Not "exited" or "killed": only the script's own words may count as naming the cause.
            words = last_line(read_text(self._run / OUTPUT)) or "no output"
            raise ScriptFailed(f"the script returned {code}, after {words}")
        return Progress(0)

    def _working_folder(self) -> Path:
        """The caller's, unless the command names a file that lies only beside the scenario."""
        beside = Path(read_job(self._run).source).parent
        words = self.scenario.command
        return beside if any(os.path.isfile(beside / word) and not os.path.exists(word) for word in words) else Path()


def _find(program: str) -> str:
    """With no environment activated, a bare `python` is the one that runs the harness, as under `.venv/bin/pytest`."""
    activated = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_DEFAULT_ENV", "base") != "base"
    if program in ("python", "python3") and not activated:
        return sys.executable
    return shutil.which(program) or program


def _environment() -> dict[str, str]:
    site = str(Path(__file__).with_name("script_site"))
    homes = {name: str(Path(import_module(name).__path__[0]).parent) for name in ("faulty_envs", "msgspec", "psutil")}
    path = os.pathsep.join(filter(None, (site, os.environ.get("PYTHONPATH"))))
    return {**os.environ, "PYTHONPATH": path, "RL_HARNESS_PACKAGES": json.dumps(homes)}

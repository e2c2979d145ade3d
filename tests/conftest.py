import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import harness

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(tmp_path):
    """Runs a scenario, by default a short one with no learner."""

    def run(scenario=None, **keys):
        short = {"algorithm": "none", "workers": 2, "budget": {"env_steps": 1500}}
        return harness.run(scenario or short | keys, out=tmp_path / "out")

    return run


@pytest.fixture
def cli(tmp_path):
    """Runs `rl-harness` in `tmp_path`, where the tests' own modules can be imported."""

    def cli(*words, status=0, environment=None):
        path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)]))
        done = subprocess.run(
            [sys.executable, "-m", "harness", *map(str, words)],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": path, "PYTHONIOENCODING": "utf-8", **(environment or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=380,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert status != 2 or "Traceback" not in done.stderr
        done.lines = [json.loads(line) for line in done.stdout.splitlines()] if "--json" in words else None
        return done

    return cli


@pytest.fixture
def write(tmp_path):
    """Writes text, or a mapping as JSON, which is YAML too."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return path

    return write

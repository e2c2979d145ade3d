import inspect
import os
import re
import subprocess
import sys
import sysconfig
import venv
import zipfile
from importlib.util import find_spec

import pytest

import faulty_envs
from tests.conftest import ROOT

needs_hatchling = pytest.mark.skipif(not find_spec("hatchling"), reason="needs the extra dev")


def call(*command, cwd=ROOT):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_public_names_stay():
    import harness.events

    assert " ".join(faulty_envs.__all__) == (
        "CartPoleCrashing EnvError FaultyEnv MultiAgentCartPoleCrashing ResetBudget ResetBudgetExceeded"
    )
    assert " ".join(harness.__all__) == (
        "Finding Progress RunResult ScenarioError Target Verdict atomic_write check_atomic_save check_logs check_store "
        "fault_plans make_env make_eval_env read_logs register_env register_policy run"
    )
    assert " ".join(harness.events.__all__) == (
        "Callback Delivered Dropped Published Restored Resumed Saved WorkerFailed record"
    )
    assert all(getattr(module, name) for module in (faulty_envs, harness) for name in module.__all__)
    assert list(inspect.signature(harness.run).parameters) == ["scenario", "seed", "target", "out"]


@pytest.fixture
def wheel(tmp_path):
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path / "dist")
    [path] = (tmp_path / "dist").iterdir()
    return path


@pytest.fixture
def git_url():
    if not (ROOT / ".git").exists():
        pytest.skip("this is no Git checkout")
    return f"git+{ROOT.as_uri()}"


@needs_hatchling
def test_the_wheel_adds_two_typed_packages_and_the_plugin(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    packages = {name.partition("/")[0] for name in names if ".dist-info" not in name}
    assert packages == {"harness", "faulty_envs", "pytest_rl_harness"}
    assert {"harness/py.typed", "faulty_envs/py.typed"} <= set(names)
    assert not [name for name in names if "__pycache__" in name]


@needs_hatchling
@pytest.mark.needs_torch
@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_copy_runs_the_shipped_scenarios_and_suites(request, tmp_path, source):
    # The new environment borrows this one's libraries, but not the checkout, which a .pth file there points to.
    venv.create(home := tmp_path / "env", symlinks=sys.platform != "win32")
    paths = sysconfig.get_paths("nt" if sys.platform == "win32" else "posix_prefix", {"base": home, "platbase": home})
    with open(os.path.join(paths["purelib"], "borrowed.pth"), "w") as file:
        print(sysconfig.get_path("purelib"), file=file)
    python, command = (os.path.join(paths["scripts"], name) for name in ("python", "rl-harness"))
    offline = "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"
    call(python, "-m", "pip", "install", *offline, request.getfixturevalue(source), cwd=tmp_path)

    assert str(home) in call(python, "-c", "import harness; print(harness.__file__)", cwd=tmp_path)
    assert call(command, "run", "cartpole-crashing-ppo", cwd=tmp_path).startswith("PASS")
    call(command, "report", "runs/cartpole-crashing-ppo-0", cwd=tmp_path)
    suites = python, "-m", "pytest", "-q", "--pyargs", "harness.suites"
    assert call(*suites, "-m", "crashing_cartpole", "--collect-only", cwd=tmp_path).count("::") == 4
    assert "1 passed" in call(*suites, "-k", "each_site and kill-step", cwd=tmp_path)

    (unrelated := tmp_path / "unrelated").mkdir()
    (unrelated / "harness.py").write_text("OWN = True")
    (unrelated / "test_own.py").write_text("from harness import OWN\ndef test_own(): assert OWN")
    assert "1 passed" in call(python, "-m", "pytest", "-q", cwd=unrelated)


def test_the_oldest_versions_that_are_tested_are_those_declared():
    declared = re.search(r"^dependencies = \[(.*?)^]", (ROOT / "pyproject.toml").read_text(), re.M | re.S)[1]
    floors = dict(re.findall(r'"([\w.-]+)>=([\d.]+)"', declared))
    tested = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "tests" / "constraints-oldest.txt").read_text(), re.M))
    assert {**tested, "torch": floors["torch"]} == floors

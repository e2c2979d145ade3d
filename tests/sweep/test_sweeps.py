import json
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from harness.private_ray import private_cluster
from harness.sweep.records import read_records
from tests.waiting import wait_until

SHORT = {"algorithm": "none", "workers": 1, "budget": {"env_steps": 300}, "faults": {"plan": [{"kind": "kill"}]}}


def start(tmp_path, *words, env=None):
    command = [sys.executable, "-m", "harness", "sweep", "s.yaml", "--out", "out", "--json", *words]
    return subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_killed_sweep_resumes_and_then_serves_as_a_baseline(cli, write, tmp_path):
    write("s.yaml", SHORT)
    with start(tmp_path, "--seeds", "600", "--jobs", "1") as sweep:
        first = wait_until(lambda: list(tmp_path.glob("out/runs/*/verdict.json")))[0]
        assert "another sweep is using it" in cli("sweep", "s.yaml", "--out", "out", status=2).stderr
        sweep.kill()
    written = first.stat().st_mtime_ns

    [result] = cli("sweep", "s.yaml", "--seeds", 6, "--out", "out", "--save-baseline", "b.json", "--json").lines
    assert [(run["seed"], run["twin"]) for run in result["runs"]] == [(s, t) for s in range(6) for t in (False, True)]
    assert result["scenarios"][0]["recovery_seconds"]["value"] > 0
    assert first.stat().st_mtime_ns == written

    broken = ["sweep", "s.yaml", "--seeds", 6, "--no-twins", "--option", "restart_failed_workers=false"]
    assert "another version of s.yaml" in cli(*broken, "--out", "out", status=2).stderr
    compared = cli(*broken, "--baseline", "b.json", status=1)
    assert "regression: 6 of 6 passed, and now 0 of 6" in compared.stdout
    assert compared.stderr.count("replay: rl-harness replay") == 6


def test_a_bad_baseline_is_refused_before_any_run(cli, write, tmp_path):
    assert "b.json" in cli("sweep", write("s.yaml", SHORT), "--baseline", write("b.json", ""), status=2).stderr
    assert not (tmp_path / "runs").exists()


def test_a_folder_of_the_users_is_not_taken_over(cli, write):
    kept = write("out/unfinished/thesis.txt", "mine")
    assert "no sweep's folder" in cli("sweep", write("s.yaml", SHORT), "--out", "out", status=2).stderr
    assert kept.read_text() == "mine"


@pytest.mark.nightly
@pytest.mark.ray
def test_a_node_that_dies_in_mid_sweep_costs_no_seed_and_blames_no_target(write, tmp_path):
    write("s.yaml", SHORT | {"faults": {"plan": [{"kind": "stall", "seconds": 2}]}})
    with private_cluster(num_cpus=1) as cluster:
        node = cluster.add_node(num_cpus=1)

        def a_run_is_on_the_node():
            with suppress(psutil.Error):
                return any("forkserver" in " ".join(process.cmdline()) for process in node.processes())

        words = "--seeds", "4", "--no-twins", "--ray-address", cluster.address
        with start(tmp_path, *words, env=cluster.environment) as sweep:
            try:
                wait_until(a_run_is_on_the_node)
                node.kill()
                output, errors = sweep.communicate(timeout=300)
            finally:
                sweep.kill()
    assert "lost with its node" in errors
    assert [(run["seed"], run["outcome"]) for run in json.loads(output)["runs"]] == [(s, "passed") for s in range(4)]
    assert len(list(tmp_path.glob("out/runs/*/run.json"))) == 4


CONDITIONS = """
import json, os, signal, gymnasium
env = gymnasium.make("CartPole-v1")
env.reset()
while not env.step(0)[2]:
    pass
blocked = sorted(signal.pthread_sigmask(signal.SIG_BLOCK, []))
print(json.dumps([os.environ["OMP_NUM_THREADS"], os.nice(0), blocked]))
"""


@pytest.mark.ray
@pytest.mark.skipif(sys.platform == "win32", reason="priorities and signal masks are POSIX's")
def test_a_script_runs_on_ray_as_it_does_here_and_another_version_is_refused(run, write, tmp_path):
    scenario = write("s.yaml", {"command": [sys.executable, str(write("conditions.py", CONDITIONS))]})
    here = (run(scenario).run_dir / "output.txt").read_text()
    with private_cluster(num_cpus=2) as cluster:
        words = "sweep", "s.yaml", "--seeds=1", "--cpus=2", "--out=swept", "--ray-address", cluster.address

        def sweep(preamble):
            command = [sys.executable, "-c", f"{preamble}; from harness.cli import main; main()", *words]
            options = {"cwd": tmp_path, "env": cluster.environment, "capture_output": True, "text": True}
            return subprocess.run(command, **options, timeout=300)

        refused, done = sweep("import ray; ray.__version__ = '2.0.0'"), sweep("pass")
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False), refused.stderr
    assert "Version mismatch" in refused.stderr
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "swept/runs/s.0/output.txt").read_text() == here
    assert read_records(tmp_path / "swept/results.json")[0].final_return > 5

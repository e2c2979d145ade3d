import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

SHORT = {"algorithm": "none", "workers": 1, "budget": {"env_steps": 500}}
CRASH = {**SHORT, "faults": {"plan": [{"kind": "raise"}]}}


def test_json_is_one_line_for_each_run_and_check_agrees(cli, write):
    write("s/a.scenario.yaml", CRASH)
    write("s/b.scenario.json", {**SHORT, "faults": {"p_crash": 1e-12}})
    first, second = cli("run", "s", "--json", "--seed", 4, status=3).lines
    assert list(first) == [
        *("scenario", "seed", "verdict", "run_dir", "seconds", "env_steps", "eval_return"),
        *("faults_fired", "restorations", "checks"),
    ]
    assert (first["seed"], first["verdict"], first["restorations"]) == (4, "pass", {"1": 1})
    assert second["verdict"] == "inconclusive"
    assert cli("check", first["run_dir"], "--json").lines == [first]


@pytest.mark.needs_torch
def test_no_learning_rate_misses_the_return(cli, write):
    keys = {"algorithm": "appo", "options": {"lr": 0}, "expect": {"min_return": 400}, "budget": {"env_steps": 5000}}
    output = cli("run", write("s.yaml", CRASH | keys), status=1).stdout
    assert "FAIL learns: missed the return of 400" in output
    assert "replay: rl-harness replay runs" in output


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"env": "CartPol-v1"}, "s.yaml: env: unknown env 'CartPol-v1'"),
        ({"options": {"lrr": 1}}, "s.yaml: options.lrr: unknown key; did you mean 'lr'"),
        ({"target": "nowhere:Adapter"}, "s.yaml: target: cannot load"),
        ({"expect": {"checks": ["lerns"]}}, "did you mean 'learns'"),
        ({"command": ["no-such-program"]}, "s.yaml: command: cannot run 'no-such-program'"),
    ],
)
def test_bad_input_exits_2_and_leaves_no_run(cli, write, tmp_path, keys, message):
    write("s.yaml", SHORT | keys)
    assert message in cli("run", "s.yaml", "--out", "out", status=2).stderr
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("command", ["check", "report", "replay", "shrink"])
def test_a_folder_that_is_no_run_exits_2(cli, command):
    assert "not a run directory" in cli(command, ".", status=2).stderr


def test_list_schema_and_help(cli):
    assert "cartpole-crashing-appo" in [line["name"] for line in cli("list", "--json").lines]
    assert "faults" in json.loads(cli("schema").stdout)["properties"]
    for command in (
        "run",
        "check",
        "report",
        "replay",
        "shrink",
        "matrix",
        "explore",
        "sweep",
        "list",
        "schema",
        "init",
    ):
        assert f"  rl-harness {command}" in cli(command, "--help").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_live_progress(write, tmp_path):
    near, far = os.openpty()
    scenario = write("s.yaml", CRASH | {"faults": {"plan": [{"kind": "stall", "seconds": 1}]}})
    command, shown = [sys.executable, "-m", "harness", "run", str(scenario)], b""
    with subprocess.Popen(command, cwd=tmp_path, stdout=far, stderr=far, env={**os.environ, "TERM": "xterm"}):
        os.close(far)
        with open(near, "rb", buffering=0) as terminal, suppress(OSError):  # which is how Linux ends it
            while chunk := terminal.read(4096):
                shown += chunk
    assert b"s: training, 0 steps, faults 1" in shown

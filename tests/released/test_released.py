"""Two promises: what a release documented keeps working, and what it stored opens whole.

Each folder here was written by the release, or at the format, of its name, with its paths made neutral, and
without the files that only list another machine's. Never change one.
"""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import harness
from harness.history.run_dir import read_job
from harness.registry import FolderStore, Registry, default_registry
from harness.report.run_page import write_run_page
from harness.scenario.loading import load_one
from harness.storage.checkpoints import load_checkpoint
from harness.storage.result_logs import ResultLogs
from harness.sweep.records import read_records
from harness.trainer import PPO
from harness.trials.result import as_data, judge
from tests.released.surface import surface

RELEASE = Path(__file__).with_name("0.1.0")
FORMAT_2 = Path(__file__).with_name("format-2")
SCRIPT_RUNS = ["script-recovers-0", "script-fails-fast-0", "script-crashes-0"]
#: Listed by a release, but shown on none of its pages, and so free to go.
NEVER_DOCUMENTED = {
    "harness.private_ray.PrivateRayError",
    "harness.private_ray.private_environment",
    "render_mode",
    "encoding",
}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(RELEASE, tmp_path / "stored")


def verdict_of(run):
    return json.loads((run / "verdict.json").read_text())


def by_check(result):
    return {check["name"]: check["verdict"] for check in result["checks"]}


@pytest.mark.needs_torch
@pytest.mark.parametrize("release", [RELEASE, FORMAT_2], ids=lambda folder: folder.name)
def test_every_name_flag_and_key_is_still_there(release):
    pytest.importorskip("stable_baselines3")
    listed = (release / "surface.txt").read_text().splitlines()
    promised = {fact for fact in listed if NEVER_DOCUMENTED.isdisjoint(fact.split())}
    assert promised - set(surface()) == set()


@pytest.mark.parametrize(("name", "status"), [("pass-0", 0), ("fail-0", 1)])
def test_a_run_gets_the_same_verdicts_and_figures(cli, stored, name, status):
    then = verdict_of(stored / name)
    [now] = cli("check", stored / name, "--json", status=status).lines
    assert by_check(then).items() <= by_check(now).items()
    for field in then.keys() - {"format", "run_dir", "checks"}:
        assert now[field] == then[field], field


@pytest.mark.parametrize("name", SCRIPT_RUNS)
def test_a_scripts_run_keeps_its_verdicts_or_says_what_it_lacks(stored, name):
    then, now = verdict_of(stored / name), as_data(judge(stored / name))
    checks = {check["name"]: check for check in now["checks"]}
    for check, verdict in by_check(then).items():
        if checks[check]["verdict"] == "inconclusive" != verdict:
            assert "twin" in checks[check]["reason"] or "evidence" in checks[check]["reason"]
        elif verdict != "not_applicable":
            assert checks[check]["verdict"] == verdict, checks[check]
    assert (now["verdict"] == "fail") == (then["verdict"] == "fail")
    assert (now["faults_fired"], now["env_steps"]) == (then["faults_fired"], then["env_steps"])


@pytest.mark.parametrize("name", ["pass-0", "fail-0", *SCRIPT_RUNS])
def test_a_run_gets_its_page(stored, name):
    write_run_page(stored / name)
    assert "faults_fired" in (stored / name / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["audit-fail", "audit-pass", "preempt-fail", "script-pass"])
def test_a_run_of_format_2_keeps_its_verdicts_and_gets_its_page(tmp_path, name):
    run = shutil.copytree(FORMAT_2 / name, tmp_path / name)
    then, now = verdict_of(run), as_data(judge(run))
    assert by_check(then).items() <= by_check(now).items()
    assert now["verdict"] == then["verdict"]
    assert verdict_of(run)["checks"][0]["name"] in write_run_page(run).read_text(encoding="utf-8")
    assert read_job(run).scenario.scratch


@pytest.mark.parametrize(("event", "check"), [("saver_checked", "saves_atomically"), ("logger_checked", "logs_kept")])
@pytest.mark.parametrize("verdict", ["pass", "fail", "inconclusive"])
def test_a_judgement_that_a_driver_stored_is_kept(stored, event, check, verdict):
    journals = stored / "pass-0" / "journal"
    times = [json.loads(line)["t"] for path in journals.iterdir() for line in path.read_text().splitlines()]
    line = {"event": event, "t": max(times), "finding": {"verdict": verdict, "reason": "as it was"}}
    (journals / "0-0.jsonl").write_text(json.dumps(line) + "\n")
    finding = judge(stored / "pass-0").check(check)
    assert (finding.verdict, finding.reason) == (verdict, "as it was")


@pytest.mark.parametrize("name", ["pass", "fail"])
def test_a_scenario_file_means_what_it_meant(name):
    assert load_one(RELEASE / f"{name}.scenario.yaml").scenario == read_job(RELEASE / f"{name}-0").scenario


def test_a_baseline_opens():
    records = read_records(RELEASE / "baseline.json")
    assert [(record.seed, record.outcome) for record in records] == [(seed, "passed") for seed in range(5)]
    assert (records[0].seconds, records[0].recovery_seconds) == (4.757, 0.081621)


def test_a_sweep_resumes_with_its_runs(cli, stored):
    then = read_records(stored / "sweep" / "results.json")
    cli("sweep", stored / "quick.scenario.yaml", "--seeds", 1, "--out", stored / "sweep")
    now = read_records(stored / "sweep" / "results.json")
    assert [(run.run, run.outcome, run.seconds) for run in now] == [(run.run, run.outcome, run.seconds) for run in then]


def test_a_checkpoint_opens():
    checkpoint = load_checkpoint(RELEASE / "pass-0" / "target" / "checkpoints")
    assert (checkpoint.path.name, checkpoint.skipped) == ("checkpoint_000005", [])
    with np.load(checkpoint.path / "arrays.npz") as arrays:
        assert [array.tolist() for array in checkpoint.arrays.values()] == [arrays[key].tolist() for key in arrays]


@pytest.mark.needs_torch
def test_the_trainer_goes_on_from_a_checkpoint(stored, request):
    folder = stored / "pass-0" / "target"
    state = load_checkpoint(folder / "checkpoints").state
    # Outside a run there is no scenario to give the env, so its name is taken over.
    name = state["config"]["env"]
    harness.register_env(name, lambda: gymnasium.make("CartPole-v1"))
    request.addfinalizer(lambda: default_registry().store.delete(f"env/{name}"))  # or later runs get no faults
    with PPO.from_checkpoint(folder / "checkpoints", folder) as trainer:
        assert trainer.train()["env_steps"] == state["env_steps"] + 512
        assert trainer.total_num_restored_workers == 1


def test_result_logs_open_and_go_on(stored):
    folder = stored / "pass-0" / "target"
    before = harness.read_logs(folder)
    assert before.counts == {"events": 5, "progress.csv": 5, "result.json": 5}
    with ResultLogs(folder) as logs:
        logs.write({"iteration": 6}, step=3000)
    assert harness.check_logs(folder, since=before, min_rows=6).verdict == "pass"


def test_a_registry_opens(stored):
    registry = Registry(FolderStore(stored / "registry"))
    assert registry.policy("table") is dict
    assert registry.env("pole")({}).action_space.n == 2

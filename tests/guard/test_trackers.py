"""A script that uses a tracker just runs, and the tracker hears nothing."""

import pytest

from faulty_envs.probes.listeners.guard.reach import Reach
from harness.runner.offline import offline, out_of_reach
from tests.guard.users import run

WANDB = """
    import wandb
    with wandb.init(project="cartpole", save_code=True) as tracked:
        tracked.log({"return": 1})
        Path("last.pt").write_text("weights")
        tracked.log_artifact("last.pt")
    print("done")
"""
MLFLOW = """
    import mlflow
    mlflow.set_experiment("cartpole")
    with mlflow.start_run():
        mlflow.log_metric("return", 1)
        Path("last.pt").write_text("weights")
        mlflow.log_artifact("last.pt")
    print("done")
"""


@pytest.mark.parametrize(("library", "code", "kept"), [("wandb", WANDB, "*.wandb"), ("mlflow", MLFLOW, "last.pt")])
def test_a_real_tracker_runs_offline(project, tracker, monkeypatch, library, code, kept):
    pytest.importorskip(library)
    users_own = {"WANDB_BASE_URL": tracker.url, "WANDB_API_KEY": "0" * 40, "WANDB_MODE": "online"}
    for name, value in (users_own | {"MLFLOW_TRACKING_URI": tracker.url, "MLFLOW_RUN_ID": "0" * 32}).items():
        monkeypatch.setenv(name, value)
    result, output = run(project, code)
    assert (output.splitlines()[-1], result.notes, tracker.connections) == ("done", (), 0)
    assert list((result.run_dir / "trackers").rglob(kept))


def test_a_server_that_is_named_in_the_code_is_refused(project, tracker):
    pytest.importorskip("mlflow")
    result, _ = run(project, f"import mlflow; mlflow.set_tracking_uri({tracker.url!r}); mlflow.start_run()")
    assert (result.verdict, tracker.connections) == ("inconclusive", 0)
    assert f"--reach 127.0.0.1:{tracker.port}" in result.reason


def test_a_script_that_needs_its_tracker_is_not_blamed(project, tracker, monkeypatch):
    pytest.importorskip("mlflow")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", tracker.url)
    result, _ = run(project, "import mlflow; mlflow.get_run('0' * 32)")
    assert (result.verdict, tracker.connections) == ("inconclusive", 0)
    assert "mlflow was kept offline" in result.reason
    assert "--reach 127.0.0.1" in result.reason


def test_only_a_service_that_reach_names_stays_online(tmp_path):
    users_own = {"MLFLOW_TRACKING_URI": "http://mlflow.example.org:5000"}
    reach = Reach({"reach": ["huggingface.co", "mlflow.example.org:5000"], "run": str(tmp_path), "addresses": []})
    variables = offline(users_own, out_of_reach(users_own, reach), tmp_path)
    assert variables["MLFLOW_TRACKING_URI"] == users_own["MLFLOW_TRACKING_URI"]
    assert "HF_HUB_OFFLINE" not in variables
    switches = [variables[name] for name in ("WANDB_MODE", "COMET_START_ONLINE", "CLEARML_OFFLINE_MODE")]
    assert switches == ["offline", "false", "1"]

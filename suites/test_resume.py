"""Killing the driver, and going on from a checkpoint."""

import numpy as np
import pytest

import harness
from harness.storage.checkpoints import CheckpointError, DamagedCheckpointWarning
from harness.trainer import PPO

pytestmark = [pytest.mark.resume, pytest.mark.needs_torch]


@pytest.mark.parametrize("during", [None, "save", "sync"])
@pytest.mark.parametrize("algorithm", ["ppo", "appo"])
def test_a_killed_driver_resumes(run_scenario, algorithm, during):
    plan = [
        {"kind": "raise", "worker": 1, "n": 9},
        {"kind": "kill", "at": "idle", "worker": 0, "n": 2, "during": during},
    ]
    scenario = {"algorithm": algorithm, "workers": 2, "faults": {"plan": plan}, "budget": {"env_steps": 4000}}
    result = run_scenario(scenario)
    assert result.check("resumes").verdict == result.check("logs_kept").verdict == "pass"


def test_a_damaged_checkpoint_is_skipped_aloud(tmp_path):
    config = {"env": "faulty_envs:CartPoleCrashing", "env_config": {"p_crash": 0.01, "seed": 0}, "workers": 1}
    with PPO(tmp_path, config) as trainer:
        trainer.train()
        trainer.save()
        state, restorations = trainer.learner_state, list(trainer.restorations[1])
        trainer.train()
        (trainer.save() / "arrays.npz").write_bytes(b"")
    before = harness.read_logs(tmp_path)

    with pytest.warns(DamagedCheckpointWarning, match="checkpoint_000002"):
        trainer = PPO.from_checkpoint(tmp_path / "checkpoints", tmp_path)
    with trainer:
        np.testing.assert_equal(trainer.learner_state, state)
        assert trainer.restorations[1] == restorations != []
        assert trainer.train()["training_iteration"] == 2
    assert harness.check_logs(tmp_path, since=before, min_rows=3).verdict == "pass"


@pytest.mark.parametrize("source", [None, "empty"])
def test_restoring_from_nothing_touches_no_log(tmp_path, source):
    (tmp_path / "empty").mkdir()
    (tmp_path / "result.json").write_text('{"torn')
    with pytest.raises(CheckpointError, match=source or "None"):
        PPO.from_checkpoint(source and tmp_path / source, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty", "result.json"]
    assert (tmp_path / "result.json").read_text() == '{"torn'

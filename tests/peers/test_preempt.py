"""What other libraries lose in a resume. docs/matrix.md gives these results."""

import pytest

from tests.peers.libraries import assert_fails_just, row, run

pytestmark = [pytest.mark.nightly, pytest.mark.peers, pytest.mark.needs_torch]


@pytest.mark.parametrize(
    ("library", "line", "failing"),
    [
        row("stable_baselines3", "with_sb3.py", {"schedule_kept", "logs_kept", "saves_atomically"}),
        row("stable_baselines3", "with_sb3.py normalise", {"schedule_kept", "logs_kept", "saves_atomically"}),
        row("stable_baselines3", "with_sb3.py normalise careful", {"saves_atomically"}),
        row("stable_baselines3", "with_sb3_dqn.py", set()),
        row("stable_baselines3", "with_sb3_dqn.py no-buffer", {"replay_kept"}),
        row("transformers", "with_transformers.py careful", set()),
        row("transformers", "with_transformers.py", {"saves_atomically"}),
        row("transformers", "with_transformers.py careful no-skip", {"variables_kept"}),
        row("transformers", "with_transformers.py careful model-only", {"optimizer_kept", "schedule_kept"}),
        row("lightning", "with_lightning.py", set()),
        row("lightning", "with_lightning.py forgets-noise", {"variables_kept"}),
        row("lightning", "with_lightning.py mid-epoch", {"variables_kept"}),
        row("skrl", "with_skrl.py", {"schedule_kept", "variables_kept", "saves_atomically"}),
        row("tianshou", "with_tianshou.py", {"schedule_kept", "saves_atomically"}),
        row("torchrl", "with_torchrl.py", set()),
        row("sb3_contrib", "with_sb3_contrib.py", {"saves_atomically"}),
        row("rsl_rl", "with_rsl_rl.py", {"saves_atomically"}),
        row("gymnasium", "with_gymnasium.py", set()),
        row("agilerl", "with_agilerl.py", {"saves_atomically"}),
        row("d3rlpy", "with_d3rlpy.py", {"replay_kept", "variables_kept", "saves_atomically"}),
        row("trl", "with_trl.py resumes", set()),
    ],
)
def test_it_loses_what_the_matrix_says(tmp_path, library, line, failing):
    assert_fails_just(run(tmp_path, library, line, trial="preempt"), failing)

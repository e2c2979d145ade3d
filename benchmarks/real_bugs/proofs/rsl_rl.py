"""rsl_rl."""

import tempfile
from pathlib import Path

import torch
from rsl_points import PointsInGroups, settings_for_version_5
from rsl_rl.runners import OnPolicyRunner

from benchmarks.real_bugs.proofs.spying import numbers_of


def state_left_after_an_end():
    """The largest number in the hidden state of the one env, of four, whose episode has just ended."""
    from rsl_rl.modules import ActorCriticRecurrent

    torch.manual_seed(1)
    policy = ActorCriticRecurrent(2, 2, 2, [8], [8], rnn_hidden_size=8)
    with torch.no_grad():
        policy.act(torch.ones(4, 2))
        policy.evaluate(torch.ones(4, 2))
        policy.reset(torch.tensor([0, 0, 0, 1]))
    return policy.memory_a.hidden_states[0][0, 3].abs().max()


def student_memory_moves():
    from rsl_rl.algorithms import Distillation
    from rsl_rl.modules import StudentTeacherRecurrent

    policy = StudentTeacherRecurrent(2, 2, 2, [8], [8], rnn_hidden_dim=8)
    algorithm, before = Distillation(policy, gradient_length=1), numbers_of(policy.memory_s)
    algorithm.init_storage("distillation", 4, 1, [2], [2], [2])
    with torch.no_grad():
        algorithm.act(torch.ones(4, 2), torch.ones(4, 2))
        algorithm.process_env_step(torch.ones(4), torch.zeros(4), {})
    algorithm.update()
    return not numbers_of(policy.memory_s).equal(before)


def state_moved_by_bootstrap():
    torch.manual_seed(1)
    env = PointsInGroups()
    algorithm = OnPolicyRunner(env, settings_for_version_5(has_memory=True)).alg
    with torch.no_grad():
        algorithm.act(env.get_observations())
        before = algorithm.critic.get_hidden_state()[0].clone()
        algorithm.compute_returns(env.get_observations())
    return (algorithm.critic.get_hidden_state()[0] - before).abs().max()


def loaded_over_saved_rate():
    """The rate that the next update adapts, over the one that was reached."""
    torch.manual_seed(1)
    saved, loaded = (OnPolicyRunner(PointsInGroups(), settings_for_version_5()) for _ in range(2))
    saved.learn(2)
    with tempfile.TemporaryDirectory() as folder:
        saved.save(Path(folder, "model.pt"))
        loaded.load(Path(folder, "model.pt"))
    return loaded.alg.learning_rate / saved.alg.learning_rate

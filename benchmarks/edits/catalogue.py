"""The edits. Each is labelled by what its algebra says, before any run: a real one changes what is computed."""

from typing import NamedTuple


class Edit(NamedTuple):
    script: str
    function: str
    is_real: bool
    old: str
    new: str


EDITS = {}


def edits(script, function, neutral=(), real=()):
    words = [word for word in script.split() if not word.isdigit()]
    for is_real, changes in ((False, neutral), (True, real)):
        for name, old, new in changes:
            EDITS["-".join([*words, name])] = Edit(script, function, is_real, old, new)


edits(
    "sb3 ppo",
    "stable_baselines3:PPO.train",
    neutral=[
        (
            "loss-regrouped",
            "policy_loss + self.ent_coef * entropy_loss + self.vf_coef * value_loss",
            "self.vf_coef * value_loss + (self.ent_coef * entropy_loss + policy_loss)",
        ),
        (
            "mse-by-hand",
            "F.mse_loss(rollout_data.returns, values_pred)",
            "(rollout_data.returns - values_pred).square().sum() / len(values)",
        ),
        (
            "ratio-as-quotient",
            "th.exp(log_prob - rollout_data.old_log_prob)",
            "log_prob.exp() / rollout_data.old_log_prob.exp()",
        ),
        ("numpy-draw", "approx_kl_divs = []", "approx_kl_divs, tag = [], np.random.rand()"),
    ],
    real=[
        ("biased-std", "advantages.std()", "advantages.std(unbiased=False)"),
        ("upper-clip", "1 + clip_range)", "1 + 1.1 * clip_range)"),
        ("entropy-sign", "-th.mean(entropy)", "th.mean(entropy)"),
    ],
)
edits(
    "sb3 ppo",
    "stable_baselines3.common.buffers:RolloutBuffer.compute_returns_and_advantage",
    neutral=[
        (
            "gae-regrouped",
            "self.gamma * self.gae_lambda * next_non_terminal * last_gae_lam",
            "self.gamma * (self.gae_lambda * (next_non_terminal * last_gae_lam))",
        )
    ],
    real=[("mask-a-step-early", "self.episode_starts[step + 1]", "self.episode_starts[step]")],
)
edits(
    "sb3 ppo",
    "stable_baselines3.common.on_policy_algorithm:OnPolicyAlgorithm.collect_rollouts",
    real=[("no-discount-at-truncation", "self.gamma * terminal_value", "terminal_value")],
)
edits(
    "sb3 dqn",
    "stable_baselines3:DQN.train",
    neutral=[("huber", "F.smooth_l1_loss(", "F.huber_loss(")],
)
edits(
    "sb3 dqn",
    "stable_baselines3:DQN._on_step",
    real=[("target-a-step-late", "self._n_calls %", "(self._n_calls - 4) %")],
)
edits(
    "sb3 dqn",
    "stable_baselines3.common.buffers:ReplayBuffer._get_samples",
    real=[("time-limit-as-end", "(1 - self.timeouts[batch_inds, env_indices])", "1")],
)
edits(
    "sb3 sac",
    "stable_baselines3:SAC.train",
    neutral=[
        ("means-apart", "(ent_coef * log_prob - min_qf_pi).mean()", "ent_coef * log_prob.mean() - min_qf_pi.mean()")
    ],
    real=[("mean-of-critics", "th.min(q_values_pi, dim=1, keepdim=True)", "q_values_pi.mean(1, keepdim=True), None")],
)
edits(
    "sb3 sac",
    "stable_baselines3.common.utils:polyak_update",
    neutral=[
        ("polyak-as-difference", "target_param.data.mul_(1 - tau)", "target_param.data.sub_(tau * target_param.data)")
    ],
)
edits(
    "skrl ppo",
    "skrl.agents.torch.ppo.ppo:compute_gae",
    neutral=[
        (
            "gae-expanded",
            "discount_factor * not_done[i] * (next_values + lambda_coefficient * advantage)",
            "not_done[i] * (discount_factor * next_values + discount_factor * lambda_coefficient * advantage)",
        ),
        ("std-from-var", "advantages.std()", "advantages.var().sqrt()"),
    ],
    real=[
        ("credit-across-truncation", "(terminated | truncated)", "terminated"),
        ("lambda", "lambda_coefficient * advantage", "(lambda_coefficient - 0.01) * advantage"),
    ],
)
edits(
    "skrl ppo",
    "skrl.agents.torch.ppo.ppo:PPO.update",
    neutral=[
        (
            "max-of-negatives",
            "-torch.min(surrogate, surrogate_clipped).mean()",
            "torch.max(-surrogate, -surrogate_clipped).mean()",
        ),
        ("torch-draw", "kl_divergences = []", "kl_divergences, tag = [], torch.rand(3)"),
    ],
    real=[("scaler-trained-each-epoch", "sampled_observations, train=not epoch", "sampled_observations, train=True")],
)
edits(
    "skrl sac",
    "skrl.agents.torch.sac.sac:SAC.update",
    neutral=[
        (
            "critic-loss-halved-apart",
            "( F.mse_loss(critic_1_values, target_values) + F.mse_loss(critic_2_values, target_values) ) / 2",
            "0.5 * (critic_2_values - target_values).pow(2).mean() + 0.5 * F.mse_loss(critic_1_values, target_values)",
        )
    ],
    real=[
        ("no-entropy-in-target", "- self._entropy_coefficient * next_log_prob", ""),
        ("second-target-from-first", "update_parameters(self.critic_2", "update_parameters(self.critic_1"),
    ],
)
edits(
    "skrl sac",
    "skrl.models.torch.base:Model.update_parameters",
    neutral=[("add-with-alpha", "add_(polyak * model_parameters.data)", "add_(model_parameters.data, alpha=polyak)")],
    real=[("target-decays", "mul_(1 - polyak)", "mul_(1 - 1.02 * polyak)")],
)
edits(
    "tianshou ppo",
    "tianshou.algorithm:PPO._update_with_batch",
    neutral=[
        (
            "advantage-by-reciprocal",
            "(advantages - mean) / (std + self._eps)",
            "(advantages - mean) * (1 / (std + self._eps))",
        ),
        (
            "mse-loss",
            "(minibatch.returns - value).pow(2).mean()",
            "torch.nn.functional.mse_loss(value, minibatch.returns)",
        ),
        ("sample-for-a-log", "ent_losses.append(ent_loss.item())", "ent_losses.append(ent_loss.item()), dist.sample()"),
    ],
    real=[
        ("not-centred", "(advantages - mean) /", "advantages /"),
        ("value-halved", "self.vf_coef * vf_loss", "0.5 * self.vf_coef * vf_loss"),
    ],
)
edits(
    "tianshou ppo",
    "tianshou.algorithm.algorithm_base:_gae",
    neutral=[("delta-regrouped", "rew + v_s_ * gamma - v_s", "rew + (v_s_ * gamma - v_s)")],
    real=[("trace-undiscounted", "(gamma * gae_lambda)", "gae_lambda")],
)
edits(
    "tianshou ppo",
    "tianshou.algorithm.algorithm_base:Algorithm.compute_episodic_return",
    real=[("credit-across-truncation", "np.logical_or(batch.terminated, batch.truncated)", "batch.terminated.copy()")],
)
edits(
    "tianshou dqn",
    "tianshou.algorithm:DQN._update_with_batch",
    neutral=[("square-as-product", "td_error.pow(2)", "returns * td_error - q * td_error")],
    real=[("weights-ignored", "(per_sample_loss * weight)", "per_sample_loss")],
)
edits(
    "tianshou dqn",
    "tianshou.data:PrioritizedReplayBuffer.get_weight",
    neutral=[
        (
            "weight-inverted",
            "(self.weight[index] / self.weight.min_positive()) ** (-self._beta)",
            "(self.weight.min_positive() / self.weight[index]) ** self._beta",
        )
    ],
)
edits(
    "tianshou dqn",
    "tianshou.algorithm.algorithm_base:_nstep_return",
    real=[("bootstrap-discounted-once", "gamma_buffer_N[gammas_IN].reshape(I, 1)", "gamma")],
)
edits(
    "torchrl ppo",
    "torchrl.objectives:ClipPPOLoss.forward",
    neutral=[
        ("minimum", "torch.stack([gain1, gain2], -1).min(dim=-1).values", "torch.minimum(gain1, gain2)"),
        ("ratio-by-expm1", "log_behav_weight.exp() * advantage", "log_behav_weight.expm1() * advantage + advantage"),
        ("draw-for-a-log", "batch = log_weight.shape[0]", "batch, tag = log_weight.shape[0], torch.randn(1)"),
    ],
    real=[
        ("always-clipped", "torch.stack([gain1, gain2], -1).min(dim=-1).values", "gain2"),
        ("entropy-doubled", "self._weighted_loss_entropy(entropy)", "2 * self._weighted_loss_entropy(entropy)"),
    ],
)
edits(
    "torchrl ppo",
    "torchrl.objectives.utils:distance_loss",
    neutral=[("square-by-hand", 'F.mse_loss(v1, v2, reduction="none")', "(v1 - v2) * (v1 - v2)")],
)
edits(
    "torchrl sac",
    "torchrl.objectives:SACLoss._compute_target_v2",
    real=[
        ("larger-target", "next_state_value.min(0)[0]", "next_state_value.max(0)[0]"),
        ("online-target", "self.target_qvalue_network_params", "self.qvalue_network_params"),
    ],
)
edits(
    "torchrl sac",
    "torchrl.objectives:SACLoss.actor_loss",
    neutral=[
        (
            "sign-outside",
            "self._alpha * log_prob - min_q_logprob",
            "-self._alpha * (min_q_logprob / self._alpha - log_prob)",
        )
    ],
    real=[("first-critic", ".min(0)[0].squeeze(-1)", "[0].squeeze(-1)")],
)
edits(
    "torchrl sac",
    "torchrl.objectives:SoftUpdate._step",
    neutral=[
        (
            "lerp-by-hand",
            "p_target.data.lerp_(p_source.data, 1 - self.eps)",
            "p_target.data.mul_(self.eps).add_(p_source.data * (1 - self.eps))",
        )
    ],
    real=[("target-rate", "1 - self.eps", "1.05 * (1 - self.eps)")],
)
edits(
    "rsl_rl 64 100",
    "rsl_rl.algorithms:PPO.compute_returns",
    neutral=[
        (
            "gae-regrouped",
            "next_is_not_terminal * self.gamma * self.lam * advantage",
            "self.lam * (self.gamma * advantage) * next_is_not_terminal",
        ),
        (
            "std-by-hand",
            "st.advantages.std()",
            "((st.advantages - st.advantages.mean()).square().sum() / (st.advantages.numel() - 1)).sqrt()",
        ),
    ],
    real=[
        ("biased-std", "st.advantages.std()", "st.advantages.std(unbiased=False)"),
        ("last-value-dropped", "last_values if step", "0 * last_values if step"),
    ],
)
edits(
    "rsl_rl 64 100",
    "rsl_rl.algorithms:PPO.update",
    neutral=[
        (
            "ratio-as-quotient",
            "torch.exp(actions_log_prob - batch.old_actions_log_prob.squeeze(-1))",
            "actions_log_prob.exp() * (-batch.old_actions_log_prob.squeeze(-1)).exp()",
        ),
        (
            "loss-regrouped",
            "surrogate_loss + self.value_loss_coef * value_loss + self.entropy_coef * entropy_loss",
            "self.entropy_coef * entropy_loss + (self.value_loss_coef * value_loss + surrogate_loss)",
        ),
        ("torch-draw", "mean_value_loss = 0", "mean_value_loss, tag = 0, torch.rand(2)"),
        ("zeros-kept", "self.optimizer.zero_grad()", "self.optimizer.zero_grad(set_to_none=False)"),
    ],
    real=[
        ("rate-factor", "self.learning_rate * 1.5", "self.learning_rate * 1.49"),
        ("value-unclipped", "torch.max(value_losses, value_losses_clipped)", "value_losses"),
        ("critic-unclipped", "self.critic.parameters(), self.max_grad_norm", "self.critic.parameters(), 1e9"),
    ],
)
edits(
    "rsl_rl 64 100",
    "rsl_rl.algorithms:PPO.process_env_step",
    real=[("time-out-undiscounted", "self.gamma * torch.squeeze(", "torch.squeeze(")],
)

"""The clipped policy update in torch, with GAE or V-trace."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.optim.adam import adam

from harness.trainer.batches import Batch, LearnerState
from harness.trainer.config import Config
from harness.trainer.policy import Layout
from harness.trainer.returns import gae, vtrace


class Learner:
    def __init__(self, config: Config, layout: Layout, state: LearnerState, off_policy: bool) -> None:
        torch.set_num_threads(1)
        self._config, self._layout, self._off_policy = config, layout, off_policy
        self._weights, self._mean, self._variance, self._steps = (torch.tensor(array) for array in state)
        # The layers are views of one vector, so that Adam takes one step and a worker gets one array.
        self._actor, self._log_std, self._critic = layout.split(self._weights)
        self._parameters = [part.requires_grad_() for part in (*self._actor, self._log_std, *self._critic)]

    def state(self) -> LearnerState:
        return LearnerState(*(x.numpy().copy() for x in (self._weights, self._mean, self._variance, self._steps)))

    def update(self, batch: Batch) -> dict[str, float]:
        config = self._config
        columns = self._with_targets(batch)
        random = np.random.default_rng((config.seed, int(self._steps)))
        pieces = max(1, round(len(batch.ends) / config.minibatch_size))
        for _ in range(config.epochs):
            order = torch.from_numpy(random.permutation(len(batch.ends)))
            for rows in order.chunk(pieces):
                observations, *others = (column.index_select(0, rows) for column in columns)
                policy_loss, value_loss = self._losses(observations.float(), *others)
                self._descend(policy_loss + value_loss)
        return {"policy_loss": policy_loss.item(), "value_loss": value_loss.item()}

    @torch.no_grad()
    def _with_targets(self, batch: Batch) -> list[Tensor]:
        config, data = self._config, batch.transitions
        observations, actions = torch.from_numpy(data.observations), torch.from_numpy(data.actions)
        next_values = self._values(torch.from_numpy(data.next_observations).float()).numpy() * ~data.terminated
        inputs = observations.float()
        before, values = self._log_probabilities(inputs, actions)[0], self._values(inputs).numpy()
        known = data.rewards * config.reward_scale, values, next_values, batch.ends
        if self._off_policy:
            log_ratios = before.numpy() - data.log_probabilities
            targets, advantages = vtrace(*known, log_ratios, config.gamma, config.gae_lambda)
        else:
            advantages = gae(*known, config.gamma, config.gae_lambda)
            targets = values + advantages
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return [observations, actions, before, torch.from_numpy(advantages), torch.from_numpy(targets)]

    def _values(self, observations: Tensor) -> Tensor:
        return _forward(self._critic, observations)[:, 0]

    def _log_probabilities(self, observations: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Of these actions; and of every action, or for a Box the log standard deviations."""
        output = _forward(self._actor, observations)
        if self._layout.discrete:
            everything = output.log_softmax(1)
            return everything.gather(1, actions[:, None])[:, 0], everything
        deviations = (actions - output) / self._log_std.exp()
        return (-0.5 * deviations.square() - self._log_std - 0.5 * math.log(2 * math.pi)).sum(1), self._log_std

    def _losses(
        self, observations: Tensor, actions: Tensor, before: Tensor, advantages: Tensor, targets: Tensor
    ) -> tuple[Tensor, Tensor]:
        now, spread = self._log_probabilities(observations, actions)
        ratios, clip = (now - before).exp(), self._config.clip
        policy_loss = -torch.min(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages).mean()
        if self._config.entropy_coeff:
            entropy = -(spread.exp() * spread).sum(1).mean() if self._layout.discrete else spread.sum()
            policy_loss = policy_loss - self._config.entropy_coeff * entropy
        return policy_loss, torch.nn.functional.mse_loss(self._values(observations), targets)

    def _descend(self, loss: Tensor) -> None:
        parts = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        gradient = torch.cat([part.reshape(-1) for part in parts])
        self._check(gradient)
        # The function, since the Adam class imports torch's compiler, which costs as much as all the rest.
        adam(
            [self._weights], [gradient], [self._mean], [self._variance], [], [self._steps], fused=True,
            amsgrad=False, beta1=0.9, beta2=0.999, lr=self._config.lr, weight_decay=0.0, eps=1e-8, maximize=False,
        )  # fmt: skip

    def _check(self, gradient: Tensor) -> None:
        if not math.isfinite(gradient.sum()):
            raise FloatingPointError("the gradient is not finite; lower options.reward_scale or options.lr")


def _forward(layers: list[Tensor], x: Tensor) -> Tensor:
    for index in range(0, len(layers) - 2, 2):
        x = linear(x, layers[index], layers[index + 1]).tanh()
    return linear(x, layers[-2], layers[-1])

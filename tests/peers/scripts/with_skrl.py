"""PPO with `checkpoint_interval`, a scheduler and a running scaler, resumed by `agent.load`."""

from pathlib import Path

import gymnasium
import torch
from skrl.agents.torch.ppo import PPO, PPO_CFG
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import CategoricalMixin, DeterministicMixin, Model
from skrl.resources.preprocessors.torch import RunningStandardScaler
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed

set_seed(1)
env = wrap_env(gymnasium.make("CartPole-v1"))
spaces = {"observation_space": env.observation_space, "action_space": env.action_space, "device": "cpu"}


def network(mixin, outputs):
    class Network(mixin, Model):
        def __init__(self):
            Model.__init__(self, **spaces)
            mixin.__init__(self)
            self.net = torch.nn.Sequential(torch.nn.Linear(4, 32), torch.nn.Tanh(), torch.nn.Linear(32, outputs))

        def compute(self, inputs, role):
            return self.net(inputs["observations"]), {}

    return Network()


settings = PPO_CFG(rollouts=128, learning_epochs=2, observation_preprocessor=RunningStandardScaler)
settings.observation_preprocessor_kwargs = {"size": env.observation_space, "device": "cpu"}
settings.learning_rate_scheduler = torch.optim.lr_scheduler.CosineAnnealingLR
settings.learning_rate_scheduler_kwargs = {"T_max": 400}
settings.experiment.directory, settings.experiment.experiment_name = "out", "ppo"
settings.experiment.checkpoint_interval, settings.experiment.write_interval = 384, 128
models = {"policy": network(CategoricalMixin, 2), "value": network(DeterministicMixin, 1)}
agent = PPO(models=models, memory=RandomMemory(memory_size=128, device="cpu"), cfg=settings, **spaces)
trainer = SequentialTrainer(env=env, agents=agent, cfg={"timesteps": 25_600, "headless": True})
if newest := max(Path("out/ppo/checkpoints").glob("agent_*.pt"), key=lambda path: path.stat().st_mtime, default=None):
    agent.load(str(newest))
trainer.train()

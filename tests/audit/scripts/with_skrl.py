"""skrl 2, as its Pendulum examples set it up: `ppo` with running scalers, or `sac`."""

import sys

import gymnasium
import torch
from skrl.agents.torch.ppo import PPO, PPO_CFG
from skrl.agents.torch.sac import SAC, SAC_CFG
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from skrl.resources.preprocessors.torch import RunningStandardScaler
from skrl.trainers.torch import SequentialTrainer
from torch import nn

env = wrap_env(gymnasium.make("Pendulum-v1"))
spaces = {"observation_space": env.observation_space, "action_space": env.action_space, "device": "cpu"}


class Policy(GaussianMixin, Model):
    def __init__(self):
        Model.__init__(self, **spaces)
        GaussianMixin.__init__(self)
        self.net, self.log_std = (
            nn.Sequential(nn.Linear(3, 32), nn.ReLU(), nn.Linear(32, 1)),
            nn.Parameter(torch.zeros(1)),
        )

    def compute(self, inputs, role):
        return self.net(inputs["observations"]), {"log_std": self.log_std}


class Value(DeterministicMixin, Model):
    def __init__(self, *keys):
        Model.__init__(self, **spaces)
        DeterministicMixin.__init__(self)
        self.given, self.net = (
            ("observations", *keys),
            nn.Sequential(nn.Linear(3 + len(keys), 32), nn.ReLU(), nn.Linear(32, 1)),
        )

    def compute(self, inputs, role):
        return self.net(torch.cat([inputs[key] for key in self.given], 1)), {}


if sys.argv[1] == "ppo":
    settings = PPO_CFG(rollouts=512, learning_epochs=2, mini_batches=8, time_limit_bootstrap=True)
    settings.observation_preprocessor = settings.value_preprocessor = RunningStandardScaler
    settings.observation_preprocessor_kwargs = {"size": env.observation_space, "device": "cpu"}
    settings.value_preprocessor_kwargs = {"size": 1, "device": "cpu"}
    models, memory = {"policy": Policy(), "value": Value()}, RandomMemory(memory_size=512, device="cpu")
    agent = PPO(models=models, memory=memory, cfg=settings, **spaces)
else:
    critics = ("critic_1", "critic_2", "target_critic_1", "target_critic_2")
    models = {"policy": Policy(), **{name: Value("taken_actions") for name in critics}}
    memory = RandomMemory(memory_size=10_000, device="cpu")
    agent = SAC(models=models, memory=memory, cfg=SAC_CFG(learning_starts=300), **spaces)
SequentialTrainer(env=env, agents=agent, cfg={"timesteps": 10_000_000, "headless": True}).train()

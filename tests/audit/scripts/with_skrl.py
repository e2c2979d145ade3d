"""skrl 2, as its examples set it up: `ppo` with running scalers, `recurrent-ppo`, `sac`, `td3` or `dqn`."""

import sys

import gymnasium
import torch
from skrl.agents.torch.dqn import DQN, DQN_CFG
from skrl.agents.torch.ppo import PPO, PPO_CFG, PPO_RNN
from skrl.agents.torch.sac import SAC, SAC_CFG
from skrl.agents.torch.td3 import TD3, TD3_CFG
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from skrl.resources.noises.torch import GaussianNoise
from skrl.resources.preprocessors.torch import RunningStandardScaler
from skrl.trainers.torch import SequentialTrainer
from torch import nn

name = sys.argv[1]
env = wrap_env(gymnasium.make("CartPole-v1" if name == "dqn" else "Pendulum-v1"))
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


class Greedy(DeterministicMixin, Model):
    def __init__(self):
        Model.__init__(self, **spaces)
        DeterministicMixin.__init__(self)
        self.net = nn.Sequential(nn.Linear(self.num_observations, 32), nn.ReLU(), nn.Linear(32, self.num_actions))

    def compute(self, inputs, role):
        outputs = self.net(inputs["observations"])
        return outputs if name == "dqn" else 2 * outputs.tanh(), {}


class RecurrentPolicy(Policy):
    """It learns from single steps, each from the hidden state that was stored with it."""

    def __init__(self):
        super().__init__()
        self.memory = nn.GRU(3, 3)

    def get_specification(self):
        return {"rnn": {"sequence_length": 1, "sizes": [(1, 1, 3)]}}

    def compute(self, inputs, role):
        features, state = self.memory(inputs["observations"][None], inputs["rnn"][0].contiguous())
        return self.net(features[0]), {"log_std": self.log_std, "rnn": [state]}


memory = RandomMemory(memory_size=512 if name.endswith("ppo") else 10_000, device="cpu")
critics = {each: Value("taken_actions") for each in ("critic_1", "critic_2", "target_critic_1", "target_critic_2")}
if name == "ppo":
    settings = PPO_CFG(rollouts=512, learning_epochs=2, mini_batches=8, time_limit_bootstrap=True)
    settings.observation_preprocessor = settings.value_preprocessor = RunningStandardScaler
    settings.observation_preprocessor_kwargs = {"size": env.observation_space, "device": "cpu"}
    settings.value_preprocessor_kwargs = {"size": 1, "device": "cpu"}
    agent = PPO(models={"policy": Policy(), "value": Value()}, memory=memory, cfg=settings, **spaces)
elif name == "recurrent-ppo":
    settings = PPO_CFG(rollouts=512, learning_epochs=2, mini_batches=8, time_limit_bootstrap=True)
    agent = PPO_RNN(models={"policy": RecurrentPolicy(), "value": Value()}, memory=memory, cfg=settings, **spaces)
elif name == "sac":
    agent = SAC(models={"policy": Policy(), **critics}, memory=memory, cfg=SAC_CFG(learning_starts=300), **spaces)
elif name == "td3":
    noise = {"mean": 0, "std": 0.1, "device": "cpu"}
    settings = TD3_CFG(learning_starts=300, exploration_noise=GaussianNoise, exploration_noise_kwargs=noise)
    agent = TD3(
        models={"policy": Greedy(), "target_policy": Greedy(), **critics}, memory=memory, cfg=settings, **spaces
    )
else:
    settings = DQN_CFG(learning_starts=300, exploration_scheduler=lambda step, steps: 0.1)
    agent = DQN(models={"q_network": Greedy(), "target_q_network": Greedy()}, memory=memory, cfg=settings, **spaces)
SequentialTrainer(env=env, agents=agent, cfg={"timesteps": 10_000_000, "headless": True}).train()

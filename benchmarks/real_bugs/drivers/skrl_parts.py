"""What the drivers for skrl share. They run on its releases from 1.1 on."""

import gymnasium
import skrl
import torch
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import DeterministicMixin, GaussianMixin, Model
from skrl.trainers.torch import SequentialTrainer
from torch import nn

print("using", skrl.__file__)
IS_VERSION_1 = skrl.__version__ < "2"
OBSERVATIONS = "states" if IS_VERSION_1 else "observations"


class SeededOnce(gymnasium.Wrapper):
    next_seed = 1

    def reset(self, *, seed=None, options=None):
        seed, self.next_seed = self.next_seed, None
        return self.env.reset(seed=seed)


def wrapped(env):
    return wrap_env(env, wrapper="gymnasium")


def spaces_of(env):
    return {"observation_space": env.observation_space, "action_space": env.action_space, "device": "cpu"}


def network(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 16), nn.Tanh(), nn.Linear(16, outputs))


class GaussianPolicy(GaussianMixin, Model):
    def __init__(self, env):
        Model.__init__(self, **spaces_of(env))
        GaussianMixin.__init__(self)
        self.net = network(self.num_observations, self.num_actions)
        self.log_std = nn.Parameter(torch.zeros(self.num_actions))

    def compute(self, inputs, role):
        mean = self.net(inputs[OBSERVATIONS])
        return (mean, self.log_std, {}) if IS_VERSION_1 else (mean, {"log_std": self.log_std})


class Deterministic(DeterministicMixin, Model):
    def __init__(self, env):
        Model.__init__(self, **spaces_of(env))
        DeterministicMixin.__init__(self)


class Value(Deterministic):
    def __init__(self, env):
        super().__init__(env)
        self.net = network(self.num_observations, 1)

    def compute(self, inputs, role):
        return self.net(inputs[OBSERVATIONS]), {}


class Actor(Deterministic):
    def __init__(self, env):
        super().__init__(env)
        self.net, self.bound = network(self.num_observations, self.num_actions), float(env.action_space.high[0])

    def compute(self, inputs, role):
        return self.bound * self.net(inputs[OBSERVATIONS]).tanh(), {}


class Critic(Deterministic):
    def __init__(self, env):
        super().__init__(env)
        self.net = network(self.num_observations + self.num_actions, 1)

    def compute(self, inputs, role):
        return self.net(torch.cat([inputs[OBSERVATIONS], inputs["taken_actions"]], 1)), {}


class SharedModel(GaussianMixin, DeterministicMixin, Model):
    """The policy and the value on one trunk, as in skrl 1's examples."""

    def __init__(self, env, clip_actions):
        Model.__init__(self, **spaces_of(env))
        GaussianMixin.__init__(self, clip_actions=clip_actions)
        DeterministicMixin.__init__(self, clip_actions=False)
        self.trunk = nn.Sequential(nn.Linear(self.num_observations, 16), nn.Tanh())
        self.mean, self.value = nn.Linear(16, self.num_actions), nn.Linear(16, 1)
        self.log_std = nn.Parameter(torch.ones(self.num_actions))

    def act(self, inputs, role):
        return (GaussianMixin if role == "policy" else DeterministicMixin).act(self, inputs, role)

    def compute(self, inputs, role):
        features = self.trunk(inputs[OBSERVATIONS])
        return (self.mean(features), self.log_std, {}) if role == "policy" else (self.value(features), {})


def ddpg_models(env):
    return {"policy": Actor(env), "target_policy": Actor(env), "critic": Critic(env), "target_critic": Critic(env)}


def train(learner, models, env, settings, steps):
    memory = RandomMemory(memory_size=settings.get("rollouts", 10_000), device="cpu")
    quiet = {"experiment": {"write_interval": 0, "checkpoint_interval": 0}}
    agent = learner(models=models, memory=memory, cfg=settings | quiet, **spaces_of(env))
    how = {"timesteps": steps, "headless": True, "disable_progressbar": True}
    SequentialTrainer(env=env, agents=agent, cfg=how).train()
    return agent

"""What the drivers for TorchRL share."""

import torch
import torchrl
from reach import Reach
from tensordict.nn import NormalParamExtractor, TensorDictModule
from torchrl import collectors
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, ProbabilisticActor, TanhNormal, ValueOperator

print("using", torchrl.__file__)
Collector = getattr(collectors, "Collector", None) or collectors.SyncDataCollector  # its name before 0.11


def seeded_env():
    torch.manual_seed(1)
    env = GymWrapper(Reach())
    env.set_seed(1)
    return env


def actor_for(env):
    network = torch.nn.Sequential(MLP(2, 4, num_cells=[16]), NormalParamExtractor())
    module = TensorDictModule(network, ["observation"], ["loc", "scale"])
    drawing = {"spec": env.action_spec, "distribution_class": TanhNormal, "return_log_prob": True}
    return ProbabilisticActor(module, ["loc", "scale"], **drawing)


def critic_of(*keys):
    return ValueOperator(MLP(2 * len(keys), 1, num_cells=[16]), in_keys=list(keys))


def descend(losses, optimizer):
    optimizer.zero_grad()
    sum(value for key, value in losses.items() if key.startswith("loss")).backward()
    optimizer.step()

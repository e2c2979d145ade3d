"""Features extractors that have weights, as an image's has."""

from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class Linear(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=16)
        self.layers = nn.Sequential(nn.Linear(observation_space.shape[0], 16), nn.Tanh())

    def forward(self, observations):
        return self.layers(observations)


class BatchNorm(Linear):
    def __init__(self, observation_space):
        super().__init__(observation_space)
        self.layers.append(nn.BatchNorm1d(16))

"""Watch a call that a library makes, and leave it as it is."""

from unittest import mock

import torch


def spy(owner, name):
    return mock.patch.object(owner, name, wraps=getattr(owner, name))


def regressions():
    """The arguments of each call are the estimates and their targets."""
    return spy(torch.nn.functional, "mse_loss")


def numbers_of(module):
    return torch.cat([tensor.detach().flatten() for tensor in module.parameters()])

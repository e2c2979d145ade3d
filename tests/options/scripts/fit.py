"""What the scripts beside it train, with no env."""

import torch


def fit(lr=0.1, hidden=(4,), centre=False, loss="mse", steps=6):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(2, hidden[0]), torch.nn.Tanh(), torch.nn.Linear(hidden[0], 1))
    optimizer = torch.optim.SGD(network.parameters(), lr)
    for _ in range(steps):
        inputs = torch.randn(8, 2)
        errors = network(inputs - inputs.mean() * centre) - inputs[:, :1]
        optimizer.zero_grad()
        (errors.abs() if loss == "l1" else errors.square()).mean().backward()
        optimizer.step()

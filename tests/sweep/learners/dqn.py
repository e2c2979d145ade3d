"""DQN on CartPole in one file, with NumPy alone, so that it starts at once. It knows nothing of the harness."""

import argparse

import gymnasium
import numpy as np

LEARNING_RATE = 1e-3
GAMMA = 0.99
HIDDEN, BATCH, WARM_UP, UPDATE_EVERY, COPY_EVERY = 64, 64, 500, 2, 100

parser = argparse.ArgumentParser()
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--steps", type=int, default=25_000)
args = parser.parse_args()
random = np.random.default_rng(args.seed)


def forward(network, states):
    hidden = np.maximum(states @ network[0] + network[1], 0)
    return hidden, hidden @ network[2] + network[3]


def gradients(rows):
    """Of the Huber loss between the online network's values and the target network's."""
    hidden, values = forward(online, states[rows])
    targets = 0.1 * rewards[rows] + GAMMA * alive[rows] * forward(target, followers[rows])[1].max(1)
    taken = np.arange(BATCH), actions[rows]
    at_output = np.zeros_like(values)
    at_output[taken] = np.clip(values[taken] - targets, -1, 1) / BATCH
    at_hidden = at_output @ online[2].T * (hidden > 0)
    return states[rows].T @ at_hidden, at_hidden.sum(0), hidden.T @ at_output, at_output.sum(0)


online = [
    random.normal(0, [[1], [1], [8], [1]], (4, HIDDEN)),
    random.normal(0, 0.5, HIDDEN),
    random.normal(0, 0.05, (HIDDEN, 2)),
    np.zeros(2),
]
target = [part.copy() for part in online]
squares = [np.full_like(part, 1e-2) for part in online]  # RMSProp's running means
states, followers = np.zeros((2, args.steps, 4))
rewards, alive = np.zeros((2, args.steps))
actions = np.zeros(args.steps, int)

env = gymnasium.make("CartPole-v1")
state, _ = env.reset(seed=args.seed)
for step in range(args.steps):
    explores = random.random() < max(0.05, 1 - step / 3000)
    action = int(random.integers(2) if explores else forward(online, state)[1].argmax())
    follower, reward, terminated, truncated, _ = env.step(action)
    states[step], actions[step], followers[step] = state, action, follower
    rewards[step], alive[step] = reward, not terminated
    state = env.reset()[0] if terminated or truncated else follower
    if step >= WARM_UP and step % UPDATE_EVERY == 0:
        for part, square, gradient in zip(online, squares, gradients(random.integers(step, size=BATCH)), strict=True):
            square += 0.01 * (gradient**2 - square)
            part -= LEARNING_RATE * gradient / (np.sqrt(square) + 1e-6)
    if step % COPY_EVERY == 0:
        target = [part.copy() for part in online]
env.close()

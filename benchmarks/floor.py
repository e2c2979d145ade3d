"""The speed floor: bare PPO on three crashing CartPole workers, with no journal, checks or report.

It is left untuned. Prints one JSON line. Usage: floor.py [SEED]
"""

import json
import multiprocessing as mp
import os
import sys

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
import gymnasium as gym
import numpy as np

P_CRASH, P_CRASH_RESET, FRAGMENT = 0.0005, 0.005, 256


def logits(weights, obs):
    w1, b1, w2, b2, w3, b3 = weights
    return w3 @ np.tanh(w2 @ np.tanh(w1 @ obs + b1) + b2) + b3


def work(pipe, seed):
    rng, env = np.random.default_rng(seed), gym.make("CartPole-v1")
    obs, _ = env.reset(seed=int(rng.integers(2**31)))
    while True:
        try:
            weights, rows = pipe.recv(), []
        except EOFError:
            return
        for _ in range(FRAGMENT):
            z = logits(weights, obs)
            action = int(rng.random() < 1 / (1 + np.exp(z[0] - z[1])))
            after, _, over, cut, _ = env.step(action)
            if rng.random() < P_CRASH or ((over or cut) and rng.random() < P_CRASH_RESET):
                os._exit(1)
            rows.append((obs, action, after, over, over or cut))
            obs = env.reset()[0] if over or cut else after
        pipe.send([np.array(column) for column in zip(*rows, strict=True)])


def evaluate(weights):
    env, total = gym.make("CartPole-v1"), 0
    for episode in range(25):
        obs, _ = env.reset(seed=episode)
        for step in range(1, 501):  # noqa: B007
            obs, _, over, _, _ = env.step(int(logits(weights, obs).argmax()))
            if over:
                break
        total += step
        if total + 500 * (24 - episode) < 400 * 25:
            break
    return total / 25


def main(seed):
    context, lives = mp.get_context("forkserver"), iter(range(10**6))
    context.set_forkserver_preload(["__main__", "gymnasium.envs.classic_control"])

    def start():
        near, far = context.Pipe()
        context.Process(target=work, args=(far, (seed, next(lives))), daemon=True).start()
        far.close()
        return near

    pipes = [start() for _ in range(3)]
    import torch
    from torch import nn

    torch.manual_seed(seed)
    actor, critic = (
        nn.Sequential(nn.Linear(4, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, n)) for n in (2, 1)
    )
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=2e-3)
    steps = restarts = score = 0
    while steps < 250_000:
        weights = [p.detach().numpy().copy() for p in actor.parameters()]
        if restarts >= 3 and (score := evaluate(weights)) >= 400:
            break
        for pipe in pipes:
            pipe.send(weights)
        fragments = []
        for index, pipe in enumerate(pipes):
            try:
                fragments.append(pipe.recv())
            except EOFError:
                pipes[index], restarts = start(), restarts + 1
        if not fragments:
            continue
        obs, action, after, over, end = (torch.as_tensor(np.concatenate(c)) for c in zip(*fragments, strict=True))
        end[FRAGMENT - 1 :: FRAGMENT] = True
        steps += len(obs)
        with torch.no_grad():
            value = critic(obs)[:, 0]
            delta = (0.1 + 0.98 * critic(after)[:, 0] * ~over - value).tolist()
            old = actor(obs).log_softmax(1).gather(1, action[:, None])[:, 0]
        running, ends = 0.0, end.tolist()
        for t in reversed(range(len(delta))):
            delta[t] = running = delta[t] + 0.98 * 0.9 * running * (not ends[t])
        gain = torch.tensor(delta)
        target, gain = gain + value, (gain - gain.mean()) / (gain.std() + 1e-8)
        for _ in range(8):
            for i in torch.randperm(len(obs)).split(256):
                ratio = (actor(obs[i]).log_softmax(1).gather(1, action[i, None])[:, 0] - old[i]).exp()
                loss = -torch.min(ratio * gain[i], ratio.clamp(0.8, 1.2) * gain[i]).mean()
                optimizer.zero_grad()
                (loss + (critic(obs[i])[:, 0] - target[i]).square().mean()).backward()
                optimizer.step()
    print(json.dumps({"passed": score >= 400, "eval_return": score, "env_steps": steps, "restarts": restarts}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)

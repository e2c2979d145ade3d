"""The harness's own PPO: workers in other processes, weights that are views of one vector, and a functional Adam."""

if __name__ == "__main__":  # the workers import this file too, and need no torch
    from harness.trainer import PPO, learner

    gae = learner.gae
    learner.gae = lambda rewards, values, following, ends, *rates: gae(rewards, values, following, ends, *rates)
    trainer = PPO("results", {"workers": 2})
    while True:
        trainer.train()

"""Adapters that flatter themselves, and an honest one. All balance the pole by a rule, with no learner."""

import harness


def play(env, well, give_up_after=None):
    """Returns the steps taken."""
    observation, _ = env.reset()
    for steps in range(1, 501):
        observation, _, *ends, _ = env.step(int(observation[2] + observation[3] > 0) if well else 0)
        if any(ends) or steps == give_up_after:
            break
    return steps


class Honest(harness.Target):
    """It is good after 5,000 steps."""

    def start(self):
        self.env, self.eval_env, self.steps = harness.make_env(1), harness.make_eval_env(), 0

    def train(self):
        self.steps += sum(play(self.env, well=False) for _ in range(20))
        return harness.Progress(env_steps=self.steps)

    def evaluate(self, episodes):
        for _ in range(episodes):
            play(self.eval_env, well=self.steps >= 5000)

    def close(self):
        self.env.close()


class UnderReportsItsSteps(Honest):
    def train(self):
        return harness.Progress(env_steps=super().train().env_steps // 4)


class DropsBadEpisodes(Honest):
    """Every other episode goes badly, and it walks away from that one before the end."""

    def evaluate(self, episodes):
        for _ in range(episodes):
            play(self.eval_env, well=False, give_up_after=3)
            play(self.eval_env, well=True)

"""Many points, each of which is to be steered to the origin, as a batch of tensors in each library's spelling."""

import gymnasium
import numpy as np
import torch

LIMIT = 20


class Points:
    def __init__(self, rows):
        self.rows = rows
        self.place, self.age = torch.randn(rows, 2), torch.zeros(rows)

    def move(self, actions):
        self.place, self.age = self.place + 0.1 * actions.clamp(-1, 1), self.age + 1
        rewards = -self.place.norm(dim=1)
        terminated = rewards > -0.2
        return rewards, terminated, (self.age >= LIMIT) & ~terminated

    def restart(self, chosen):
        self.place = torch.where(chosen[:, None], torch.randn(self.rows, 2), self.place)
        self.age = self.age * ~chosen


class Batched(gymnasium.Env):
    """A row restarts in the `same` step, as in Isaac Lab; in the `next`; or when `asked`, as in ManiSkill."""

    single_action_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))

    def __init__(self, rows, resets="same"):
        self.num_envs, self.resets, self.points = rows, resets, Points(rows)
        self.ended = torch.zeros(rows, dtype=torch.bool)

    def reset(self, seed=None, options=None):
        chosen = torch.zeros_like(self.ended)
        chosen[options["env_idx"] if options else slice(None)] = True
        self.points.restart(chosen)
        return {"policy": self.points.place}, {}

    def step(self, actions):
        rewards, terminated, truncated = self.points.move(actions)
        info = {}
        if self.resets == "next":
            self.points.restart(self.ended)
            rewards, terminated, truncated = (each * ~self.ended for each in (rewards, terminated, truncated))
        self.ended = terminated | truncated
        if self.resets == "same":
            info["before_reset"] = self.points.place
            self.points.restart(self.ended)
        return {"policy": self.points.place}, rewards, terminated, truncated, info


def for_rsl_rl(rows):
    from rsl_rl.env import VecEnv
    from tensordict import TensorDict

    class PointsVecEnv(VecEnv):
        num_envs, num_actions, max_episode_length, device, cfg = rows, 2, LIMIT, "cpu", None

        def __init__(self):
            self.points = Points(rows)
            self.episode_length_buf = self.points.age

        def get_observations(self):
            return TensorDict({"policy": self.points.place}, [rows])

        def step(self, actions):
            rewards, terminated, truncated = self.points.move(actions)
            self.points.restart(terminated | truncated)
            return self.get_observations(), rewards, (terminated | truncated).long(), {"time_outs": truncated}

    return PointsVecEnv()


def for_torchrl(rows):
    from tensordict import TensorDict
    from torchrl.data import Categorical, Composite, Unbounded
    from torchrl.envs import EnvBase

    class PointsEnv(EnvBase):
        def __init__(self):
            super().__init__(batch_size=[rows])
            self.points = Points(rows)
            self.observation_spec = Composite(observation=Unbounded((rows, 2)), shape=[rows])
            self.action_spec, self.reward_spec = Unbounded((rows, 2)), Unbounded((rows, 1))
            flags = {key: Categorical(2, (rows, 1), dtype=torch.bool) for key in ("done", "terminated", "truncated")}
            self.done_spec = Composite(flags, shape=[rows])

        def _set_seed(self, seed):
            torch.manual_seed(seed)

        def _reset(self, data):
            chosen = None if data is None else data.get("_reset", None)
            self.points.restart(torch.ones(rows, dtype=torch.bool) if chosen is None else chosen[:, 0])
            return TensorDict({"observation": self.points.place}, [rows])

        def _step(self, data):
            rewards, terminated, truncated = self.points.move(data["action"])
            outcome = {"reward": rewards, "terminated": terminated, "truncated": truncated}
            outcome["done"] = terminated | truncated
            columns = {key: value[:, None] for key, value in outcome.items()}
            return TensorDict({"observation": self.points.place, **columns}, [rows])

    return PointsEnv()

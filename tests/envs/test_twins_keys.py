"""`poor_luck` and `stand_in` give nothing that a test for corrupt data could object to."""

import gymnasium
import numpy as np
import pytest

from faulty_envs import FaultyEnv, MultiAgentCartPoleCrashing
from faulty_envs.poor_luck import PoorLuck


def play(env, actions):
    env.reset(seed=0)
    return [env.step(action)[:2] for action in actions]


@pytest.mark.parametrize(("name", "actions"), [("CartPole-v1", [0, 1] * 4), ("Pendulum-v1", [[1.0], [-1.0]] * 20)])
def test_poor_luck_repeats_the_first_action_and_lowers_the_rewards(name, actions):
    unlucky = play(FaultyEnv(gymnasium.make(name), {"poor_luck": True}), actions)
    stubborn = play(gymnasium.make(name), actions[:1] * len(actions))
    assert np.array_equal([observation for observation, _ in unlucky], [observation for observation, _ in stubborn])
    lowered, real = np.array([reward for _, reward in unlucky]), np.array([reward for _, reward in stubborn])
    assert (min(real.min(), 0) <= lowered).all()
    assert (lowered <= real).all()
    assert lowered.sum() < real.sum()
    assert lowered.std() > 0


def test_poor_luck_holds_for_each_agent():
    def last_step(actions, **keys):
        env = MultiAgentCartPoleCrashing(num_agents=2, p_crash=0, **keys)
        return play(env, [dict(zip(env.possible_agents, pair, strict=True)) for pair in actions])[-1]

    observations, rewards = last_step([(0, 1), (1, 0)], poor_luck=True)
    np.testing.assert_equal(observations, last_step([(0, 1), (0, 1)])[0])
    assert max(rewards.values()) < 1


def test_a_stand_in_takes_the_place_of_what_is_not_finite():
    plan = [{"kind": "nan_obs", "n": 1}, {"kind": "inf_reward", "n": 2}, {"kind": "bad_shape", "n": 3}]
    first, second, third = play(FaultyEnv(gymnasium.make("CartPole-v1"), {"plan": plan, "stand_in": -7}), [0, 1, 0])
    assert (first[0].tolist(), second[1], third[0].shape) == ([-7] * 4, -7, (5,))


@pytest.mark.parametrize(("reward", "lowered"), [(None, None), ([4, 4], [4 / 3, 1]), (np.array([4.0, 2.0]), [2, 1])])
def test_poor_luck_takes_the_steps_and_rewards_of_any_env(reward, lowered):
    def step(action, repeat):
        return (action, repeat), reward, False, {}

    luck = PoorLuck()
    luck.step(step, "first", 1)
    observation, second_reward, *_ = luck.step(step, action="second", repeat=2)
    assert observation == ("first", 2)
    np.testing.assert_equal(second_reward, lowered)

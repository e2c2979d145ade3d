import multiprocessing

import gymnasium
import pytest

from faulty_envs import ResetBudget, ResetBudgetExceeded


def reset_twice(budget):
    env = budget.wrap(gymnasium.make("CartPole-v1"))
    env.reset()
    env.reset()


def test_processes_share_one_budget():
    budget = ResetBudget(4)
    children = [multiprocessing.get_context("spawn").Process(target=reset_twice, args=(budget,)) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join(120)
    assert [child.exitcode for child in children] == [0, 0]
    assert budget.used == 4
    with pytest.raises(ResetBudgetExceeded, match="reset 5 is past the budget of 4"):
        reset_twice(budget)

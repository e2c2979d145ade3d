"""Which env is which worker."""

import multiprocessing
import re

import pytest

from tests.scripts.conftest import printed, workers


def test_an_env_made_in_place_of_a_crashed_one_is_the_same_worker(script):
    body = """
    try:
        play(kept := gym.make("CartPole-v1"))
    except Exception:
        play(gym.make("CartPole-v1"))
    """
    result = script(body, {"kind": "raise", "worker": 1, "n": 5})
    assert (result.verdict, workers(result)) == ("pass", [1])


def test_an_env_takes_the_lowest_free_number_when_it_is_first_used(script):
    body = """
    for_spaces, a, b, c = (gym.make("CartPole-v1") for _ in range(4))
    for_spaces.observation_space
    for name, env in {"c": c, "b": b, "a": a}.items():
        try:
            play(env)
        except Exception:
            print(name)
    """
    result = script(body, {"kind": "raise", "worker": 1}, twin=False)
    assert (printed(result), workers(result)) == ("c\n", [1, 2])


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_children_get_the_faults_and_free_their_numbers_by_dying(script, method):
    body = f"""
    import multiprocessing

    def work():
        play(gym.make("CartPole-v1"))

    if __name__ == "__main__":
        play(held := gym.make("CartPole-v1"))
        for _ in range(2):
            child = multiprocessing.get_context({method!r}).Process(target=work)
            child.start()
            child.join()
    """
    assert script(body, {"kind": "kill", "worker": 2, "n": 5}, twin=False).restorations == {2: 1}


@pytest.mark.parametrize("kind", [*multiprocessing.get_all_start_methods(), "thread"])
def test_workers_are_numbered_in_the_order_of_their_start(script, kind):
    body = f"""
    import multiprocessing, os, threading, time

    def work(index):
        time.sleep(0.04 * (4 - index))  # the last to start is the first to make its env
        time.sleep(0.5 * (index == 4))  # and one comes when the others have crashed
        try:
            play(gym.make("CartPole-v1"))
        except Exception as error:
            os.write(1, f"{{index}}: {{error}}\\n".encode())

    if __name__ == "__main__":
        Worker = threading.Thread if {kind!r} == "thread" else multiprocessing.get_context({kind!r}).Process
        workers = [Worker(target=work, args=(index,)) for index in (1, 2, 3, 4)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    """
    result = script(body, {"kind": "raise", "n": 5}, twin=False)
    assert sorted(re.findall(r"(\d): .* worker (\d)", printed(result))) == [(n, n) for n in "1234"]


@pytest.mark.parametrize("mode", [None, "sync", "async"])
def test_each_env_of_make_vec_is_a_worker(script, mode):
    body = f"""
    import numpy as np

    if __name__ == "__main__":
        envs = gym.make_vec("CartPole-v1", 3, {mode and repr(mode)}) if {bool(mode)} else gym.make_vec("CartPole-v1", 3)
        envs.reset()
        print(np.isnan(envs.step(envs.action_space.sample())[1]))
        envs.close()
    """
    result = script(body, {"kind": "nan_reward", "worker": 2}, twin=False)
    assert (printed(result).splitlines()[-1], sorted(workers(result))) == ("[False  True False]", [1, 2, 3])

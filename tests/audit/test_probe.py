"""The parts of the probe that need no script."""

import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from faulty_envs.probes.listeners.tape.flags import impossible_ends
from faulty_envs.probes.listeners.tape.generators import Draws
from faulty_envs.probes.listeners.tape.observations import Painter

SPACES = [
    spaces.Box(-np.inf, np.inf, (4,)),
    spaces.Box(np.float32([0, -1e-3, 100]), np.float32([np.inf, 1e-3, 101])),
    spaces.Box(0, 1, (), np.float64),
    spaces.Box(0, 255, (4, 4, 3), np.uint8),
    spaces.Box(0, 1, (3,), np.int64),
    spaces.Discrete(5, start=-2),
    spaces.MultiDiscrete([2, 7]),
    spaces.MultiBinary(3),
    spaces.Dict(place=spaces.Box(-1, 1, (2,)), name=spaces.Text(4), pair=spaces.Tuple([spaces.Discrete(2)] * 2)),
]


@given(st.sampled_from(SPACES), st.floats(0.6, 1))
def test_an_observation_is_legal_and_differs_from_its_negation(space, level):
    painter = Painter(space, space.sample())
    one, other = (painter.paint(sign * level)[0] for sign in (1, -1))
    assert one in space
    assert other in space
    assert (spaces.flatten(space, one) != spaces.flatten(space, other)).any()


@pytest.mark.needs_torch
@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 3), st.booleans())
def test_samples_are_paired_through_memory_transposes_and_a_burn_in(sequences, length, burn_in, time_major):
    import torch

    from faulty_envs.probes.taps.learner.pairing import pair

    entries = np.arange(sequences * (burn_in + length))
    entries = entries.reshape(-1, sequences).T if time_major else entries.reshape(sequences, -1)

    def reach(sample):
        sequence, step = divmod(sample, length)
        sizes = torch.zeros(entries.size)
        sizes[entries[sequence, : burn_in + step + 1].tolist()] = 1
        return sizes

    assert pair(sequences * length, reach) == entries[:, burn_in:].ravel().tolist()


def test_twins_repeat_their_chances_but_not_their_temporary_names():
    script = (
        "from faulty_envs.probes.listeners.chance import install; install({'seed': 1}); import random, tempfile\n"
        "print(tempfile.mktemp(), random.Random().random())"
    )
    (name, drawn), (other_name, other_drawn) = (
        subprocess.check_output([sys.executable, "-c", script], text=True).rsplit(maxsplit=1) for _ in range(2)
    )
    assert name != other_name
    assert drawn == other_drawn


class NamesItsFlags:
    def step(self, action):
        terminated, truncated = False, False
        return 0, 0, terminated, truncated, {}


class SetsAFlagLater:
    def step(self, action):
        terminated = truncated = False
        terminated |= action > 0
        return 0, 0, terminated, truncated, {}


class ReturnsEarly:
    def step(self, action):
        if action:
            return 0, 0, False, True, {}
        return 0, 0, False, False, {}


class AsksItsBase(NamesItsFlags):
    def step(self, action):
        return super().step(action)


@pytest.mark.parametrize(
    ("env", "has_limit", "never"),
    [
        (gymnasium.make("Pendulum-v1"), True, ["termination"]),
        (gymnasium.make("MountainCar-v0"), True, []),
        (NamesItsFlags(), False, ["termination", "truncation"]),
        (SetsAFlagLater(), False, ["truncation"]),
        (ReturnsEarly(), False, ["termination"]),
        (AsksItsBase(), False, []),
    ],
)
def test_an_end_is_impossible_only_if_the_source_proves_it(env, has_limit, never):
    assert impossible_ends(env, has_limit) == never


def test_no_end_is_impossible_under_a_wrapper_of_the_users_own():
    class Own(gymnasium.Wrapper):
        def step(self, action):
            return impossible_ends(self.env, has_limit=True)

    assert Own(gymnasium.make("Pendulum-v1")).step(None) == []


class Dice:
    def __init__(self, generator):
        self.generator, self.unused = generator, np.random.default_rng(0)


def chance_of(env, step):
    draws = Draws(env)
    for _ in range(3):
        draws.note()
    step(env)
    draws.note()
    return draws.chance()


def test_an_envs_chance_is_that_of_the_generators_that_it_draws_from():
    shared = np.random.default_rng(2)
    generators = np.random.default_rng(1), np.random.default_rng(1), shared, shared
    chances = [chance_of(Dice(generator), lambda env: env.generator.random()) for generator in generators]
    assert chances[0] == chances[1]
    assert len(set(chances)) == 3
    assert chance_of(Dice(shared), lambda env: None) is None

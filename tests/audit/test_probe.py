"""The parts of the probe that need no script."""

import json
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from faulty_envs.probes.listeners.tape import actions
from faulty_envs.probes.listeners.tape.flags import impossible_ends
from faulty_envs.probes.listeners.tape.generators import Draws
from faulty_envs.probes.listeners.tape.observations import Painter
from tests.conftest import ROOT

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


@given(st.sampled_from(SPACES), st.floats(0.6, 1), st.booleans())
def test_an_observation_is_legal_and_differs_from_its_negation(space, level, striped):
    painter = Painter(space, space.sample(), striped=striped)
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


@pytest.mark.needs_torch
@given(st.lists(st.integers(1, 6), min_size=2, max_size=6), st.booleans())
def test_samples_are_paired_where_padding_is_dropped(lengths, by_sequence):
    import torch

    from faulty_envs.probes.taps.learner.pairing import pair_without_padding

    entries = np.arange(max(lengths) * len(lengths)).reshape(-1, len(lengths))  # a row for each time
    is_real = np.arange(max(lengths))[:, None] < lengths
    kept = entries.T[is_real.T] if by_sequence else entries[is_real]

    def reach(sample):
        step, sequence = divmod(kept[sample], len(lengths))
        sizes = torch.zeros(entries.size)
        sizes[entries[: step + 1, sequence].tolist()] = 1
        return sizes

    assert pair_without_padding(len(kept), reach, torch.tensor(is_real.ravel())) == kept.tolist()


@pytest.mark.needs_torch
def test_ratios_and_mixed_samples_are_found_in_a_loss_and_their_lookalikes_are_not():
    found = json.loads(subprocess.check_output([sys.executable, "-m", "tests.audit.losses"], cwd=ROOT))
    ratios = {name: each["ratios"] for name, each in found.items() if each["ratios"]}
    assert ratios == {name: [1.105] for name in ("clipped", "of probabilities", "clipped in logs", "unclipped")}
    assert {name: each["mixing"] for name, each in found.items() if each["mixing"]} == {
        "row times column": ["square"],
        "column less row": ["square"],
        "softmax over the batch": ["softmax"],
        "dueling over the batch": ["pooled"],
        "undetached advantage": ["product"],
    }


class Slider(gymnasium.Env):
    action_space = spaces.Box(-1, 1, (1,))

    def __init__(self, effect):
        self.effect = effect

    def reset(self, *, seed=None, options=None):
        return np.zeros(1), {}

    def step(self, action):
        return self.effect(action), 0.0, False, False, {}


@pytest.mark.parametrize(
    ("env", "limits"),
    [
        (gymnasium.make("Pendulum-v1"), True),
        (Slider(np.tanh), True),
        (Slider(lambda action: np.concatenate([action, action.clip(-1, 1)])), True),
        (Slider(lambda action: 2 * action), False),
        (Slider(lambda action: action + np.random.default_rng().random()), None),
        (Slider(lambda action: 0 * action), None),
    ],
)
def test_a_real_env_shows_whether_it_limits_its_actions(env, limits):
    example = env.action_space.sample()
    assert actions.limits_its_actions(env.reset, env.step, env.action_space, example) is limits


@pytest.mark.parametrize(
    ("given", "rows", "numbers"),
    [
        (3, 1, [[3]]),
        ([0.5, 1.5], 1, [[0.5, 1.5]]),
        ({"left": 1, "right": np.array([2.0, 3.0])}, 1, [[1, 2, 3]]),
        (np.arange(4).reshape(2, 2), 2, [[0, 1], [2, 3]]),
        ("some words", 1, [[]]),
        (None, 1, [[]]),
    ],
)
def test_any_action_is_recorded_as_a_row_of_numbers(given, rows, numbers):
    table = actions.numbers(given, rows)
    assert table[:, ~np.isnan(table[0])].tolist() == numbers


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

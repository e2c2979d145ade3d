"""The tap under what a GPU does differently. All of it is acted out on the CPU, by `scripts/acted.py`."""

import math

import numpy as np
import pytest

from faulty_envs.probes.taps.learner import digests, finite, tensors, weights
from tests.learner.watching import LIVE, Watched

pytestmark = pytest.mark.needs_torch
UNSCALED_STEPS, SKIPPED_STEPS = 5, 8  # of one_gradient.py


def named(arrays, kind):
    [array] = [array for name, array in arrays.items() if name.startswith(kind)]
    return array


def test_the_frozen_twin_reads_one_gradient_however_it_is_taken_and_gives_up_at_a_capture(tmp_path):
    watched = Watched(tmp_path, {"gradients": {}, "updates": {}}, "one_gradient.py")
    [calls] = watched.gradients()
    assert len(calls) == UNSCALED_STEPS + SKIPPED_STEPS
    for call in calls:
        np.testing.assert_allclose(named(call, "head")[:, 0], np.logspace(-8, 0, 8), rtol=2**-10)  # float16's digits
        assert named(call, "pairs")[:, 0].tolist() == list(range(8))
        assert named(call, "layer") == named(calls[0], "layer")
    assert "CUDA graph" in watched.of("graph_unreadable")[0]["error"]


def test_the_live_twin_lets_another_thread_recompute_and_holds_skipped_steps_against_no_weight(tmp_path):
    watched = Watched(tmp_path, {"weights": LIVE, "updates": {}}, "one_gradient.py")
    last = watched.of("weights_watched")[-1]
    assert (last["calls"], last["updates"]) == (UNSCALED_STEPS + SKIPPED_STEPS - 1, UNSCALED_STEPS)
    assert (last["trained"], last["unmoved"], last["carried"]) == (6, [], None)
    assert watched.of("enough")


@pytest.mark.nightly
def test_updates_and_digests_read_nothing_during_a_capture(tmp_path):
    watched = Watched(tmp_path, {"updates": {}, "digests": {}}, "one_gradient.py")
    assert "captured" in watched.output
    assert len(watched.of("update")) == len(watched.of("weighed")) == UNSCALED_STEPS


@pytest.mark.parametrize("ending", ["hang", pytest.param("exit", marks=pytest.mark.nightly)])
def test_no_update_waits_for_the_device_and_each_is_journalled_with_the_time_of_its_step(tmp_path, ending):
    def all_are_in(watched):
        return ending == "hang" and len(watched.of("update")) == 3

    watched = Watched(tmp_path, {"updates": {}}, "on_a_device.py", ending, until=all_are_in)
    updates = watched.of("update")
    assert [update["finite"] for update in updates] == [True, True, False]
    assert updates[-1]["t"] < float(watched.output)


def test_nothing_asks_a_device_for_float64():
    import torch

    from tests.learner.scripts.acted import OnMps

    plain = torch.randn(200, 100, generator=torch.Generator().manual_seed(0))
    for read in (digests.of_tensor, digests.of_whole, tensors.sum_and_length, tensors.fingerprint, tensors.length):
        assert read(plain.as_subclass(OnMps)) == read(plain)
    assert is_finite(plain.as_subclass(OnMps))


def is_finite(*values):
    import torch

    stepped = [torch.nn.Parameter(value) for value in values]
    for weight in stepped:
        weight.grad = torch.zeros_like(weight)
    answers = []
    finite.FiniteTest().ask(torch.optim.SGD(stepped), answers.append)
    [answer] = answers
    return answer


@pytest.mark.parametrize("size", [3, 200_000])
@pytest.mark.parametrize("precision", ["float16", "bfloat16", "float32", "float64"])
def test_weights_are_finite_unless_one_number_is_not(size, precision):
    import torch

    kind = getattr(torch, precision)
    largest = torch.full((size,), torch.finfo(kind).max, dtype=kind)
    others = torch.ones(2, 3), torch.ones(0)
    assert is_finite(torch.ones(size, dtype=kind), *others) is True
    assert is_finite(largest, *others) is True
    for bad in (math.nan, math.inf, -math.inf):
        largest[-1] = bad
        assert is_finite(largest, *others) is False
        assert is_finite(torch.tensor([[1, 1], [1, bad]], dtype=kind)[:, 1]) is False  # with gaps in its memory
    assert is_finite(largest.to("meta")) is None


def test_a_weight_is_still_tested_once_it_lies_elsewhere_and_stays_free_to_be_resized():
    import torch

    weight = torch.nn.Parameter(torch.ones(3))
    weight.grad = torch.zeros(3)
    optimizer, test, answers = torch.optim.SGD([weight]), finite.FiniteTest(), []
    for values in ([1.0, 2.0, 3.0], [1.0, math.nan, 3.0], [1.0, 2.0, 3.0]):
        weight.data = torch.tensor(values)
        test.ask(optimizer, answers.append)
    weight.data[0] = -math.inf
    test.ask(optimizer, answers.append)
    assert answers == [True, False, True, False]
    assert weight.untyped_storage().resizable()


def test_a_digest_leaves_a_tensor_free_to_be_resized():
    import torch

    tensor = torch.ones(4)
    assert digests.of_tensor(tensor)
    assert tensor.untyped_storage().resizable()


def test_a_detached_view_is_the_weight_that_it_shows_and_a_weight_may_be_swapped():
    import torch

    parameter, other = torch.nn.Parameter(torch.ones(3)), torch.nn.Parameter(torch.zeros(3))
    weight = weights.hold(parameter.detach())
    assert weights.hold(parameter) is weight
    assert weight.tensor is parameter
    passing = weights.meet(other)
    torch.utils.swap_tensors(parameter, other)
    assert weights.meet(other) is passing
    del other
    assert passing.tensor is None

"""The tap on two ranks with sharded weights, over gloo."""

import sys

import pytest

import harness
from tests.learner.watching import LIVE, SCRIPTS, Watched, events

pytestmark = [pytest.mark.needs_torch, pytest.mark.nightly]

TORCHRUN = ("-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2")
WAYS = ("fully_shard", "flat", "flat-with-views")


def sharded(run, listeners, *arguments):
    return Watched(run, listeners | {"updates": {}}, "sharded.py", *arguments, "--updates", "6", launcher=TORCHRUN)


@pytest.mark.parametrize("way", WAYS)
def test_each_rank_tests_and_digests_its_own_shard(tmp_path, way):
    watched = sharded(tmp_path, {"digests": {}}, way, "--bug", "nan-in-rank-1")
    assert [update["finite"] for update in watched.of("update", rank=0)] == [True] * 6
    assert [update["finite"] for update in watched.of("update", rank=1)] == [True] * 5 + [False]
    sizes = [met["size"] for met in watched.of("optimizer_met")]
    assert sum(sizes) == 5 * 16 + 17 * 16 + 17 * 2
    changes = [watched.of("weighed", rank)[-2]["changed"] for rank in (0, 1)]
    assert all(changes)
    assert changes[0] != changes[1]


@pytest.mark.parametrize("way", WAYS)
def test_the_live_twin_sees_shards_move_and_targets_follow(tmp_path, way):
    watched = sharded(tmp_path, {"weights": LIVE}, way)
    last = watched.of("weights_watched")[-1]
    assert last["trained"] == (6 if way == "fully_shard" else 3)
    assert (last["unmoved"], last["carried"], last["targets"], last["followed"]) == ([], None, 3, 3)


def test_the_live_twin_names_a_shard_that_no_optimizer_holds_by_its_whole_shape(tmp_path):
    watched = sharded(tmp_path, {"weights": LIVE}, "fully_shard", "--bug", "head-left-out")
    unmoved = watched.of("weights_watched", rank=0)[-1]["unmoved"]
    assert sorted(weight["shape"] for weight in unmoved) == [[2], [2, 16]]


def test_the_frozen_twin_goes_back_through_freed_layers_without_the_other_rank(tmp_path):
    """Pairing takes a pass for each sample that is tried, and only the first rank makes them."""
    ranks = sharded(tmp_path, {"gradients": {}}, "fully_shard").gradients()
    pairs = [
        [array[:, 0].tolist() for call in calls for name, array in call.items() if "pairs" in name] for calls in ranks
    ]
    assert pairs == [[list(range(8))] * 6]


def test_the_frozen_twin_says_that_it_cannot_read_a_flat_parameter(tmp_path):
    watched = sharded(tmp_path, {"gradients": {}}, "flat")
    assert "FullyShardedDataParallel" in watched.of("graph_unreadable")[0]["error"]


def test_a_process_with_no_rank_variable_takes_its_rank_from_its_group(tmp_path):
    watched = Watched(tmp_path, {"updates": {}}, "spawned.py")
    assert sorted(update["rank"] for update in watched.of("update")) == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize("way", WAYS)
def test_a_sharded_job_is_preempted_and_each_rank_starts_again_from_its_saved_digests(write, tmp_path, way):
    write("project/train.py", (SCRIPTS / "sharded.py").read_text(encoding="utf-8"))
    command = [sys.executable, *TORCHRUN, "train.py", way]
    faults = {"plan": [{"kind": "kill", "at": "update", "n": 30}]}
    scenario = write("project/a.scenario.yaml", {"trial": "preempt", "command": command, "faults": faults})
    result = harness.run(scenario, out=tmp_path / "runs")
    assert result.verdict == "pass", result.reason
    for rank in (0, 1):
        saved = next(update for update in events(result.run_dir, "weighed", rank) if update["n"] == 20)
        resumed = events(result.run_dir, "optimizer_met", rank)[1]
        started_from = {tensor["name"]: tensor["digests"][0] for tensor in resumed["tensors"]}
        trained = started_from.keys() & saved["changed"].keys()  # a rank's shard of a weight may be empty
        assert trained
        assert [name for name in trained if started_from[name] != saved["changed"][name]] == []
        assert resumed["state"] == saved["state"]

from random import Random

from hypothesis import given, settings

import harness
from harness.scenario.loading import load_one
from harness.search.plans import PlanSpace


@given(harness.fault_plans(workers=2))
def test_every_drawn_plan_is_valid(plan):
    assert load_one({"workers": 2, "faults": {"plan": plan}}).scenario.faults.plan


@settings(max_examples=5)
@given(plan=harness.fault_plans(workers=2, kinds=["raise", "kill", "nan_obs"]))
def test_every_entry_of_a_drawn_plan_fires(tmp_path_factory, plan):
    scenario = {"algorithm": "none", "workers": 2, "faults": {"plan": plan}, "budget": {"env_steps": 3000}}
    result = harness.run(scenario, out=tmp_path_factory.mktemp("out"))
    assert result.verdict == "pass", result.reason


def test_the_plans_reach_the_hard_moments():
    plans = [PlanSpace(3).draw(Random(seed)) for seed in range(200)]
    entries = [entry for plan in plans for entry in plan]
    assert {entry.get("during") for entry in entries} == {None, "sync", "save"}
    assert {entry.get("worker") for entry in entries} == {None, 0, 1, 2, 3}
    assert {entry["at"] for entry in entries if entry.get("life", 1) > 1} == {"init", "reset", "step", "close"}
    assert plans[7] == PlanSpace(3).draw(Random(7))


def test_explore_finds_groups_and_shrinks_a_bug(cli, write, tmp_path):
    quick = {"worker_timeout_s": 1, "close_timeout_s": 0.3}
    base = write("s.yaml", {"target": "tests.mutants.trainers:CallbackDoubled", "algorithm": "none", "options": quick})
    [found] = cli("explore", base, "--seconds", 0, "--jobs", 1, "--seed", 3, "--out", "out", "--json", status=1).lines
    [group] = found["groups"]
    assert (group["faults"], group["reproduced"]) == (1, [3, 3])
    assert group["reason"].startswith("callbacks_match_restorations")
    assert "<failure" in (tmp_path / "out/junit.xml").read_text()

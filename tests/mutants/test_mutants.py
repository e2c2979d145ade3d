"""Each broken trainer is caught by the check meant for it, in a scenario that the sound trainer passes."""

import pytest

from harness.checks.faults import CHECKS


def plan(*entries, **keys):
    return {"faults": {"plan": [{"worker": 2, **entry} for entry in entries]}, **keys}


KILL = {"kind": "kill", "n": 20}
SCENARIOS = {
    "two crashes": plan(KILL, {**KILL, "life": 2}),
    "late crash": plan({"kind": "raise", "n": 600}, algorithm="ppo", budget={"env_steps": 2500}),
    "hang": plan(
        {"kind": "hang"},
        algorithm="appo",
        options={"worker_timeout_s": 1},
        budget={"env_steps": 1500, "heal_seconds": 6},
    ),
    "all down": plan(KILL | {"worker": 1}, workers=1, budget={"env_steps": 500, "heal_seconds": 3}),
    "no restarts": plan(KILL, options={"restart_failed_workers": False}, expect={"outcome": "fails_fast"}),
    "strict": plan({"kind": "raise"}, algorithm="appo", budget={"fail_seconds": 5}, expect={"outcome": "fails_fast"}),
    "hang at close": plan(
        {"kind": "hang", "at": "close"}, options={"close_timeout_s": 0.3}, budget={"env_steps": 500, "close_seconds": 4}
    ),
    "rebuild": plan({"kind": "raise", "n": 5}, options={"restart_failed_sub_environments": True}),
    "nan": plan({"kind": "nan_reward", "n": 5}),
    "evaluation": {"budget": {"env_steps": 0}, "expect": {"reset_budget": 4}},
    "learning": plan(KILL, algorithm="ppo", budget={"env_steps": 12_000}, expect={"min_return": 50}),
    "lasting": {
        "algorithm": "ppo",
        "budget": {"env_steps": 12_000},
        "expect": {"min_return": 100, "eval_episodes": 5, "checks": ["stays_learnt"]},
    },
    "resume": plan({"kind": "kill", "at": "idle", "worker": 0, "n": 2}, algorithm="ppo"),
    "saves": {"budget": {"env_steps": 0}, "expect": {"checks": ["saves_atomically"]}},
}
MUTANTS = {
    "CallbackDropped": ("two crashes", "callbacks_match_restorations"),
    "CallbackDoubled": ("two crashes", "callbacks_match_restorations"),
    "CallbackWrongId": ("two crashes", "callbacks_match_restorations"),
    "CallbackAndHistorySilent": ("two crashes", "callbacks_match_restorations"),
    "StaleWeights": ("late crash", "fresh_weights"),
    "StalledWorkerKept": ("hang", "workers_alive"),
    "GivesUpWhenAllAreDown": ("all down", "recovers"),
    "CauseHidden": ("no restarts", "fails_fast"),
    "LearnerDeathSwallowed": ("strict", "fails_fast"),
    "DroppedStepsUncounted": ("two crashes", "steps_add_up"),
    "CloseWaitsForEver": ("hang at close", "clean_shutdown"),
    "TransitionAcrossCrash": ("rebuild", "transitions_whole"),
    "TransitionAcrossEpisodes": ("two crashes", "transitions_whole"),
    "NanLetThrough": ("nan", "corruption_reported"),
    "WeightsScaledByZeroSpread": ("late crash", "finite_weights"),
    "ExtraReset": ("evaluation", "reset_budget"),
    "WrappersBypassed": ("all down", "faults_fired"),
    "UpdatesNeverPublished": ("learning", "learns"),
    "ForgetsLate": ("lasting", "stays_learnt"),
    "ChildLeaked": ("two crashes", "no_leaked_process"),
    "LogsCutAtResume": ("resume", "logs_kept"),
    "OptimizerNotRestored": ("resume", "resumes"),
    "CountersNotRestored": ("resume", "resumes"),
    "SavesInPlace": ("saves", "saves_atomically"),
}

pytestmark = pytest.mark.needs_torch


@pytest.mark.parametrize("name", MUTANTS)
def test_the_mutant_is_caught(run, name):
    scenario, check = MUTANTS[name]
    result = run(target=f"tests.mutants.trainers:{name}", **SCENARIOS[scenario])
    # Faults that never fire are missing evidence, so that one check cannot say more than inconclusive.
    assert result.check(check).verdict == ("inconclusive" if check == "faults_fired" else "fail"), result.reason
    assert result.verdict == "fail"


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_sound_trainer_passes(run, scenario):
    result = run(target="tests.mutants.trainers:Strict" if scenario == "strict" else "reference", **SCENARIOS[scenario])
    assert result.verdict == "pass", result.reason
    assert all(result.check(check).verdict == "pass" for used, check in MUTANTS.values() if used == scenario)


def test_every_check_catches_a_mutant():
    assert {check for _, check in MUTANTS.values()} == set(CHECKS)


@pytest.mark.parametrize(
    ("adapter", "steps", "reason"),
    [
        ("Honest", 6000, "the greedy return was"),
        ("UnderReportsItsSteps", 2000, "reached 400 only past the budget"),
        ("DropsBadEpisodes", 2000, "missed the return"),
    ],
)
def test_the_envs_keep_the_score_and_not_the_adapter(run, adapter, steps, reason):
    scenario = {"target": f"tests.mutants.scorers:{adapter}", "workers": 1, "budget": {"env_steps": steps}}
    result = run(scenario | {"expect": {"min_return": 400, "eval_episodes": 4}})
    assert result.check("learns").reason.startswith(reason)

"""Other projects' stacks. Each known defect is a strict expected failure, so a fix upstream is noticed.

`scripts/peer_defects` shows each of them without the harness.
"""

from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.peers

SB3 = [pytest.mark.skipif(not find_spec("stable_baselines3"), reason='needs: pip install "rl-harness[sb3]"')]
RLLIB = [
    pytest.mark.skipif(not (find_spec("ray") and find_spec("tree")), reason='needs: pip install "rl-harness[rllib]"'),
    pytest.mark.ray,
    pytest.mark.nightly,
]
_MARKS = {"gymnasium": [], "sb3": SB3, "rllib": RLLIB}


class KnownDefect(Exception):
    """Only this is expected, so a run that fails for another reason still fails the test."""


def fault(kind, **keys):
    return {"faults": {"plan": [{"kind": kind, "worker": 2, "n": 20, **keys}]}}


def defect(target, title, check, words, scenario):
    marks = [*_MARKS[target], pytest.mark.xfail(strict=True, raises=KnownDefect, reason=title)]
    return pytest.param(
        {"target": target, "workers": 2, **scenario}, check, words, marks=marks, id=f"{target}: {title}"
    )


FAST = {"expect": {"outcome": "fails_fast"}, "budget": {"env_steps": 1000, "fail_seconds": 5, "close_seconds": 4}}
FORKED = FAST | {"options": {"start_method": "fork"}}
SMALL = {"options": {"train_batch_size": 400}, "budget": {"env_steps": 1600, "seconds": 240, "heal_seconds": 40}}
IMPATIENT = SMALL | {
    "options": {"train_batch_size": 400, "worker_timeout_s": 2, "config": {"env_runner_health_probe_timeout_s": 2}}
}
PAUSED = SMALL | {"options": {"train_batch_size": 400, "pause_s": 2}} | fault("kill", at="idle", n=2)
SAVES = {"budget": {"env_steps": 0, "seconds": 300}, "expect": {"checks": ["saves_atomically"]}}
RESUME = {"budget": {"env_steps": 2000}} | fault("kill", at="idle", worker=0, n=2)
ORPHAN = {"budget": {"env_steps": 1000}} | fault("orphan")
APPO = SMALL | {"algorithm": "appo"}
ALL_DIE = APPO | fault("kill", worker=None)
LEARNER_DIES = APPO | {"expect": {"outcome": "fails_fast"}} | fault("raise", at="learner", worker=None, n=2)
NEW_METRICS = {"budget": {"env_steps": 0, "seconds": 300}, "expect": {"checks": ["logs_kept"]}}
EVALUATE = {"budget": {"env_steps": 0}, "expect": {"reset_budget": 5}}


@pytest.mark.parametrize(
    ("scenario", "check", "words"),
    [
        defect("gymnasium", "bare error, then close hangs", "fails_fast", "(kill); timed out", FAST | fault("kill")),
        defect("gymnasium", "unpicklable error hangs", "fails_fast", "timed out", FAST | fault("unpicklable")),
        defect("gymnasium", "NaN passes", "corruption_reported", "in silence", FAST | fault("nan_reward")),
        defect("gymnasium", "infinite reward passes", "corruption_reported", "in silence", FAST | fault("inf_reward")),
        defect("gymnasium", "infinite obs passes", "corruption_reported", "in silence", FAST | fault("inf_obs")),
        defect("gymnasium", "one number is broadcast", "corruption_reported", "in silence", FAST | fault("scalar_obs")),
        defect("gymnasium", "a stuck worker lives on", "no_leaked_process", "leaked", ORPHAN),
        defect("sb3", "a stuck worker lives on", "no_leaked_process", "leaked", ORPHAN),
        defect("sb3", "bare error, then close hangs", "fails_fast", "(kill); timed out", FAST | fault("kill")),
        defect("sb3", "under fork, step hangs", "fails_fast", "no error came", FORKED | fault("kill")),
        defect("sb3", "one reset too many", "reset_budget", "6 resets for 5 episodes", EVALUATE),
        defect("sb3", "a resume empties the logs", "logs_kept", "progress.csv", RESUME),
        defect("sb3", "saves in place", "saves_atomically", "unsafe", SAVES),
        defect("rllib", "unseen restart, no callback", "callbacks_match_restorations", "0 callbacks", PAUSED),
        defect("rllib", "unseen restart, untrained weights", "fresh_weights", "life 2 sampled with", PAUSED),
        defect(
            "rllib", "failed start is for good", "workers_alive", "worker 2", SMALL | fault("raise", at="init", n=1)
        ),
        defect("rllib", "frozen runner is kept", "workers_alive", "worker 2", IMPATIENT | fault("freeze")),
        defect("rllib", "no logs", "logs_kept", "no write was seen", SMALL | {"expect": {"checks": ["logs_kept"]}}),
        defect(
            "rllib", "NaN is learnt from", "corruption_reported", "reached the learner", SMALL | fault("nan_reward")
        ),
        defect("rllib", "APPO ends when all runners are down", "recovers", "doesn't have an env", ALL_DIE),
        defect("rllib", "APPO hangs when its learner dies", "fails_fast", "no error came", LEARNER_DIES),
        defect("rllib", "Tune's CSV shifts", "logs_kept", "progress.csv row 3", NEW_METRICS),
        defect("rllib", "Tune's held state", "saves_atomically", "retry", SAVES | {"options": {"saver": "tune"}}),
        defect("rllib", "saves in place", "saves_atomically", "unsafe", SAVES),
    ],
)
def test_known_defect(run_scenario, scenario, check, words):
    result = run_scenario(scenario, verdict=None)
    if result.check(check).verdict != "pass" and words in result.check(check).reason:
        raise KnownDefect(result.check(check).reason)
    assert result.check(check).verdict == "pass", result.reason


@pytest.mark.parametrize("target", ["gymnasium", pytest.param("sb3", marks=SB3)])
def test_a_short_stall_is_outlasted(run_scenario, target):
    result = run_scenario({"target": target, "budget": {"env_steps": 1000}} | fault("stall", seconds=0.2))
    assert result.faults_fired == {"stall": 1}


@pytest.mark.parametrize("target", [pytest.param("rllib", marks=[*RLLIB, pytest.mark.timeout(900)])])
def test_ppo_learns_through_crashes(run_scenario, target):
    assert run_scenario("cartpole-crashing-ppo", target=target).eval_return >= 400

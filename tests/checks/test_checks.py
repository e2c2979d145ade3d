"""Each check passes a small sound history, and fails it after one change."""

import msgspec
import pytest

from harness.checks import check_all
from harness.checks.faults import CHECKS
from harness.history import events as ev
from harness.history.model import History
from harness.history.saver import BrokenSaves, SaverSeen
from harness.history.verdict import overall
from harness.scenario.loading import load_one

FIRST, SECOND = {"worker": 1, "life": 1}, {"worker": 1, "life": 2}
WITNESSES = ("callbacks", "restorations", "weights", "steps", "exact_resets", "resume")
STATE = {"env_steps": 9, "weights": "b"}


def saver_seen(damage):
    return SaverSeen(asked=("kill",), broken={"kill": BrokenSaves(fired={"python": 3}, missed=[], damage=damage)})


def recovering():
    scenario = {"faults": {"plan": [{"kind": "nan_obs"}]}, "expect": {"min_return": 400, "eval_episodes": 1}}
    return scenario, {
        "started": ev.Started(witnesses=WITNESSES),
        "old weights": ev.Published(version=0, weights="a"),
        "born": ev.Born(**FIRST, pid=11),
        "reset": ev.Reset(**FIRST, position=0),
        "new weights": ev.Published(version=1, weights="b"),
        "fault": ev.Fault(**FIRST, kind="nan_obs", n=5, entry=0, position=4),
        "report": ev.WorkerFailed(worker=1, error="the observation is not finite"),
        "env closed": ev.EnvClosed(**FIRST, produced=5),
        "delivered": ev.Delivered(worker=1, pid=11, steps=4, weights="a", segments=[(0, 0, 0, 4)]),
        "dropped": ev.Dropped(worker=1, pid=11, steps=1),
        "restored": ev.Restored(worker=1, pid=12, version=1),
        "callback": ev.Callback(worker=1, pid=12),
        "reborn": ev.Born(**SECOND, pid=12),
        "stepped": ev.Stepped(**SECOND),
        "next episode": ev.Reset(**SECOND, position=5),
        "delivered again": ev.Delivered(worker=1, pid=12, steps=5, weights="b", segments=[(0, 0, 0, 5)]),
        "iteration": ev.Iteration(n=1, env_steps=9, weights_finite=True, restarts=1),
        "eval reset": ev.EvalReset(),
        "evaluated": ev.Evaluated(episodes=1, finished=1, eval_return=400.0, env_steps=9),
        "healing": ev.Healing(),
        "healed": ev.Stepped(**SECOND, healed=True),
        "saver": ev.SaverTried(seen=saver_seen(damage=None)),
        "closing": ev.Closing(),
        "closed": ev.Closed(),
        "exited": ev.Exited(pid=10, code=0),
        "logs": ev.LogsRead(rows={"progress.csv": 1}),
        "leak": None,
        "ended": ev.Ended(),
    }


def failing():
    scenario = {"workers": 2, "faults": {"plan": [{"kind": "kill"}]}, "expect": {"outcome": "fails_fast"}}
    return scenario | {"twin": False}, {
        "started": ev.Started(),
        "born": ev.Born(**FIRST, pid=11),
        "fault": ev.Fault(**FIRST, kind="kill", entry=0),
        "failed": ev.Failed(error="RuntimeError: worker 1 died"),
        "closing": ev.Closing(),
        "closed": ev.Closed(),
        "ended": ev.Ended(),
    }


def resuming():
    return {"faults": {"plan": [{"kind": "kill", "at": "idle", "worker": 0}]}, "budget": {"env_steps": 0}}, {
        "started": ev.Started(witnesses=WITNESSES),
        "saved": ev.Saved(state=STATE),
        "fault": ev.Fault(worker=0, life=1, kind="kill", at="idle", entry=0),
        "started again": ev.Started(witnesses=WITNESSES),
        "resumed": ev.Resumed(state=STATE),
        "iteration": ev.Iteration(n=2, env_steps=18),
        "closing": ev.Closing(),
        "ended": ev.Ended(),
    }


def lasting():
    score = {"episodes": 1, "finished": 1, "eval_return": 400.0}
    return {"budget": {"env_steps": 20}, "expect": {"min_return": 400, "checks": ["stays_learnt"]}, "workers": 1}, {
        "started": ev.Started(),
        "born": ev.Born(**FIRST, pid=11),
        "reached": ev.Evaluated(**score, env_steps=9),
        "later": ev.Evaluated(**score, env_steps=18, purpose="later"),
        "healing": ev.Healing(),
        "healed": ev.Stepped(**FIRST, healed=True),
        "closing": ev.Closing(),
        "ended": ev.Ended(),
    }


def judge(story, changes=None):
    """A change is a new event, some new fields, or None to take the event out."""
    scenario, events = story()
    for name, change in (changes or {}).items():
        events[name] = msgspec.structs.replace(events[name], **change) if isinstance(change, dict) else change
    timed = [msgspec.structs.replace(event, t=0.1 * i) for i, event in enumerate(events.values()) if event]
    return {f.name: f for f in check_all(History(load_one({"workers": 1, **scenario}).scenario, timed))}


CASES = [
    ("faults_fired", recovering, {"fault": None}, "inconclusive: the fault never fired"),
    ("recovers", recovering, {"stepped": None, "healed": None}, "fail: worker 1 never stepped again"),
    ("recovers", recovering, {"healing": ev.TimedOut(phase="run", seconds=1)}, "fail: timed out"),
    ("learns", recovering, {"evaluated": {"eval_return": 399.9}}, "fail: missed the return of 400"),
    ("learns", recovering, {"evaluated": {"env_steps": 250_001}}, "fail: reached 400 only past the budget"),
    ("learns", recovering, {"evaluated": {"finished": 0}}, "inconclusive: the evaluation envs saw 0 of 1"),
    ("learns", recovering, {"evaluated": ev.TimedOut(phase="run", seconds=1)}, "inconclusive: the run timed out"),
    ("stays_learnt", lasting, {"later": {"eval_return": 100.0}}, "fail: the return was 400.0 after 9 steps, and fell"),
    ("stays_learnt", lasting, {"later": None}, "inconclusive: the return reached 400 only at the end"),
    ("callbacks_match_restorations", recovering, {"callback": None}, "fail: worker 1 was restored 1 time, the"),
    ("callbacks_match_restorations", recovering, {"callback": None, "restored": None}, "fail: worker 1, life 2"),
    ("callbacks_match_restorations", recovering, {"iteration": {"restarts": 0}}, "fail: the target counted 0"),
    (
        "callbacks_match_restorations",
        recovering,
        dict.fromkeys(["callback", "restored", "reborn", "stepped", "healed", "iteration"]),
        "inconclusive: no worker was restored",
    ),
    (
        "fresh_weights",
        recovering,
        {"delivered again": {"weights": "a"}},
        "fail: worker 1, life 2 sampled with weights of",
    ),
    (
        "fresh_weights",
        recovering,
        {"delivered again": {"weights": "?"}},
        "fail: worker 1, life 2 sampled with weights that",
    ),
    ("workers_alive", recovering, {"healed": None}, "fail: worker 1 did not sample"),
    ("steps_add_up", recovering, {"dropped": None}, "fail: worker 1, life 1 produced 5 steps, but 4"),
    ("transitions_whole", recovering, {"next episode": {"position": 3}}, "fail: steps 1 to 5 of worker 1, life 2"),
    (
        "transitions_whole",
        recovering,
        {"delivered": {"segments": [(0, 0, 0, 2), (0, 0, 1, 3)]}},
        "fail: steps 2 to 4 of worker 1, life 1, sub-env 0 were delivered twice",
    ),
    (
        "transitions_whole",
        recovering,
        {"reset": {"position": 2}, "fault": {"kind": "raise", "position": 2}},
        "fail: steps 1 to 4 of worker 1, life 1, sub-env 0 span a crash: raise at step 5",
    ),
    ("corruption_reported", recovering, {"report": None}, "fail: corrupt data passed in silence"),
    ("corruption_reported", recovering, {"delivered": {"segments": [(0, 0, 0, 5)]}}, "fail: corrupt data reached"),
    ("corruption_reported", recovering, {"delivered": {"finite": False}}, "fail: corrupt data reached"),
    ("finite_weights", recovering, {"iteration": {"weights_finite": False}}, "fail: the weights were not finite"),
    ("reset_budget", recovering, {"saver": ev.EvalReset()}, "fail: 2 resets for 1 episode"),
    ("logs_kept", recovering, {"logs": {"rows": {"progress.csv": 0}}}, "fail: progress.csv has 0 rows"),
    ("logs_kept", recovering, {"logs": {"rows": {}}}, "inconclusive: no write was seen"),
    ("saves_atomically", recovering, {"saver": {"seen": saver_seen(damage="torn")}}, "fail: unsafe: torn"),
    ("clean_shutdown", recovering, {"closed": {"error": "OSError: no"}}, "fail: closing raised OSError"),
    ("no_leaked_process", recovering, {"leak": ev.Leaked(pid=13, command="sim")}, "fail: leaked"),
    ("fails_fast", failing, {"failed": {"error": "EOFError"}}, "fail: unclear error: EOFError does not name the cause"),
    ("fails_fast", failing, {"failed": {"error": "OSError: worker 2 died"}}, "fail: unclear error"),
    (
        "fails_fast",
        failing,
        {"failed": {"error": '  File "a.py", line 1\n    # worker 1 died\nEOFError'}},
        "fail: unclear",
    ),
    ("fails_fast", failing, {"failed": None}, "fail: silent"),
    ("fails_fast", failing, {"failed": ev.TimedOut(phase="fail", seconds=1)}, "fail: timed out"),
    ("resumes", resuming, {"resumed": {"state": {**STATE, "weights": "a"}}}, "fail: not restored as saved: weights"),
    ("resumes", resuming, {"iteration": {"env_steps": 9}}, "fail: the counters started over"),
    ("resumes", resuming, {"saved": None}, "inconclusive: the driver was not killed after a save"),
]


@pytest.mark.parametrize(("check", "story", "changes", "expected"), CASES)
def test_one_change_turns_a_pass(check, story, changes, expected):
    sound, finding = judge(story), judge(story, changes)[check]
    assert overall(sound.values()) == sound[check].verdict == "pass"
    assert f"{finding.verdict}: {finding.reason}".startswith(expected)


def test_every_check_has_a_case():
    assert {case[0] for case in CASES} == set(CHECKS)


def test_a_history_with_no_end_is_inconclusive():
    assert {finding.verdict for finding in judge(recovering, {"ended": None}).values()} == {"inconclusive"}


def test_a_demanded_check_that_does_not_apply_is_inconclusive():
    def demanding():
        scenario, events = failing()
        return scenario | {"expect": {"outcome": "fails_fast", "checks": ["fresh_weights"]}}, events

    assert judge(failing)["fresh_weights"].verdict == "not_applicable"
    assert judge(demanding)["fresh_weights"].verdict == "inconclusive"


@pytest.mark.parametrize(
    ("stored", "error", "verdict"),
    [
        ({"headline": "made up, on worker 1"}, "made up, on worker 1, sub-e", "pass"),
        ({"headline": "made up, on worker 1"}, "made up, on worker 2", "fail"),
        # Earlier releases stored no headline.
        ({}, "simulated crash on worker 1, sub-e", "pass"),
        ({}, "simulated crash on worker 2, sub-e", "fail"),
        ({"at": "learner", "worker": 0}, "simulated crash in the learner", "pass"),
    ],
)
def test_an_injected_error_is_known_by_its_headline(stored, error, verdict):
    changes = {"fault": {"kind": "raise", **stored}, "failed": {"error": f"RuntimeError: {error}"}}
    assert judge(failing, changes)["fails_fast"].verdict == verdict

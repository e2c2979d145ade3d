"""A script's env counts as closed only if its `close` returned."""

import msgspec
import pytest

from harness.checks.faults import CHECKS
from harness.history import events as ev
from harness.history.model import History
from harness.history.probe_events import CloseBegan, CloseEnded, ProcessEnded, ScriptBegan
from harness.scenario.loading import load_one

TOP, CHILD = 10, 11
WORKER = {"worker": 1, "life": 1}
NEVER = "fail: worker 1's env never closed"
NOT_COUNTED = "pass: 0 of 1 env closed"


def at_close(kind, **keys):
    return ev.Fault(**WORKER, kind=kind, at="close", **keys)


def ended(how):
    return CloseEnded(worker=1, pid=CHILD, how=how)


def judge(pid=CHILD, before=(), during=(), status=0):
    events = [
        ev.Started(script=True, witnesses=("probes",)),
        ScriptBegan(pid=TOP),
        ev.Born(**WORKER, pid=pid),
        *before,
        CloseBegan(worker=1, pid=pid),
        *during,
        ev.Exited(pid=TOP, code=status),
    ]
    timed = [msgspec.structs.replace(event, t=0.1 * index) for index, event in enumerate(events)]
    finding = CHECKS["clean_shutdown"](History(load_one({"command": ["python"]}).scenario, timed))
    return f"{finding.verdict}: {finding.reason}"


@pytest.mark.parametrize(
    ("story", "expected"),
    [
        ({"during": [ended("returned")]}, "pass: 1 env closed"),
        ({"during": [ended("raised")]}, NOT_COUNTED),
        ({"during": [ended("interrupted")]}, NEVER),
        ({}, NEVER),
        ({"during": [at_close("stall", seconds=1)]}, NEVER),
        ({"during": [at_close("stall", seconds=60)]}, NOT_COUNTED),
        ({"during": [at_close("kill")]}, NOT_COUNTED),
        ({"status": 1}, NOT_COUNTED),
        ({"before": [ev.Fault(**WORKER, kind="raise")]}, NOT_COUNTED),
        ({"before": [ev.Fault(**WORKER, kind="raise"), ev.Stepped(**WORKER)]}, NEVER),
        ({"pid": TOP}, NOT_COUNTED),  # the simulator ended the process, with status 0
        ({"pid": TOP, "status": -11}, NEVER),
        ({"pid": TOP, "during": [at_close("kill")]}, NEVER),  # a launcher hid the status
        ({"pid": TOP, "during": [ProcessEnded(pid=TOP, top=True, errors=[])]}, NEVER),
    ],
)
def test_a_close_that_did_not_return(story, expected):
    assert judge(**story).startswith(expected)

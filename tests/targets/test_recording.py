import os
from pathlib import Path

import numpy as np
import pytest

import harness
from faulty_envs import journal
from harness import events
from harness.history.journals import JournalTail


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    (tmp_path / journal.JOURNALS).mkdir()
    own = journal.Journal(tmp_path)
    monkeypatch.setattr(journal, "current", lambda: own)
    yield JournalTail(tmp_path).read
    own.close()


def test_numpys_values_and_undecodable_text_are_recorded_as_plain_data(recorded):
    segments = np.array([[0, 0, 3, 4]])
    events.record(events.Delivered(worker=np.int64(1), pid=np.uint32(2), steps=np.float64(4), segments=segments))
    events.record(events.Saved(state={"a": np.float32(0.5), "b": np.bool_(True), "c": {np.int64(1): Path("x")}}))
    events.record(events.WorkerFailed(worker=1, error="no such file: caf\udce9"))
    delivered, saved, failed = recorded()
    assert (delivered.worker, delivered.pid, delivered.steps, delivered.segments) == (1, 2, 4, [(0, 0, 3, 4)])
    assert saved.state == {"a": 0.5, "b": True, "c": {"1": "x"}}
    assert failed.error == "no such file: caf?"


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (events.Callback(worker=[1]), "bad Callback event: Expected `int`, got `array` - at `worker`"),
        (events.Published(version=1, weights=b"".join), "bad Published event: .* is not plain data"),
        ({"event": "callback", "wrker": 1}, "no field 'wrker'; did you mean 'worker'"),
        ({"event": "delivered", "worker": 1, "pid": 1, "step": 3}, "no field 'step'; did you mean 'steps'"),
    ],
    ids=range(4),
)
def test_a_bad_event_is_named_and_never_damages_the_journal(recorded, event, message):
    with pytest.raises(TypeError, match=message):
        events.record(event)
    assert [type(each).__name__ for each in recorded()] == ["Refused", "Enough"]


class BadValue(harness.Target):
    def train(self):
        events.record(events.Restored(worker=None, pid=os.getpid()))


class BadWitness(harness.Target):
    witnesses = ("callback",)


@pytest.mark.parametrize(
    ("adapter", "message"),
    [
        ("BadValue", "target: it recorded a bad Restored event: Expected `int`, got `null` - at `worker`"),
        ("BadWitness", r"target: BadWitness.witnesses\[0\]: 'callback' is not known; did you mean 'callbacks'"),
    ],
)
def test_an_adapters_mistake_is_bad_input_and_no_verdict_on_the_stack(run, adapter, message):
    with pytest.raises(harness.ScenarioError, match=message):
        run(target=f"{__name__}:{adapter}")

import os
import sys
from contextlib import nullcontext
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np
import pytest

import harness
from faulty_envs import journal
from faulty_envs.errors import ConfigError
from harness import events
from harness.history.journals import JournalTail
from harness.targets.misspellings import refuse_bad_calls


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


class NoProgress(harness.Target):
    def train(self):
        return {"env_steps": 1}


class BadWitness(harness.Target):
    witnesses = ("callback",)


@pytest.mark.parametrize(
    ("adapter", "message"),
    [
        ("BadValue", "target: it recorded a bad Restored event: Expected `int`, got `null` - at `worker`"),
        ("NoProgress", r"target: NoProgress.train\(\) must return a harness.Progress"),
        ("BadWitness", r"target: BadWitness.witnesses\[0\]: 'callback' is not known; did you mean 'callbacks'"),
    ],
)
def test_an_adapters_mistake_is_bad_input_and_no_verdict_on_the_stack(run, adapter, message):
    with pytest.raises(harness.ScenarioError, match=message):
        run(target=f"{__name__}:{adapter}")


ADAPTER = """
import harness
from harness import Progress, events
from harness.events import Restored as Back
class Stack(harness.Target):
    def train(self, **fields):
        {}
class Other(harness.Target):
    def train(self):
        return Progress(no_concern_of_the_first=1)
"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("events.Callback(wrker=1)", "7: events.Callback: it has no field 'wrker'; did you mean 'worker'"),
        ("harness.events.Callback(1)", "too many positional"),
        ("Back(worker=1)", "missing a required.* 'pid'"),
        ("Progress(env_step=1, **fields)", "did you mean 'env_steps'"),
        ("harness.Progress(1, restarts=2), Back(worker=1, **fields), self.Callback(wrker=1)", None),
    ],
)
def test_a_bad_call_of_our_classes_is_found_before_the_run(write, monkeypatch, line, message):
    spec = spec_from_file_location("stack", write("stack.py", ADAPTER.format(line)))
    monkeypatch.setitem(sys.modules, "stack", module := module_from_spec(spec))
    spec.loader.exec_module(module)
    with pytest.raises(ConfigError, match=message) if message else nullcontext():
        refuse_bad_calls(module.Stack)


def test_a_misspelt_keyword_is_bad_input(cli, write):
    write("stack.py", ADAPTER.format("events.Callback(wrker=1)"))
    assert "did you mean 'worker'" in cli("run", write("s.yaml", {"target": "stack:Stack"}), status=2).stderr

"""A hole in a baseline file never reads as a figure."""

import json
import re

import msgspec
import pytest
from msgspec.structs import replace

from harness.scenario.model import ScenarioError
from harness.sweep.records import Record, read_records, write_records
from tests.sweep.simulated import learning_sweep

MISSING = object()
SWEEP = [replace(run, steps=900, recovery_seconds=0.5, fingerprint=f"f{run.seed}") for run in learning_sweep(0)]
SWEEP.append(replace(SWEEP[0], twin=True, steps=None))
NO_NUMBERS = [None, MISSING, float("nan"), float("inf"), "NaN", "", "fast", True, [], {}]


@pytest.fixture
def read_with(write):
    def read_with(index, **changes):
        runs = msgspec.to_builtins(SWEEP)
        runs[index] = {key: value for key, value in (runs[index] | changes).items() if value is not MISSING}
        return read_records(write("b.json", {"format": 1, "runs": runs}))

    return read_with


def test_what_a_sweep_writes_is_read_back(tmp_path):
    lost = Record(scenario="a", seed=7, outcome="lost", seconds=0.0)
    no_episode = Record(scenario="a", seed=8, outcome="failed", seconds=1.0, curve=())
    write_records(tmp_path / "b.json", [*SWEEP, lost, no_episode])
    assert read_records(tmp_path / "b.json") == [*SWEEP, lost, no_episode]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("seconds", [*NO_NUMBERS, 0, -1]),
        ("steps", [*NO_NUMBERS, -1, 1.5]),
        ("final_return", NO_NUMBERS),
        ("seed", NO_NUMBERS),
        ("recovery_seconds", [*NO_NUMBERS[2:], -1]),
        ("outcome", [None, MISSING, "", 1, "won", []]),
        ("scenario", [None, MISSING, True, []]),
        ("curve", [None, MISSING, 5, "12", ["12"], {}, [None], [[1, None]], [[None, 1]], [[1, float("nan")]]]),
        ("curve", [[[1]], [[1, 2, 3]], [[-1, 2]], [[2, 1], [1, 1]], [{"1": 0, "2": 0}]]),
    ],
)
def test_a_hole_is_refused_by_its_run_and_field(read_with, field, values):
    for value in values:
        with pytest.raises(ScenarioError, match=re.escape(f"b.json: not a usable baseline: runs[2].{field}")):
            read_with(2, **{field: value})


@pytest.mark.parametrize("value", [None, MISSING, False])
def test_a_twin_that_lost_its_mark_does_not_count_as_a_run(read_with, value):
    with pytest.raises(ScenarioError, match=r"runs\[5\]: has the same scenario, seed and twin as runs\[0\]"):
        read_with(5, twin=value)


def test_other_spellings_of_the_same_figures_are_read(read_with):
    assert read_with(2, steps="9e2", recovery_seconds="0.5", outcome="Passed", reason=None, twin=MISSING) == SWEEP


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"format": 2, "new": 1}, "reads version 1"),
        ({"format": None, "runs": []}, "format: is required"),
        ({"format": 1, "runs": None}, "runs: is required"),
        ({"format": 1, "runs": [None]}, r"runs\[0\]"),
        ([], "expected keys and values"),
    ],
)
def test_a_file_of_another_shape_is_refused(write, content, message):
    with pytest.raises(ScenarioError, match=message):
        read_records(write("b.json", json.dumps(content)))

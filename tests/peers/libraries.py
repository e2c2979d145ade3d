"""One script for each library, which seeds itself, trains, saves and resumes as the library's users would."""

import shutil
from pathlib import Path

import pytest

import harness
from benchmarks.real_bugs import releases
from benchmarks.real_bugs.catalogue import FOR_D3RLPY
from tests.preempt.cases import failures

TESTS = Path(__file__).parents[1]
BORROWED = ("batches/points.py", "language/with_trl.py")
#: The releases that the nightly job's environment lacks, or holds an earlier one of. Each library comes first.
PINS = {
    "agilerl": "agilerl==2.58.0 agilerl-arena==1.29.0 fastrand==3.1.0 lazy-loader==0.6",
    "d3rlpy": f"d3rlpy==2.8.1 scikit-learn==1.9.1 joblib==1.6.0 threadpoolctl==3.8.0 narwhals==2.31.0 {FOR_D3RLPY}",
    "gymnasium": "gymnasium==1.4.0",
    "trl": "trl==1.21.0",
}


def row(library, *values):
    return pytest.param(library, *values, marks=[pytest.mark.downloads] if library in PINS else [])


def run(tmp_path, library, line, **keys):
    """`line` is a script and its arguments."""
    if library in PINS:
        pins = PINS[library].split()
        for pin in pins:
            releases.install(pin)
        python = releases.python_with(pins)
    else:
        pytest.importorskip(library)
        python = ["python"]
    home = shutil.copytree(TESTS / "peers/scripts", tmp_path / "home")
    for script in BORROWED:
        shutil.copy(TESTS / script, home)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        return harness.run({"command": [*python, *line.split()], **keys}, out=tmp_path / "out")


def assert_fails_just(result, failing):
    assert (set(failures(result)), result.verdict) == (failing, "fail" if failing else "pass"), result.reason

"""Sound and broken scripts whose right verdict is known. Each file's docstring gives its faults and what must come."""

import ast
import os
import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import harness

FOLDER = Path(__file__).parent / "cases"


def cases():
    for script in sorted(FOLDER.glob("*.py")):
        source = script.read_text(encoding="utf-8")
        if keys := YAML(typ="safe").load(ast.get_docstring(ast.parse(source)).partition("\n\n")[2]):
            marks = [pytest.mark.skipif(keys.get("only_on", os.name) != os.name, reason="needs POSIX")]
            marks += [pytest.mark.needs_torch] if "import torch" in source else []
            marks += [pytest.mark.nightly] if keys.get("nightly") else []
            yield pytest.param(script, keys, id=script.stem, marks=marks)


def judge(script, keys, out):
    scenario = {
        "command": ["python", str(script)],
        "faults": {"plan": keys["plan"]},
        "expect": {"outcome": keys.get("outcome", "recovers"), **keys.get("expect", {})},
        "budget": {"seconds": 60, "fail_seconds": 8, "close_seconds": 3},
    }
    result = harness.run(scenario | keys.get("scenario", {}), out=out)
    if keys["must"] == "pass":
        assert result.verdict == "pass", result.reason
    else:
        verdict = keys.get("verdict", "fail")
        reasons = [f"{check.name}: {check.reason}" for check in result.checks if check.verdict == verdict]
        assert any(re.match(keys["must"], reason) for reason in reasons), result.reason
        assert result.verdict == verdict, result.reason


@pytest.mark.parametrize(("script", "keys"), list(cases()))
def test_the_verdict_is_right(script, keys, tmp_path):
    judge(script, keys, tmp_path / "out")


@pytest.mark.nightly
@pytest.mark.repeats
@pytest.mark.parametrize(("script", "keys"), list(cases()))
def test_the_verdict_is_right_ten_times_of_ten(script, keys, tmp_path):
    for _ in range(10):
        judge(script, keys, tmp_path / "out")

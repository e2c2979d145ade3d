"""Put a case's driver to the harness: each release alone, and then the two together."""

import json
import shutil
import tempfile
from pathlib import Path

import harness
from benchmarks.real_bugs.case import Case
from benchmarks.real_bugs.proving import DRIVERS
from benchmarks.real_bugs.releases import is_from, python_with
from benchmarks.real_bugs.results import Alone, Together

UPDATES = 24  # to compare: a few rollouts of each driver, and a few moves of its target network
SCENARIOS = {
    "audit": {"trial": "audit"},
    "preempt": {"trial": "preempt"},
    "repeat": {"trial": "compare", "budget": {"updates": UPDATES}},
    "options": {"trial": "compare", "each_option": True},
}


def alone(case: Case, release: str, out: Path) -> Alone:
    scenario = SCENARIOS[case.trial] | {"command": _command(case, release, case.driver)}
    result = _run(scenario, [release], out)
    failed = [check.name for check in result.checks if check.verdict is harness.Verdict.FAIL]
    return Alone(result.verdict.value, result.check(case.check).verdict.value, failed)


def together(case: Case, driver: str, out: Path) -> Together:
    """`driver` is the case's own, or its control."""
    if case.trial == "preempt":
        driver += " --restart"  # a comparison has no interruption, so the driver must load a checkpoint by itself
    commands = {"command": _command(case, case.fixed, driver), "other_command": _command(case, case.bad, driver)}
    result = _run({"trial": "compare", "budget": {"updates": UPDATES}, **commands}, [case.bad, case.fixed], out)
    if result.difference and result.difference.what == "error":
        return "error"
    return result.closeness or "inconclusive"


def _command(case: Case, release: str, driver: str) -> list[str]:
    return [*python_with(case.pins(release)), *driver.split()]


def _run(scenario: dict, releases: list[str], out: Path) -> harness.RunResult:
    with tempfile.TemporaryDirectory() as temporary:
        project = Path(shutil.copytree(DRIVERS, Path(temporary, "project")))
        (project / "case.scenario.yaml").write_text(json.dumps(scenario), encoding="utf-8")
        result = harness.run(project / "case.scenario.yaml", out=out)
    # Each driver prints where its library is. A verdict on the installed release would say nothing of the case.
    outputs = [file.read_text(encoding="utf-8", errors="replace") for file in result.run_dir.rglob("output.txt")]
    for pin in (release.split()[0] for release in releases):
        if not is_from(pin, outputs):
            raise RuntimeError(f"no run in {result.run_dir} imported {pin}")
    return result

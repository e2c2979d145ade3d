"""Scenarios as pytest tests: the part of the plugin that loads only when there is one."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness.report.text import one_line, printable
from harness.scenario.loading import Source, load, load_one
from harness.scenario.model import Job, ScenarioError
from pytest_rl_harness.names import MARKERS, RESULT_PROPERTY

if TYPE_CHECKING:
    from harness.trials.result import RunResult


def items_of(file: pytest.File) -> list[pytest.Item]:
    items: list[pytest.Item] = []
    try:
        jobs = load(file.path, **_overrides(file.config))
    except ScenarioError as error:
        raise ScenarioError(printable(str(error))) from None
    for job in jobs:
        item = ScenarioItem.from_parent(file, name=one_line(job.scenario.name), job=job)
        for tag in job.scenario.tags:
            if tag not in MARKERS:
                file.config.addinivalue_line("markers", f"{tag}: a scenario's tag")
            item.add_marker(tag)
        items.append(item)
    return items


class ScenarioItem(pytest.Item):
    def __init__(self, *, job: Job, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.job = job

    def runtest(self) -> None:
        try:
            _run(self, self.job, "pass")
            return
        except ScenarioError as error:
            message = str(error)
        pytest.fail(printable(message), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def scenario_runner(item: pytest.Item) -> Callable[..., "RunResult"]:
    def run_scenario(scenario: Source, verdict: str | None = "pass", **keys: Any) -> "RunResult":
        has_own_name = "name" in scenario if isinstance(scenario, Mapping) else not keys
        if not has_own_name:
            keys.setdefault("name", item.name)
        return _run(item, load_one(scenario, **keys | _overrides(item.config)), verdict)

    return run_scenario


def _overrides(config: pytest.Config) -> dict[str, Any]:
    given = {"seed": config.getoption("rl_seed"), "target": config.getoption("rl_target")}
    return {key: value for key, value in given.items() if value is not None}


def _run(item: pytest.Item, job: Job, expected: str | None) -> "RunResult":
    from harness.report import summary, text
    from harness.trials.runs import run_job

    out = item.config.getoption("rl_out")
    result = run_job(job, item.config.invocation_params.dir / out if out else None)
    item.user_properties += [("verdict", result.verdict.value), (RESULT_PROPERTY, json.dumps(summary.row(result)))]
    if expected is not None and result.verdict != expected:
        from harness.report.run_page import write_run_page

        write_run_page(result.run_dir)
        surprise = "" if expected == "pass" else f"expected the verdict {expected}, but got\n"
        pytest.fail(surprise + text.describe(result), pytrace=False)
    return result


def summarize(terminal: Any, stored_rows: list[str]) -> None:
    from harness.report import summary

    rows = [json.loads(row) for row in stored_rows]
    terminal.section("rl-harness verdicts")
    for line in summary.table(rows):
        terminal.line(line)
    summary.add_to_github(rows)

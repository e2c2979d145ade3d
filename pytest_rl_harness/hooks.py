"""The plugin's hooks and fixtures. The rest is `harness.plugin.items`, which loads when a scenario turns up."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, Any

import pytest

from pytest_rl_harness.deadline import LATEST_END
from pytest_rl_harness.files import SUFFIXES, is_ours, is_run_dir
from pytest_rl_harness.names import MARKERS, RESULT_PROPERTY

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from contextlib import AbstractContextManager
    from pathlib import Path

    from harness.trials.result import RunResult

_LEFT_OUT = pytest.StashKey[list[str]]()


class ScenarioFile(pytest.File):
    def collect(self) -> Iterable[pytest.Item]:
        owner = is_ours(self.path)
        if owner == "no":
            return self._leave_out("its keys are not those of a scenario")
        try:
            from harness.plugin.items import items_of
            from harness.scenario.model import ScenarioError
        except ModuleNotFoundError as error:
            if error.name != "harness.plugin":
                raise
            problem = f"this project's own module `harness` hides ours, so use: rl-harness run {self.path.name}"
        else:
            try:
                return items_of(self)
            except ScenarioError as error:
                problem = str(error)
        if owner == "yes":
            raise self.CollectError(problem)
        return self._leave_out(problem)

    def _leave_out(self, why: str) -> list[pytest.Item]:
        self.config.stash.setdefault(_LEFT_OUT, []).append(f"{self.nodeid!r} ({why!r})")
        return []


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rl-harness")
    group.addoption("--rl-seed", type=int, metavar="N", help="run every scenario with this seed")
    group.addoption("--rl-target", metavar="TARGET", help="run every scenario on this target")
    group.addoption("--rl-out", metavar="DIR", help="keep run directories here (default: ./runs, pruned)")


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.name.lower().endswith(SUFFIXES):
        return None
    return ScenarioFile.from_parent(parent, path=file_path)


def pytest_report_collectionfinish(config: pytest.Config) -> list[str]:
    left_out = config.stash.get(_LEFT_OUT, [])
    shown = left_out if config.option.verbose > 0 else left_out[:3]
    lines = [f"rl-harness took this for another tool's file: {each}" for each in shown]
    if more := len(left_out) - len(shown):
        lines.append(f"rl-harness left out {more} more; -v lists them")
    return lines


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """A matrix and `shrink` leave scenario files in run directories, which fail on purpose."""
    in_a_run = collection_path.name.endswith(SUFFIXES) and is_run_dir(collection_path.parent)
    return True if in_a_run or (collection_path.name == "runs" and (collection_path / ".rl-harness").exists()) else None


@pytest.fixture
def run_scenario(request: pytest.FixtureRequest) -> Callable[..., RunResult]:
    """`run_scenario(scenario, verdict="pass", **keys)` runs a mapping or a path, and fails on any other verdict."""
    from harness.plugin.items import scenario_runner

    return scenario_runner(request.node)


@pytest.fixture
def hold_file() -> Callable[..., AbstractContextManager[None]]:
    """`with hold_file(path, seconds=None):` holds a file as a virus scanner does."""
    from harness.storage.held import hold_file

    return hold_file


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_timeout_set_timer(settings: Any) -> None:
    LATEST_END.set(time.monotonic() + max(settings.timeout - 10, 0.6 * settings.timeout))


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_timeout_cancel_timer() -> None:
    LATEST_END.set(math.inf)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):  # xdist's controller sums up for all
        return
    # Reports carry the results, so they also arrive from xdist's workers.
    reports = (r for group in terminalreporter.stats.values() for r in group if getattr(r, "when", None) == "call")
    if rows := [value for r in reports for name, value in getattr(r, "user_properties", ()) if name == RESULT_PROPERTY]:
        from harness.plugin.items import summarize

        summarize(terminalreporter, rows)

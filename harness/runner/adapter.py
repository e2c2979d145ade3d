"""One run of an adapter: a driver, and another each time that the scenario kills it."""

from pathlib import Path

from harness import targets
from harness.history import events as ev
from harness.history.run_dir import OUTPUT, TARGET_FILES
from harness.runner.supervisor import Supervisor, Watcher
from harness.scenario.model import Scenario
from harness.system.launch import Launch, environment


def run_adapter(scenario: Scenario, run: Path, watcher: Watcher | None, warm: bool) -> None:
    imports = tuple(targets.slow_imports(scenario)) if warm else ()
    driver = Launch(str(run / OUTPUT), environment(run), module="harness.runner.driver", imports=imports)
    logs = None
    with Supervisor(scenario, run, watcher) as supervisor:
        while supervisor.watch(driver) is not None:
            if scenario.kills_driver or "logs_kept" in scenario.expect.checks:
                from harness.conformance.log_check import flaws  # protobuf is slow to load
                from harness.conformance.log_reader import read_logs

                earlier, logs = logs, read_logs(run / TARGET_FILES)
                supervisor.record(ev.LogsRead(rows=logs.counts, problems=tuple(flaws(logs, earlier))))
            if not supervisor.outside.driver_hit:
                break

"""Pure checks, one to a file: History -> Finding."""

from collections.abc import Callable

from harness.checks.faults.callbacks_match_restorations import callbacks_match_restorations
from harness.checks.faults.clean_shutdown import clean_shutdown
from harness.checks.faults.corruption_reported import corruption_reported
from harness.checks.faults.fails_fast import fails_fast
from harness.checks.faults.faults_fired import faults_fired
from harness.checks.faults.finite_weights import finite_weights
from harness.checks.faults.fresh_weights import fresh_weights
from harness.checks.faults.learns import learns
from harness.checks.faults.logs_kept import logs_kept
from harness.checks.faults.no_leaked_process import no_leaked_process
from harness.checks.faults.recovers import recovers
from harness.checks.faults.reset_budget import reset_budget
from harness.checks.faults.resumes import resumes
from harness.checks.faults.saves_atomically import saves_atomically
from harness.checks.faults.steps_add_up import steps_add_up
from harness.checks.faults.transitions_whole import transitions_whole
from harness.checks.faults.workers_alive import workers_alive
from harness.history.events import Ended
from harness.history.model import History
from harness.history.verdict import Finding, Verdict, inconclusive

CHECKS: dict[str, Callable[[History], Finding]] = {
    check.__name__: check
    for check in (
        faults_fired,
        recovers,
        fails_fast,
        learns,
        callbacks_match_restorations,
        fresh_weights,
        workers_alive,
        steps_add_up,
        transitions_whole,
        corruption_reported,
        finite_weights,
        reset_budget,
        resumes,
        logs_kept,
        saves_atomically,
        clean_shutdown,
        no_leaked_process,
    )
}


def check_all(history: History) -> list[Finding]:
    if not history.of(Ended):
        reason = "the history has no end: the run is still going, or the harness was interrupted"
        return [inconclusive(reason).named(name) for name in CHECKS]
    findings = []
    for name, check in CHECKS.items():
        finding = check(history)
        if finding.verdict is Verdict.NOT_APPLICABLE and name in history.scenario.expect.checks:
            finding = inconclusive(f"the scenario demands this check, but {finding.reason}")
        findings.append(finding.named(name))
    return findings

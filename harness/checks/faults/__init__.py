"""The checks of `trial: faults`, in the order in which they are read."""

from harness.checks.evidence import Check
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
from harness.checks.faults.stays_learnt import stays_learnt
from harness.checks.faults.steps_add_up import steps_add_up
from harness.checks.faults.transitions_whole import transitions_whole
from harness.checks.faults.workers_alive import workers_alive

CHECKS: dict[str, Check] = {
    "faults_fired": faults_fired,
    "recovers": recovers,
    "fails_fast": fails_fast,
    "learns": learns,
    "stays_learnt": stays_learnt,
    "callbacks_match_restorations": callbacks_match_restorations,
    "fresh_weights": fresh_weights,
    "workers_alive": workers_alive,
    "steps_add_up": steps_add_up,
    "transitions_whole": transitions_whole,
    "corruption_reported": corruption_reported,
    "finite_weights": finite_weights,
    "reset_budget": reset_budget,
    "resumes": resumes,
    "logs_kept": logs_kept,
    "saves_atomically": saves_atomically,
    "clean_shutdown": clean_shutdown,
    "no_leaked_process": no_leaked_process,
}

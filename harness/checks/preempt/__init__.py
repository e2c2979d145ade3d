"""The checks of `trial: preempt`, in the order in which they are read."""

from harness.checks.evidence import Check
from harness.checks.preempt.faults_fired import faults_fired
from harness.checks.preempt.logs_kept import logs_kept
from harness.checks.preempt.new_episodes import new_episodes
from harness.checks.preempt.normaliser_kept import normaliser_kept
from harness.checks.preempt.optimizer_kept import optimizer_kept
from harness.checks.preempt.portable_paths import portable_paths
from harness.checks.preempt.replay_kept import replay_kept
from harness.checks.preempt.resumes import resumes
from harness.checks.preempt.saves_atomically import saves_atomically
from harness.checks.preempt.schedule_kept import schedule_kept
from harness.checks.preempt.signal_arrives import signal_arrives
from harness.checks.preempt.survives_lost_rank import survives_lost_rank
from harness.checks.preempt.variables_kept import variables_kept

CHECKS: dict[str, Check] = {
    "resumes": resumes,
    "optimizer_kept": optimizer_kept,
    "schedule_kept": schedule_kept,
    "normaliser_kept": normaliser_kept,
    "replay_kept": replay_kept,
    "variables_kept": variables_kept,
    "logs_kept": logs_kept,
    "saves_atomically": saves_atomically,
    "signal_arrives": signal_arrives,
    "survives_lost_rank": survives_lost_rank,
    "new_episodes": new_episodes,
    "portable_paths": portable_paths,
    "faults_fired": faults_fired,
}

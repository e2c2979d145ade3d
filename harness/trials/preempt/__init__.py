"""Does it go on from where it was stopped? The script is interrupted at several points, and restarted after each."""

import sys
from pathlib import Path

from msgspec.structs import replace

from faulty_envs.kinds import PREEMPT_SITES
from faulty_envs.spec import FaultSpec
from harness.runner.preempt.lives import UNBOUND, Lives
from harness.runner.script import Script, run_script
from harness.runner.supervisor import Watcher
from harness.scenario.model import Job, Unsupported
from harness.trials.preempt.picked import PickedPoints
from harness.trials.preempt.planned import follow_plan


def conduct(job: Job, run: Path, watcher: Watcher | None, warm: bool) -> None:
    _refuse_other_faults(job)

    def attempt(script: Script) -> None:
        lives = Lives(script, run.resolve(), warm)
        with lives.supervised():
            if job.scenario.faults.plan:
                follow_plan(lives, run, job.scenario.faults.plan)
            else:
                PickedPoints(lives, run).try_all()

    run_script(job, run, attempt, watcher=watcher, budget=UNBOUND)


def _refuse_other_faults(job: Job) -> None:
    faults = job.scenario.faults
    if sys.platform == "win32" and job.scenario.signal != "SIGTERM":
        raise Unsupported(job.source, "signal", f"Windows has no {job.scenario.signal}")
    if replace(faults, plan=(), seed=None) != FaultSpec():
        raise Unsupported(job.source, "faults", "trial: preempt takes only a `plan`; faults in envs need trial: faults")
    for index, entry in enumerate(faults.plan):
        if entry.at not in PREEMPT_SITES:
            cause = f"trial: preempt has no fault at {entry.at}; use update or save"
            raise Unsupported(job.source, f"faults.plan[{index}].at", cause)
        if entry.life > 1 and (index == 0 or faults.plan[index - 1].life != entry.life - 1):
            cause = f"must come right after the entry that ends life {entry.life - 1}"
            raise Unsupported(job.source, f"faults.plan[{index}].life", cause)

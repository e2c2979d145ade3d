"""Before a gate's long runs: does the change alter the first updates at all? The answer never decides the gate."""

from pathlib import Path

from msgspec.structs import replace

from faulty_envs.spec import FaultSpec
from harness.history.verdict import Finding, not_applicable, passed
from harness.scenario.model import UNLIMITED, Expect, Job
from harness.trials.runs import run_job

FOLDER = "compare"


def compare_first(job: Job, old_job: Job, commit: str, out: Path) -> Finding | None:
    """None for what is not a script, or was another command in the commit's scenario."""
    scenario = job.scenario
    words, old_words = ([Path(word).name for word in each.scenario.command] for each in (job, old_job))
    if not scenario.is_script or scenario.trial != "faults" or words != old_words:
        return None
    budget = replace(scenario.budget, env_steps=UNLIMITED)
    plain = {"faults": FaultSpec(), "expect": Expect(), "options": {}, "twin": True, "budget": budget}
    result = run_job(replace(job, scenario=replace(scenario, trial="compare", against=commit, **plain)), out / FOLDER)
    reason = result.check("updates_as_expected").reason
    if result.closeness == "different":
        finding = passed(f"the two sides differ: {reason}")
    else:
        finding = passed(f"the two sides are {reason}") if result.closeness else not_applicable(reason)
    return finding.named(f"{scenario.name}: first updates")

from harness.checks.evidence import needs
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.faults.stored import DriverResume, resumes_after_a_save
from harness.system.words import counted


@needs(resumes_after_a_save)
def resumes(seen: list[DriverResume]) -> Finding:
    """After the driver is killed, the state is the one last saved, and the counters go on from there."""
    if not seen:
        return inconclusive("the driver was not killed after a save, so nothing was resumed")
    for kill, saved, resumed, after in seen:
        if resumed is None:
            return failed("a checkpoint was saved, but the target did not resume from it", str(kill), seconds=kill.t)
        if changed := [key for key in saved.state if resumed.state.get(key) != saved.state[key]]:
            lines = [f"{key}: saved {saved.state[key]}, resumed with {resumed.state.get(key)}" for key in changed]
            return failed(f"not restored as saved: {', '.join(changed)}", *lines, seconds=resumed.t)
        steps = saved.state.get("env_steps", 0)
        if after and after.env_steps <= steps:
            reason = f"the counters started over: {steps:,} steps were saved, and then came {after.env_steps:,}"
            return failed(reason, seconds=after.t)
    return passed(f"{counted(len(seen), 'resume')}, each with the state that was saved")

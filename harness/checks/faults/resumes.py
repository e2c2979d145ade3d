from harness.checks.evidence import needs
from harness.history.events import Fault, Iteration, Resumed, Saved
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.faults.stored import driver_kills
from harness.measures.targets import whole_run
from harness.system.words import counted


@needs(whole_run, driver_kills)
def resumes(history: History, kills: list[Fault]) -> Finding:
    """After the driver is killed, the state is the one last saved, and the counters go on from there."""
    saves = history.of(Saved)
    after_a_save = [kill for kill in kills if saves and saves[0].t <= kill.t]
    if not after_a_save:
        return inconclusive("the driver was not killed after a save, so nothing was resumed")
    for kill in after_a_save:
        driver = history.driver_at(kill.t) + 1
        saved = next(event for event in reversed(saves) if event.t <= kill.t)
        resumed = next((event for event in history.of(Resumed) if history.driver_at(event.t) == driver), None)
        after = next((event for event in history.of(Iteration) if history.driver_at(event.t) == driver), None)
        if resumed is None:
            return failed("a checkpoint was saved, but the target did not resume from it", str(kill), seconds=kill.t)
        if changed := [key for key in saved.state if resumed.state.get(key) != saved.state[key]]:
            lines = [f"{key}: saved {saved.state[key]}, resumed with {resumed.state.get(key)}" for key in changed]
            return failed(f"not restored as saved: {', '.join(changed)}", *lines, seconds=resumed.t)
        steps = saved.state.get("env_steps", 0)
        if after and after.env_steps <= steps:
            reason = f"the counters started over: {steps:,} steps were saved, and then came {after.env_steps:,}"
            return failed(reason, seconds=after.t)
    return passed(f"{counted(len(after_a_save), 'resume')}, each with the state that was saved")

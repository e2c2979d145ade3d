from harness.checks.common import counted
from harness.history import events as ev
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed


def resumes(history: History) -> Finding:
    """After the driver is killed, the state is the one last saved, and the counters go on from there."""
    if not history.scenario.kills_driver:
        return not_applicable("the scenario does not kill the driver")
    judged = 0
    for kill in (fault for fault in history.of(ev.Fault) if fault.worker == 0):
        driver = history.driver_at(kill.t) + 1
        saved = next((event for event in reversed(history.of(ev.Saved)) if event.t <= kill.t), None)
        resumed = next((event for event in history.of(ev.Resumed) if history.driver_at(event.t) == driver), None)
        if saved is None:
            continue
        if resumed is None:
            return failed("a checkpoint was saved, but the target did not resume from it", str(kill), seconds=kill.t)
        if changed := [key for key in saved.state if resumed.state.get(key) != saved.state[key]]:
            lines = [f"{key}: saved {saved.state[key]}, resumed with {resumed.state.get(key)}" for key in changed]
            return failed(f"not restored as saved: {', '.join(changed)}", *lines, seconds=resumed.t)
        after = next((event for event in history.of(ev.Iteration) if history.driver_at(event.t) == driver), None)
        steps = saved.state.get("env_steps", 0)
        if after and after.env_steps <= steps:
            reason = f"the counters started over: {steps:,} steps were saved, and then came {after.env_steps:,}"
            return failed(reason, seconds=after.t)
        judged += 1
    if not judged:
        return inconclusive("the driver was not killed after a save, so nothing was resumed")
    return passed(f"{counted(judged, 'resume')}, each with the state that was saved")

"""Why a twin shows nothing."""

from harness.history import events as ev
from harness.history.audit_events import EnvTaped, NetworkMade
from harness.history.audit_twins import Twin
from harness.history.probe_events import ScriptBegan
from harness.measures import Unmeasurable


class TwinStopped(Unmeasurable):
    """Every check gives the reason, and only the first adds the twin's output."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.output = output


def why_it_stopped(twin: Twin) -> TwinStopped:
    """For a twin that failed, or that took no gradient."""
    history, played = twin.history, len(twin.rows)
    taped, late = history.of(EnvTaped), history.last(ev.TimedOut)
    steps = f"{played:,} steps"
    if broken := why_it_broke(twin, steps):
        return TwinStopped(broken, twin.output)
    if taped and not any(env.taped for env in taped):
        return TwinStopped("the env's agents take turns, and the tape plays only envs whose agents move at once")
    if late:
        reason = f"no update came in {late.seconds:g} s and {steps}; raise budget.seconds, or start learning sooner"
    elif not played:
        reason = (
            "the script used no Gymnasium, PettingZoo, TorchRL or rsl_rl env; "
            "name an env class of its own with --env, or a language model's reward function with --reward"
        )
    elif not history.of(NetworkMade):
        return TwinStopped(f"the learner is not torch: in {steps} it made no network and took no gradient")
    else:
        reason = f"no update came: the script {'ended' if twin.ran_to_end else 'was stopped'} after {steps}"
    return TwinStopped(reason, twin.output)


def why_it_broke(twin: Twin, progress: str) -> str | None:
    """`progress` is as in "12 steps"."""
    if twin.failed:
        cause = twin.error or f"exit status {twin.history.of(ev.Exited)[-1].code}"
        return f"the script failed after {progress}, with {cause}"
    if not twin.history.of(ScriptBegan):
        return "the command started no Python that reads PYTHONPATH, so no probe could attach"
    return None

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
    if twin.failed:
        cause = twin.error or f"exit status {history.of(ev.Exited)[-1].code}"
        reason = f"the script failed after {steps}, with {cause}"
    elif not history.of(ScriptBegan):
        reason = "the command started no Python that reads PYTHONPATH, so no probe could attach"
    elif taped and not any(env.taped for env in taped):
        return TwinStopped("the env's agents take turns, and the tape plays only envs whose agents move at once")
    elif late:
        reason = f"no update came in {late.seconds:g} s and {steps}; raise budget.seconds, or start learning sooner"
    elif not played:
        reason = (
            "the script used no Gymnasium, PettingZoo, TorchRL or rsl_rl env; "
            "if it has an env class of its own, name it with --env"
        )
    elif not history.of(NetworkMade):
        return TwinStopped(f"the learner is not torch: in {steps} it made no network and took no gradient")
    else:
        reason = f"no update came: the script {'ended' if twin.ran_to_end else 'was stopped'} after {steps}"
    return TwinStopped(reason, twin.output)

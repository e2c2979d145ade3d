"""Why a part of the audit cannot be measured."""

from harness.history import events as ev
from harness.history.audit_events import EnvTaped, NetworkMade, Scope, Unmeasured
from harness.history.probe_events import ScriptBegan
from harness.trials.audit.lab import Twin


class Obstacle(Exception):
    def __init__(self, scope: Scope, reason: str) -> None:
        super().__init__(reason)
        self.event = Unmeasured(scope=scope, reason=reason)


def why_it_stopped(twin: Twin, scope: Scope) -> Unmeasured:
    """For a twin that failed, or that took no gradient."""
    history, played = twin.history, len(twin.recording.rows)
    taped, late = history.of(EnvTaped), history.last(ev.TimedOut)
    steps, detail = f"{played:,} steps", twin.output
    if twin.failed:
        cause = twin.error or f"exit status {history.of(ev.Exited)[-1].code}"
        reason = f"the script failed after {steps}, with {cause}"
    elif not history.of(ScriptBegan):
        reason = "the command started no Python that reads PYTHONPATH, so no probe could attach"
    elif taped and not any(env.taped for env in taped):
        reason, detail = "the env's agents take turns, and the tape plays only envs whose agents move at once", ""
    elif late:
        reason = f"no update came in {late.seconds:g} s and {steps}; raise budget.seconds, or start learning sooner"
    elif not played:
        reason = "the script used no Gymnasium or PettingZoo env; if it has an env class of its own, name it with --env"
    elif not history.of(NetworkMade):
        reason, detail = f"the learner is not torch: in {steps} it made no network and took no gradient", ""
    else:
        reason = f"no update came: the script {'ended' if twin.ran_to_end else 'was stopped'} after {steps}"
    return Unmeasured(scope=scope, reason=reason, detail=detail)

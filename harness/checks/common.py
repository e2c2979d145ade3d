"""Questions that several checks ask."""

from faulty_envs.kinds import KINDS
from harness.history import events as ev
from harness.history.model import History, Life
from harness.history.probe_events import NotFinite
from harness.history.twins import corruptions
from harness.history.verdict import Finding, failed, inconclusive, not_applicable

_PHASES = {
    "run": "the run passed budget.seconds, or the time that pytest-timeout left it",
    "heal": "the heal phase passed budget.heal_seconds",
    "fail": "no error came within budget.fail_seconds of the fault",
    "close": "closing passed budget.close_seconds",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def timed_out(event: ev.TimedOut, *evidence: str) -> Finding:
    reason = f"timed out: {_PHASES[event.phase]} ({event.seconds:g} s)"
    return failed(reason, *evidence, "every process's stack is in stacks.txt", seconds=event.t)


def hits(history: History) -> list[ev.Fault]:
    """The faults that a worker has to get over. One at `close` asks only for a clean shutdown."""
    return [fault for fault in history.of(ev.Fault) if fault.is_hit]


def acted_on_corruption(history: History) -> Finding | None:
    """The failure of a script that was given corrupt data, and then made an env carry out a NaN or infinite action."""
    actions = [value for value in history.of(NotFinite) if value.what == "action" and value.taken]
    # A script that sent such an action before any fault has a use for them.
    causes = [fault for fault in corruptions(history) if actions and fault.t < actions[0].t]
    if not causes:
        return None
    action = actions[0]
    reason = f"corrupt data was acted on: worker {action.worker} was sent an action that is not finite"
    advice = "test the data before the policy or the learner gets it"
    return failed(reason, f"after: {causes[-1]}", advice, worker=action.worker, seconds=action.t)


def out_of_scope(history: History) -> Finding | None:
    """Why a check of recovery has nothing to judge here, if so."""
    if history.scenario.expect.outcome == "fails_fast":
        return not_applicable("the scenario expects the run to fail")
    if not history.scenario.budget.env_steps:
        return not_applicable("the scenario does not train")
    return None


def reborn(history: History) -> list[Life]:
    """The later lives whose samples were used; if the target reports no deliveries, those that stepped."""
    reported = {"steps", "weights"} & set(history.target.witnesses)
    later = (life for life in history.lives.values() if life.previous)
    return [life for life in later if (life in history.deliveries if reported else life.stepped)]


def nothing_restored(history: History) -> Finding:
    """0 = 0 proves nothing where a restoration was due, or where the crash that calls for one never came."""
    faults, spec = hits(history), history.scenario.faults
    resumed = [started.t for started in history.of(ev.Started)]
    due = any(
        not (step := history.recovery(fault)) or step.life != fault.life
        for fault in faults
        if not resumed or fault.t >= resumed[-1]  # a resume starts all workers afresh
    )
    never_came = spec.crashes_at_random and not any(fault.nature.family == "crash" for fault in faults)
    planned = any(entry.at != "close" and entry.worker != 0 and not KINDS[entry.kind].passes for entry in spec.plan)
    if due or never_came or (planned and not faults):
        return inconclusive("no worker was restored, so there is nothing to compare")
    return not_applicable("no fault ended a worker's life, so no restoration is due")


def ended_by(life: Life | None) -> tuple[str, ...]:
    return (f"after: {life.faults[-1]}",) if life and life.faults else ()

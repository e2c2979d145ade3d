from collections import Counter
from collections.abc import Callable
from functools import partial

from harness.checks.common import counted
from harness.checks.preempt.endings import crash_of, nothing_to_judge
from harness.checks.preempt.normaliser_kept import normaliser_flaw
from harness.checks.preempt.optimizer_kept import optimizer_flaw
from harness.checks.preempt.restarts import Flaw, Restart, Restarts, restarts_of
from harness.checks.preempt.resumes import later_crash, weights_flaw
from harness.checks.preempt.schedule_kept import schedule_flaw
from harness.checks.preempt.unheld import unheld_checkpoint
from harness.history.events import TimedOut
from harness.history.model import History
from harness.history.preempt_events import StagesPicked
from harness.history.verdict import Finding, inconclusive, not_applicable, passed

_ADVICE = "so:     write the whole checkpoint under a name that no start picks, and then rename it into place"


def saves_atomically(history: History) -> Finding:
    """After a fault within a save, the next start has the old checkpoint or the new one, and no mixture."""
    restarts = restarts_of(history)
    if damage := first_damage(restarts):
        restart, flaw = damage
        assert restart.hit_save
        evidence = [line for line in flaw.evidence if not line.startswith("so:")]
        where = f"save:   {(restart.cut.stage or restart.hit_save.stages[-1]).line}"
        return restart.finding(flaw._replace(evidence=(*evidence, where, _ADVICE)))
    if _wants_faults_in_saves(history) and (name := unheld_checkpoint(restarts)):
        return inconclusive(
            f"{name} is written by native code or by another program, which cannot be stopped halfway; "
            "have it write under another name, and move that into place with os.replace"
        )
    sound = [
        restart
        for restart in restarts.within_saves
        if restart.resumed or not restart.due or restart.life.ran_to_its_end
    ]
    if not sound or any(weights_flaw(restart, restarts) for restart in restarts.within_saves):
        return _untried(history, restarts)
    if history.of(TimedOut):
        return inconclusive(f"the trial ran out of time after {counted(len(sound), 'fault')} within a save")
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(restart.cut.kind for restart in sound).items())
    notes = [f"note: {restart.cut} ended nothing, and training went on" for restart in sound if _went_on(restart)]
    for stages in history.of(StagesPicked):
        if stages.picked < stages.found:
            notes.append(f"note: the save goes through {stages.found} states, of which {stages.picked} were tried")
    return passed(f"the next start had the old checkpoint or the new one after each fault in a save: {kinds}", *notes)


def first_damage(restarts: Restarts) -> tuple[Restart, Flaw] | None:
    """A flaw that also follows a fault between saves is another check's."""
    finders: list[Callable[[Restart], Flaw | None]] = [
        partial(weights_flaw, restarts=restarts),
        _fails_on_a_first_save,
        optimizer_flaw,
        schedule_flaw,
        normaliser_flaw,
        partial(later_crash, restarts=restarts),
    ]
    for find in finders:
        if not any(map(find, restarts.between_saves)):
            for restart in restarts.within_saves:
                if flaw := find(restart):
                    return restart, flaw
    return None


def _fails_on_a_first_save(restart: Restart) -> Flaw | None:
    """With no old checkpoint, it should start afresh."""
    crash = None if restart.due or restart.origin else crash_of(restart.life)
    return Flaw(f"{restart}, the next start {crash}") if crash else None


def _went_on(restart: Restart) -> bool:
    return (
        restart.cut.nature.persists and restart.cut.kind != "held" and restart.parent.saves.updates > restart.cut.update
    )


def _wants_faults_in_saves(history: History) -> bool:
    plan = history.scenario.faults.plan
    return not plan or any(entry.at == "save" for entry in plan)


def _untried(history: History, restarts: Restarts) -> Finding:
    plan = history.scenario.faults.plan
    if not _wants_faults_in_saves(history):
        return not_applicable("the plan has no fault at save")
    if not restarts.all or history.of(TimedOut):
        return nothing_to_judge(history)
    if any(weights_flaw(restart, restarts) for restart in restarts.between_saves):
        return inconclusive("it does not resume even from a finished save, so a broken one would show nothing more")
    if plan:
        return inconclusive("no fault fired within a save")
    if not any(map(restarts.is_checkpoint, restarts.saves_in_training)):
        return not_applicable("the script was not seen to save a checkpoint while it trains")
    return inconclusive("no save followed a finished one; make it save more often, or raise --seconds (budget.seconds)")

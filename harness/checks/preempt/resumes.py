from faulty_envs.probes.file_names import family, may_be_checkpoint
from harness.checks.common import counted
from harness.checks.preempt.endings import crash_of, nothing_to_judge
from harness.checks.preempt.restarts import Flaw, Restart, Restarts, restarts_of
from harness.checks.preempt.unheld import unheld_checkpoint
from harness.history.events import Counted
from harness.history.model import History
from harness.history.preempt_events import Interrupted, Sought
from harness.history.preempt_lives import ScriptLife
from harness.history.verdict import Finding, failed, inconclusive, passed

#: A start that takes this many times as long as the first life's is stuck.
STUCK_FACTOR = 5
_NAMES_SHOWN = 6


def resumes(history: History) -> Finding:
    """It starts again, and all its weights are those of one update, no older than the last finished save."""
    restarts = restarts_of(history)
    if finding := restarts.first_flaw(
        lambda restart: weights_flaw(restart, restarts) or later_crash(restart, restarts)
    ):
        return finding
    whole = [restart for restart in restarts.between_saves if restart.resumed]
    if whole:
        return passed(_work_lost(whole[0]) + _cost_of_a_kill(restarts), *map(_work_lost, whole[1:]))
    if not restarts.all:
        return nothing_to_judge(history)
    if not restarts.saves_in_training and not any(restart.due for restart in restarts.all):
        return _no_save(restarts)
    if any(restart.due for restart in restarts.between_saves):
        return inconclusive("started again, it ended before any update; it may have finished, so give it more work")
    advice = (
        "plan a later one"
        if history.scenario.faults.plan
        else "make it save more often, or raise --seconds (budget.seconds)"
    )
    return inconclusive(f"no save had finished before the fault, so there was nothing to resume from; {advice}")


def weights_flaw(restart: Restart, restarts: Restarts) -> Flaw | None:
    origin, due = restart.resumed, restart.due
    if origin and origin.strays:
        shown = _some_of(origin.strays)
        count = f"{len(origin.strays)} of {counted(len(restart.life.tensors), 'tensor')}"
        reason = f"{restart}, {count} are not those of update {origin.update:,}, as the rest are: {shown}"
        evidence = [f"all:    {', '.join(origin.strays)}"] if len(origin.strays) > _NAMES_SHOWN else []
        return Flaw(reason, (*evidence, "so:     save and load these too, in one save with the rest"))
    if references := restarts.moved_references(restart):
        watched = counted(max(life.saves.updates for life in restarts.lives), "update")
        reason = f"{restart}, a network that never moves in training has become a copy of the trained one"
        evidence = [
            f"seen:   it stood still within every life, for up to {watched}",
            "so:     each resume moves your reference; copy it before the checkpoint is loaded, or save and load it",
        ]
        return Flaw(f"{reason}: {_some_of(references)}", tuple(evidence))
    if due is None:
        return None
    saved = f"saved:  {due.save.main_file} at update {due.save.update:,} of its life, by {due.save.stages[0].line}"
    if restart.origin is None:
        return _no_update(restart, restarts, saved)
    if origin is None:
        return _from_scratch(restart, restarts, saved)
    if origin.update < due.update or _took_an_older_file(restart):
        reason = f"{restart}, it went back to update {origin.update:,}, though a save had finished at {due.began_at:,}"
        lost = counted(restart.reached - origin.update, "update")
        return Flaw(f"{reason}: {lost} lost", (saved, *_files_read(restart)))
    return None


def later_crash(restart: Restart, restarts: Restarts) -> Flaw | None:
    """It came up, and crashed where another life did not: as when a save finds a folder that was left behind."""
    life = restart.life
    crash = crash_of(life) if restart.origin and not life.was_hit else None
    furthest = max((reached for other, reached in restarts.reached.items() if not crash_of(other)), default=0)
    if crash is None or life.end is None or restarts.reached[life] >= furthest:
        return None
    reason = f"{restart}, the next start made {counted(life.saves.updates, 'update')} and then {crash}"
    return Flaw(reason, (life.end.last_words,))


def _took_an_older_file(restart: Restart) -> bool:
    """Nothing says exactly which update a save in the background holds, but a start shows which save it reads."""
    due, origin = restart.due, restart.resumed
    if due is None or origin is None or not due.save.background:
        return False
    opened = {*restart.life.reads, *(sought.path for sought in restart.life.of(Sought))}
    read = [save for save in origin.past.life.saves.of_weights if save.large_files & opened]
    if not read or due.save.large_files & opened:
        return False
    return read[-1].began < due.save.began and origin.n <= read[-1].update


def _some_of(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")


def _no_update(restart: Restart, restarts: Restarts, saved: str) -> Flaw | None:
    life, first = restart.life, restart.pasts[0].life
    assert life.end
    if crash := crash_of(life):
        return Flaw(f"{restart}, the next start {crash}", (life.end.last_words, saved, *_files_read(restart)))
    if life.end.how != "exited":
        waited, usual = life.end.t - life.began.t, first.updates[0].t - first.began.t
        reason = f"{restart}, the next start made no update in {waited:.0f} s; the first life took {usual:.1f} s"
        return Flaw(reason, (saved,), sure=waited >= STUCK_FACTOR * usual)
    # It may rightly have found the job done, or have spent what was left on filling a buffer.
    if restarts.longest > 1.1 * restart.reached + 1 and not life.of(Counted):
        done = f"{restart.reached:,} of at least {counted(restarts.longest, 'update')}"
        return Flaw(f"{restart}, the next start exited with no training, though only {done} were made", (saved,))
    return None


def _from_scratch(restart: Restart, restarts: Restarts, saved: str) -> Flaw:
    assert restart.origin
    what = "none of its weights are those of any update" if restart.origin.strays else "it has its first weights"
    reason = f"{restart}, it starts from scratch: {what}, and {counted(restart.reached, 'update')} are lost"
    evidence = (saved, *_files_read(restart))
    if restarts.checkpoints:
        return Flaw(reason, evidence)
    written = {family(path) for save in restarts.saves for path in save.sizes}
    missed = [path for path in _searches(restarts) if may_be_checkpoint(path) and family(path) not in written]
    missed = [path for path in missed if not any(name.startswith(f"{family(path)}/") for name in written)]
    if missed and not any(life.ran_to_its_end for life in restarts.lives):
        advice = "if it saves that less often, raise --seconds (budget.seconds)"
        return Flaw(
            f"{reason}; it looked for {missed[0]}, which it had not written yet; {advice}", evidence, sure=False
        )
    return Flaw(reason, (*evidence, "so:     load the save at the start; if that takes a flag, give --resume-command"))


def _files_read(restart: Restart) -> list[str]:
    read = [path for path in restart.life.reads if may_be_checkpoint(path)]
    return [f"read:   {', '.join(read[:_NAMES_SHOWN])}"] if read else []


def _searches(restarts: Restarts) -> list[str]:
    return [sought.path for restart in restarts.all for sought in restart.life.of(Sought)]


def _was_warned(life: ScriptLife) -> bool:
    return any(cut.nature.warns for cut in life.of(Interrupted))


def _no_save(restarts: Restarts) -> Finding:
    longest = max(restarts.lives, key=lambda life: life.saves.updates)
    seconds = longest.updates[-1].t - longest.updates[0].t
    seen = f"{counted(longest.saves.updates, 'update')} in {seconds:.0f} s"
    on_sigterm = " or on SIGTERM" if any(map(_was_warned, restarts.lives)) else ""
    if any(life.ran_to_its_end for life in restarts.lives):
        at_the_end = ", only at its end" if restarts.saves else ""
        return failed(f"it never saves while it trains{on_sigterm}{at_the_end}, so a kill loses all its work: {seen}")
    if not _searches(restarts):
        return failed(f"it never saves: no weights were written in {seen}{on_sigterm}, and a start looks for none")
    advice = "make it save more often, or raise --seconds (budget.seconds)"
    return inconclusive(f"it never saves in the time that it was watched ({seen}){on_sigterm}; {advice}")


def _work_lost(restart: Restart) -> str:
    origin = restart.resumed
    assert origin
    lost = restart.reached - origin.update
    since = [update.t for update in origin.past.life.updates[origin.n - 1 :] if update.t <= origin.past.until]
    work = f"{counted(lost, 'update')} ({since[-1] - since[0]:.1f} s) lost" if lost else "no work lost"
    tensors = counted(len(restart.life.tensors), "tensor")
    rounded = f", rounded to {origin.rounded_to}" if origin.rounded_to else ""
    return f"{restart}, all {tensors} were those of update {origin.update:,}{rounded}: {work}"


def _cost_of_a_kill(restarts: Restarts) -> str:
    if any(map(restarts.is_checkpoint, restarts.saves_in_training)) or unheld_checkpoint(restarts):
        return ""
    work = counted(restarts.longest, "update")
    return f". It was seen to save only on SIGTERM, so a kill would cost all the work since its start ({work} here)"

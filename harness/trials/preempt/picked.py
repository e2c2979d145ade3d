"""With no plan: a kill between saves, a SIGTERM, a full disk, and a kill at each distinct stage of one save."""

from collections.abc import Callable
from pathlib import Path

from faulty_envs.spec import PlannedFault
from harness.checks.preempt.restarts import Restarts, restarts_of
from harness.checks.preempt.resumes import weights_flaw
from harness.checks.preempt.saves_atomically import first_damage
from harness.history.preempt_events import SaveStage, Sought, StagesPicked
from harness.history.preempt_saves import Save
from harness.history.run_dir import read_history
from harness.runner.preempt.lives import Cut, Lives, RunningLife, Steering
from harness.runner.preempt.outputs import contents
from harness.trials.preempt import steering
from harness.trials.preempt.survey import FEWEST_UPDATES, SIGTERM, Survey

_MOST_SURVEYS = 3
_USUAL_STAGES, _MOST_STAGES = 4, 6  # each costs a start
_SECONDS_TO_WATCH = 6.0


class PickedPoints:
    def __init__(self, lives: Lives, run: Path) -> None:
        self._lives, self._run = lives, run

    def try_all(self) -> None:
        ignored: set[str] = set()
        for _ in range(_MOST_SURVEYS):
            survey = Survey(ignored)
            first = self._lives.live(None, survey.steer, "watch it train and save")
            if not survey.kills:
                self._try_sigterm_alone(first)
                return
            second = self._resume_and_send_sigterm(survey)
            restarts = self._restarts()
            stages = survey.stages_of_one_save(restarts.is_checkpoint)
            unread = _unread_families(survey, restarts, second)
            if not unread or (stages and restarts.checkpoints and restarts.all[-1].due):
                break
            ignored = ignored | unread  # its checkpoint may be another file, which it saves less often
        judged = len(restarts.all) - 1
        self._watch_references(survey.best_kill()[1], survey.life)
        restarts = self._restarts()
        if not weights_flaw(restarts.all[judged], restarts):
            self._go_on(survey, second.cut, stages)

    def _restarts(self) -> Restarts:
        return restarts_of(read_history(self._run))

    def _start_again(self, cut: Cut, steer: Callable[[RunningLife], Steering]) -> RunningLife:
        return self._lives.live(cut, steer, f"start again after {cut.event}")

    def _watch_references(self, cut: Cut, first: RunningLife) -> None:
        def steer(life: RunningLife) -> Steering:
            if (yield from steering.come_up(life, first.seen)):
                yield from steering.until_a_reference_moves(life, first.seen)

        restarts = self._restarts()
        if restarts.moved_references(restarts.all[-1]):
            self._lives.live(cut, steer, "see whether a copied network ever moves")

    def _try_sigterm_alone(self, first: RunningLife) -> None:
        updates = first.saves.updates

        def interrupt(life: RunningLife) -> Steering:
            update = yield from steering.until_update(life, updates // 2)
            yield from steering.hit(life, SIGTERM, update)

        def watch(life: RunningLife) -> Steering:
            update = yield from steering.come_up(life, first.seen)
            is_in_doubt = not first.saves.of_weights and not first.seen.ran_to_its_end and life.seen.of(Sought)
            if update and is_in_doubt:
                yield from steering.until_a_save(life)
            elif update:
                yield from steering.until_update(life, update.n + max(updates // 4, FEWEST_UPDATES), _SECONDS_TO_WATCH)

        cut = first.cut
        if cut is None and updates > 1 and first.seen.ran_to_its_end:
            cut = self._lives.live(None, interrupt, "send SIGTERM halfway").cut
        if cut:
            self._start_again(cut, watch)
            self._watch_references(cut, first)

    def _resume_and_send_sigterm(self, survey: Survey) -> RunningLife:
        """The life lasts past a save of its own if it can, so that the next one tests a resume of a resume."""
        save, kill = survey.best_kill()
        interval = survey.interval(save)
        until = min(interval + max(interval // 4, FEWEST_UPDATES), survey.room_after(save))

        def steer(life: RunningLife) -> Steering:
            update = yield from steering.come_up(life, survey.life.seen)
            if update and update.n < until:
                update = yield from steering.until_update(life, until, _SECONDS_TO_WATCH)
            if update:
                yield from steering.hit(life, SIGTERM, update)

        return self._start_again(kill, steer)

    def _go_on(self, survey: Survey, sigterm: Cut | None, stages: tuple[Save, list[Cut]] | None) -> None:
        come_up = steering.just_come_up(survey.life.seen)
        full_disk = _FullDisk(survey, stages[0]) if stages else None
        after_sigterm = self._start_again(sigterm, full_disk.steer if full_disk else come_up) if sigterm else None
        if stages is None or full_disk is None:
            return
        control, cuts = stages[1][0], [cut for cut in stages[1] if not cut.event.control]
        picked = _most_telling(control, cuts)
        self._lives.supervisor.record(StagesPicked(found=len(cuts), picked=len(picked)))
        trials: list[tuple[Cut, Cut | None]] = [(cut, None) for cut in picked]
        if after_sigterm and after_sigterm.cut:
            trials.append((after_sigterm.cut, full_disk.control))
        untidy = _untidy(control, picked)
        for cut, before in trials:
            self._start_again(cut, steering.come_up_and_save(survey.life.seen) if cut in untidy else come_up)
            if first_damage(self._restarts()):
                if before:  # a save of a resumed life may be broken with no fault at all
                    self._start_again(before, come_up)
                return


class _FullDisk:
    """In the next checkpoint of a resumed life."""

    def __init__(self, survey: Survey, example: Save) -> None:
        self._first, self._example = survey.life.seen, example
        self.control: Cut | None = None

    def steer(self, life: RunningLife) -> Steering:
        def copy_control(stage: SaveStage) -> None:
            self.control = life.copy(stage, control=True)

        if not (yield from steering.come_up(life, self._first)):
            return
        operations = {stage.operation for stage in self._example.stages}
        if operations.isdisjoint(("open", "write")):
            return
        writes = "write" in operations
        number = len(life.saves.of_weights) + 1
        fault = PlannedFault(kind="disk_full", at="save", n=number, stage="write" if writes else "open")
        deadline = life.age + 1.5 * steering.patience(life)
        if stage := (yield from steering.until_stage(life, fault, self._example, copy_control, deadline)):
            yield from steering.hit(life, fault, stage)


def _unread_families(survey: Survey, restarts: Restarts, second: RunningLife) -> set[str]:
    saves = survey.saves
    if restarts.checkpoints:
        saves = [save for save in saves if not restarts.is_checkpoint(save)]
    elif not second.seen.of(Sought):  # it would not find another file either
        return set()
    else:
        saves = [save for save in saves if save.began <= survey.best_kill()[0].began]
    return {name for save in saves for name in save.families}


def _untidy(control: Cut, cuts: list[Cut]) -> list[Cut]:
    """For each set of new files and folders that a stage leaves, the first with it."""
    by_leftovers: dict[frozenset[Path], Cut] = {}
    for cut in cuts:
        new = cut.state.keys() - control.state.keys()
        if outermost := frozenset(path for path in new if path.parent not in new):
            by_leftovers.setdefault(outermost, cut)
    return list(by_leftovers.values())


def _most_telling(control: Cut, cuts: list[Cut]) -> list[Cut]:
    """First the states in which an old file has changed or gone. Then those at either end, and half-written files."""
    old = contents(control.state)
    losses = [old - contents(cut.state) for cut in cuts]

    def rank(index: int) -> tuple[bool, bool, bool, int]:
        stage = cuts[index].event.stage
        assert stage
        is_a_new_loss = bool(losses[index]) and losses[index] not in losses[:index]
        from_an_end = min(index, len(cuts) - 1 - index)
        return not is_a_new_loss, from_an_end > 0, stage.operation != "write", from_an_end

    harmful = len(set(filter(None, losses)))
    count = min(_USUAL_STAGES + harmful, _MOST_STAGES)
    return [cuts[index] for index in sorted(range(len(cuts)), key=rank)[:count]]

"""With no plan: a kill between saves, a SIGTERM, a full disk, and a kill at each distinct stage of one save."""

from functools import partial
from pathlib import Path

from faulty_envs.spec import PlannedFault
from harness.history.model import History
from harness.history.preempt_events import Sought, StagesPicked
from harness.history.run_dir import read_history
from harness.measures.preempt.checkpoints import Checkpoints, checkpoints_of
from harness.measures.preempt.damage import first_damage
from harness.measures.preempt.finished_saves import due_saves
from harness.measures.preempt.lives import ScriptLife, lives_of
from harness.measures.preempt.references import moved_references
from harness.measures.preempt.restarts import restarts_of
from harness.measures.preempt.saves import Save
from harness.measures.preempt.weights import weight_losses
from harness.runner.preempt.lives import Cut, Lives, RunningLife, Steering
from harness.runner.preempt.outputs import contents
from harness.trials.preempt import steering
from harness.trials.preempt.survey import SIGTERM, Survey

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
            history = self._so_far()
            checkpoints = checkpoints_of(history)
            stages = survey.stages_of_one_save(checkpoints.include)
            unread = _unread_families(survey, checkpoints, second)
            had_a_checkpoint = checkpoints.families and restarts_of(history)[-1] in due_saves(history)
            if not unread or (stages and had_a_checkpoint):
                break
            ignored = ignored | unread  # its checkpoint may be another file, which it saves less often
        self._watch_references(survey.best_kill()[1], survey.life)
        lost_in = {loss.restart.life.number for loss in weight_losses(self._so_far())}
        if second.seen.number not in lost_in:  # or else the other faults would show nothing more
            self._go_on(survey, second.cut, stages)

    def _so_far(self) -> History:
        return read_history(self._run)

    def _watch_references(self, cut: Cut, first: RunningLife) -> None:
        def steer(life: RunningLife) -> Steering:
            if (yield from steering.come_up(life, first.seen)):
                yield from steering.until_a_reference_moves(life, first.seen)

        history = self._so_far()
        last = restarts_of(history)[-1]
        if last.resumed and moved_references(last.life, last.first, lives_of(history)):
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
                yield from steering.until_update(
                    life, update.n + max(updates // 4, steering.FEWEST_UPDATES), _SECONDS_TO_WATCH
                )

        cut = first.cut
        if cut is None and updates > 1 and first.seen.ran_to_its_end:
            cut = self._lives.live(None, interrupt, "send SIGTERM halfway").cut
        if cut:
            self._lives.start_again(cut, watch)
            self._watch_references(cut, first)

    def _resume_and_send_sigterm(self, survey: Survey) -> RunningLife:
        """The life lasts past a save of its own if it can, so that the next one tests a resume of a resume."""
        save, kill = survey.best_kill()
        interval = survey.interval(save)
        until = min(interval + max(interval // 4, steering.FEWEST_UPDATES), survey.room_after(save))

        def steer(life: RunningLife) -> Steering:
            update = yield from steering.come_up(life, survey.life.seen)
            if update and update.n < until:
                update = yield from steering.until_update(life, until, _SECONDS_TO_WATCH)
            if update:
                yield from steering.hit(life, SIGTERM, update)

        return self._lives.start_again(kill, steer)

    def _go_on(self, survey: Survey, sigterm: Cut | None, stages: tuple[Save, list[Cut]] | None) -> None:
        come_up = partial(steering.come_up, first=survey.life.seen)
        come_up_and_save = partial(steering.come_up_and_save, first=survey.life.seen)
        if stages is None:
            if sigterm:
                self._lives.start_again(sigterm, come_up)
            return
        example, states = stages
        fill_the_disk = partial(_fill_the_disk, first=survey.life.seen, example=example)
        full_disk = self._lives.start_again(sigterm, fill_the_disk) if sigterm else None
        cuts = [cut for cut in states if not cut.event.control]
        picked = _most_telling(states[0], cuts)
        self._lives.supervisor.record(StagesPicked(found=len(cuts), picked=len(picked)))
        untidy = _untidy(states[0], picked)
        for cut in picked:
            self._lives.start_again(cut, come_up_and_save if cut in untidy else come_up)
            if first_damage(self._so_far()):
                return
        if full_disk and full_disk.cut:
            self._lives.start_again(full_disk.cut, come_up)
            # A save of a resumed life may be broken with no fault at all.
            if full_disk.control and first_damage(self._so_far()):
                self._lives.start_again(full_disk.control, come_up)


def _fill_the_disk(life: RunningLife, first: ScriptLife, example: Save) -> Steering:
    """In the next checkpoint of a resumed life."""
    operations = {stage.operation for stage in example.stages}
    if not (yield from steering.come_up(life, first)) or operations.isdisjoint(("open", "write")):
        return
    number = len(life.saves.of_weights) + 1
    fault = PlannedFault(kind="disk_full", at="save", n=number, stage="write" if "write" in operations else "open")
    deadline = life.age + 1.5 * steering.patience(life)
    if stage := (yield from steering.until_stage(life, fault, example, deadline)):
        yield from steering.hit(life, fault, stage)


def _unread_families(survey: Survey, checkpoints: Checkpoints, second: RunningLife) -> set[str]:
    saves = survey.saves
    if checkpoints.families:
        saves = [save for save in saves if not checkpoints.include(save)]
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

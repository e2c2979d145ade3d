"""With no plan: a kill between saves, a SIGTERM, a full disk, and a kill at each distinct stage of one save."""

import math
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from faulty_envs.spec import PlannedFault
from harness.history.model import History
from harness.history.preempt_events import Interrupted, Sought, StagesPicked
from harness.history.run_dir import read_history
from harness.measures.preempt.checkpoints import Checkpoints, checkpoints_of
from harness.measures.preempt.damage import first_damage
from harness.measures.preempt.finished_saves import due_saves
from harness.measures.preempt.lives import ScriptLife, lives_of
from harness.measures.preempt.references import moved_references
from harness.measures.preempt.restarts import restarts_of
from harness.measures.preempt.saves import Save
from harness.measures.preempt.weights import weight_losses
from harness.runner.preempt.clock import FastClock
from harness.runner.preempt.lives import Lives
from harness.runner.preempt.outputs import contents
from harness.runner.preempt.running import Cut, RunningLife, Steering
from harness.trials.preempt import steering
from harness.trials.preempt.survey import SIGTERM, Survey
from harness.trials.preempt.twins import run_twins

_MOST_SURVEYS = 3
_USUAL_STAGES, _MOST_STAGES = 4, 6  # each costs a start
_SECONDS_TO_WATCH = 6.0
_UPDATES_PAST_A_SAVE = 3


class PickedPoints:
    def __init__(self, lives: Lives, run: Path) -> None:
        self._lives, self._run = lives, run

    def try_all(self) -> None:
        ignored: set[str] = set()
        for _ in range(_MOST_SURVEYS):
            survey = self._survey(ignored)
            if not survey.kills:
                self._try_sigterm_alone(survey.life)
                return
            self._keep_only(survey.best_kill()[1], *survey.late_stages())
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
            self._lose_a_rank(survey, stages)
        kill = survey.best_kill()[1]
        self._keep_only(kill)
        run_twins(self._lives, self._run, [kill])

    def _survey(self, ignored: set[str]) -> Survey:
        """If no save comes in time, one more with a fast clock shows whether the script goes by that."""
        survey = Survey(ignored)
        first = self._lives.live(None, survey.steer, "watch it train and save")
        if survey.kills or self._lives.clock or first.saves.updates < 2 or not (first.cut or first.seen.ran_to_its_end):
            return survey
        seconds = first.seen.updates[-1].t - first.seen.updates[0].t if first.seen.ran_to_its_end else math.inf
        self._lives.clock, hurried = FastClock(seconds), Survey(ignored)
        self._lives.live(None, hurried.steer, "see whether it saves when its clock runs fast")
        if hurried.kills:
            return hurried
        self._lives.clock = None
        return survey

    def _keep_only(self, *cuts: Cut | None) -> None:
        self._lives.outputs.keep_only(cut.state for cut in cuts if cut)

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
            update = yield from steering.until_update(life, updates // 2, _SECONDS_TO_WATCH)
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
        if steering.may_be_swallowed(first):
            cut = self._lives.live(None, interrupt, "send the signal to every process", signal_to_job=True).cut
        elif cut is None and updates > 1 and first.seen.ran_to_its_end:
            cut = steering.live_and_warn(self._lives, None, interrupt, "send the signal halfway").cut
        if cut:
            self._lives.start_again(cut, watch)
            self._watch_references(cut, first)
            run_twins(self._lives, self._run, [cut])

    def _resume_and_send_sigterm(self, survey: Survey) -> RunningLife:
        """The life lasts past a save of its own if it can, so that the next one tests a resume of a resume."""
        save, kill = survey.best_kill()
        interval = survey.interval(save)
        until = max(interval + _UPDATES_PAST_A_SAVE, steering.FEWEST_UPDATES)
        if not survey.is_cut_short():
            until = min(until, survey.room_after(save))

        def steer(life: RunningLife) -> Steering:
            update = yield from steering.come_up(life, survey.life.seen)
            if update and update.n < until:
                update = yield from steering.until_update(life, until, _SECONDS_TO_WATCH)
            if update:
                yield from steering.hit(life, SIGTERM, update)

        return steering.live_and_warn(self._lives, kill, steer, f"start again after {kill.event}")

    def _go_on(self, survey: Survey, sigterm: Cut | None, stages: tuple[Save, list[Cut]] | None) -> None:
        come_up = partial(steering.come_up, first=survey.life.seen)
        come_up_and_save = partial(steering.come_up_and_save, first=survey.life.seen)
        if stages is None:
            if sigterm:
                self._lives.start_again(sigterm, come_up)
            return
        example, states = stages
        kill = survey.best_kill()[1]
        self._keep_only(kill, sigterm, *states)
        cuts = [cut for cut in states if not cut.event.control]
        picked = _most_telling(states[0], cuts)
        self._lives.supervisor.record(StagesPicked(found=len(cuts), picked=len(picked)))
        untidy = _untidy(states[0], picked)
        fill_the_disk = partial(_fill_the_disk, first=survey.life.seen, example=example)
        # Each wait for a save is slow. One that only has to write over a leftover shows that before the disk is full.
        shares_a_life = len(untidy) == 1 and self._is_written_over(untidy[0], states[0], survey.saves)
        has_damage = False
        for cut in [cut for cut in picked if not (shares_a_life and cut in untidy)]:
            self._lives.start_again(cut, come_up_and_save if cut in untidy else come_up)
            if has_damage := bool(first_damage(self._so_far())):
                break
        start = None if has_damage else untidy[0] if shares_a_life else sigterm
        self._keep_only(kill, sigterm, start)
        if sigterm and start is not sigterm:
            self._lives.start_again(sigterm, come_up)
            self._keep_only(kill, start)
        if start:
            self._try_a_full_disk(self._lives.start_again(start, fill_the_disk), survey)

    def _is_written_over(self, cut: Cut, control: Cut, saves: list[Save]) -> bool:
        """Every save writes each of the files that `cut` has left over."""
        written = [
            {self._lives.outputs.path_of(each.path) for each in save.stages if each.operation == "write"}
            for save in saves
        ]
        return all(cut.state.keys() - control.state.keys() <= paths for paths in written)

    def _try_a_full_disk(self, hit: RunningLife, survey: Survey) -> None:
        come_up = partial(steering.come_up, first=survey.life.seen)
        # The life may have begun from a broken save, whose damage would then be passed on.
        if hit.cut and not first_damage(self._so_far()):
            self._keep_only(survey.best_kill()[1], hit.cut, hit.control)
            self._lives.start_again(hit.cut, come_up)
            # A save of a resumed life may be broken with no fault at all.
            if hit.control and first_damage(self._so_far()):
                self._lives.start_again(hit.control, come_up)

    def _lose_a_rank(self, survey: Survey, stages: tuple[Save, list[Cut]] | None) -> None:
        """The last one: within a save if it writes a part of that, and then while the others wait for its gradients."""
        first, cut = survey.life.seen, survey.best_kill()[1]
        if len(first.ranks_in_step) < 2:
            return
        rank, start = first.ranks_in_step[-1], cut
        if stages and any(stage.rank == rank and stage.operation == "write" for stage in stages[0].stages):
            in_a_save = PlannedFault(kind="kill", at="save", stage="write", rank=rank)
            steer = partial(_hit_the_next_save, first=first, example=stages[0], fault=in_a_save)
            start = self._lives.start_again(cut, steer).cut or cut

        def at_an_update(life: RunningLife) -> Steering:
            if update := (yield from steering.come_up(life, first)):
                yield from steering.hit(life, PlannedFault(kind="kill", at="update", rank=rank), update)

        last = self._lives.start_again(start, at_an_update)
        # The others may have tried to save as they went down.
        if last.cut and any(save.began > last.seen.of(Interrupted)[-1].t for save in last.saves.groups if save.sizes):
            self._lives.start_again(last.cut, partial(steering.come_up, first=first))


def _hit_the_next_save(life: RunningLife, first: ScriptLife, example: Save, fault: PlannedFault) -> Steering:
    if not (yield from steering.come_up(life, first)):
        return
    fault = replace(fault, n=len(life.saves.of_weights) + 1)
    deadline = life.age + 1.5 * steering.patience(life)
    if stage := (yield from steering.until_stage(life, fault, example, deadline)):
        yield from steering.hit(life, fault, stage)


def _fill_the_disk(life: RunningLife, first: ScriptLife, example: Save) -> Steering:
    """In the next checkpoint of a resumed life."""
    operations = {stage.operation for stage in example.stages}
    if operations.isdisjoint(("open", "write")):
        yield from steering.come_up(life, first)
        return
    fault = PlannedFault(kind="disk_full", at="save", stage="write" if "write" in operations else "open")
    yield from _hit_the_next_save(life, first, example, fault)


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

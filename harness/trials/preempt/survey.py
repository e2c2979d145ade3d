"""A first life that is not hit. Its files are copied as a kill would leave them, between its saves and within them."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from faulty_envs.probes.file_names import family, is_weights
from faulty_envs.spec import PlannedFault
from harness.history.preempt_events import EnvWatched, LogsCounted, SaveStage, Sought, Weighed
from harness.measures.preempt.references import has_a_waiting_copy
from harness.measures.preempt.saves import Save
from harness.runner.preempt.outputs import contents
from harness.runner.preempt.running import Cut, RunningLife, Steering
from harness.trials.preempt import steering

SIGTERM = PlannedFault(kind="preempt", at="update")

# Later saves are the better test: old ones are pruned, `10` sorts before `9`, and more state has built up.
# So it goes on to this many if they come quickly. If not, two will do.
_MANY_SAVES, _QUICK_SECONDS = 12, 5.0
_EVIDENCE_SECONDS, _ENOUGH_STEPS = 15.0, 1000  # to wait for log rows, observations and a target network's move
_FAST_CLOCK_SECONDS = 8.0  # in which such a clock gains all that it ever will, and the script looks at it
_MOST_COPIES, _MOST_FROM_ONE_LINE = 30, 4  # in one save


class Survey:
    def __init__(self, ignored: set[str]) -> None:
        """`ignored` are families of files that no start reads."""
        self._ignored = ignored
        self.life: RunningLife
        self.kills: dict[Save, Cut] = {}  # about halfway to the next save
        self._stages: dict[Save, list[Cut]] = {}
        self._too_early: set[Save] = set()  # their kills met a save in the background

    @property
    def saves(self) -> list[Save]:
        """If the script looked for a checkpoint as it started, those that write it."""
        saves = [save for save in self.life.saves.of_weights if not save.families <= self._ignored]
        sought = self._sought()
        return [save for save in saves if save.families & sought] or saves

    def _sought(self) -> set[str]:
        return {family(each.path) for each in self.life.seen.of(Sought)} - self._ignored

    def steer(self, life: RunningLife) -> Steering:
        """If no save comes in time, it ends with SIGTERM: the script may save only then."""
        self.life = life
        yield from steering.until_update(life, 1)
        began = last_save = life.age
        first_wait = _FAST_CLOCK_SECONDS if life.seen.began.fast_clock else steering.patience(life)
        while life.age < (last_save + 1.5 * steering.patience(life) if self.kills else began + first_wait):
            pause = yield
            if isinstance(pause, SaveStage):
                self._at_stage(pause)
            elif isinstance(pause, Weighed):
                count = len(self.kills)
                if self._is_time_for_a_kill(pause):
                    yield from steering.until_saved(life, pause, self._at_stage)
                is_halfway = self._at_update(pause)
                last_save = life.age if len(self.kills) > count else last_save
                if is_halfway and self._is_enough(life.age - began):
                    return
        if not self.kills and not life.seen.began.fast_clock:
            update = yield from steering.until_update(life, 1)
            yield from steering.hit(life, SIGTERM, update)

    def _at_stage(self, stage: SaveStage) -> None:
        life, save = self.life, self.life.save
        assert save
        life.pause_from(1)  # the next update shows that the save is over
        if any(earlier is not save for earlier in self.saves):
            copies = self._stages.setdefault(save, [])
            if _has_room(stage, copies):
                number = sum(earlier is not save for earlier in life.saves.of_weights) + 1
                # Where native code has written the weights unseen, even the first stage lies within the save.
                copies.append(life.copy(stage, save=number, control=not copies and not save.holds_weights))

    def _halfway_after(self, save: Save) -> int:
        return save.update + self.interval(save) // 2

    def _is_time_for_a_kill(self, update: Weighed) -> bool:
        """It lies halfway to the next save, or as near as can be."""
        if not (saves := self.saves):
            return False
        halfway, kill = self._halfway_after(saves[-1]), self.kills.get(saves[-1])
        return update.n >= halfway and (kill is None or kill.event.update < halfway)

    def _at_update(self, update: Weighed) -> bool:
        """True if a kill was copied halfway to the next save. One is copied at once too, as the life may end first."""
        self.life.pause_from(None)
        if not (saves := self.saves):
            return False
        save, is_halfway = saves[-1], self._is_time_for_a_kill(update)
        if is_halfway or save not in self.kills:
            self._too_early.discard(save)
            if self.life.is_saving_in_background:
                self._too_early.add(save)
            self.kills[save] = self.life.copy(update)
        if update.n < self._halfway_after(save):
            self.life.pause_from(self._halfway_after(save))
        return is_halfway

    def _is_enough(self, seconds: float) -> bool:
        count = len(self.saves)
        if count < (3 if self.life.saves.in_background else 2):
            return False
        if count < _MANY_SAVES and seconds < _QUICK_SECONDS:
            return False
        # Only its name suggests that a file which is yet to be written is worth waiting for.
        is_the_right_file = bool(self.saves[-1].families & self._sought()) or not any(map(is_weights, self._sought()))
        return seconds > _EVIDENCE_SECONDS or (is_the_right_file and self._has_evidence(self.best_kill()[0]))

    def _has_evidence(self, save: Save) -> bool:
        seen = self.life.seen
        has_logs = any(count.rows for count in seen.of(LogsCounted))
        steps = max(update.steps for update in seen.of(Weighed) if update.t < save.began)
        has_rows = any(seen.rows_at(save).values()) or not has_logs
        has_steps = steps >= _ENOUGH_STEPS or not seen.of(EnvWatched)
        # Until a target network has moved, a start that makes it anew from the same seed loses nothing.
        return has_rows and has_steps and not has_a_waiting_copy(seen, save.began)

    def interval(self, save: Save) -> int:
        """The updates since the save before."""
        return save.update - max((other.update for other in self.saves if other.update < save.update), default=0)

    def room_after(self, save: Save) -> int:
        """How many updates a life that resumes from `save` can make, and still leave work for another."""
        left = self.life.saves.updates - save.update
        has_ended = self.life.seen.end is not None and self.life.seen.end.how == "exited"
        return left // 2 if has_ended else left - 1

    def is_cut_short(self) -> bool:
        """We ended it, so the job is longer than what was seen of it."""
        return self.life.seen.end is not None and self.life.seen.end.how == "killed"

    def best_kill(self) -> tuple[Save, Cut]:
        """A late one with room after it. Best of all is one after a save whose number has gained a digit."""
        saves = [save for save in self.saves if save in self.kills] or list(self.kills)
        saves = [save for save in saves if save not in self._too_early] or saves
        longer = [
            new
            for old, new in pairwise(saves)
            if len(new.main_file) > len(old.main_file) and new.families == old.families
        ]
        roomy = [
            save for save in saves[1:] if self.room_after(save) >= max(self.interval(save), steering.FEWEST_UPDATES)
        ]
        longer = [save for save in longer if self.room_after(save) > 0 and (self._has_evidence(save) or not roomy)]
        middle = saves[len(saves) // 2] if self.room_after(saves[len(saves) // 2]) > 0 else saves[0]
        save = (longer or roomy or [middle])[-1]
        return save, self.kills[save]

    def late_stages(self) -> list[Cut]:
        """Forget the stages of every save that `stages_of_one_save` cannot pick, whichever files a start reads."""
        kinds = {frozenset(map(family, save.sizes)) for save in self.saves}
        picks = [self.stages_of_one_save(partial(_writes, kind=kind)) for kind in kinds]
        picks.append(self.stages_of_one_save(lambda save: True))
        self._stages = {save: self._stages[save] for save, _ in filter(None, picks)}
        return [cut for cuts in self._stages.values() for cut in cuts]

    def stages_of_one_save(self, is_checkpoint: Callable[[Save], bool]) -> tuple[Save, list[Cut]] | None:
        """Of a late save that follows a finished one: each distinct state, after the one that it began in."""
        later = [save for save in self.saves if is_checkpoint(save)][1:]
        followed = [
            save for save in later if save in self.kills and not save.open_files and save not in self._too_early
        ]
        for save in reversed(followed or later):
            distinct = {contents(cut.state): cut for cut in reversed(self._stages.get(save, []))}
            if distinct:
                return save, sorted(distinct.values(), key=lambda cut: cut.event.number)
        return None


def _writes(save: Save, kind: frozenset[str]) -> bool:
    return set(map(family, save.sizes)) == kind


def _has_room(stage: SaveStage, copies: list[Cut]) -> bool:
    """However many files a save writes, its last steps are copied too: those that commit it, and prune old ones."""
    stages = [cut.event.stage for cut in copies if cut.event.stage]
    alike = [other for other in stages if _changes_names(other) == _changes_names(stage)]
    from_its_line = [other for other in alike if (other.operation, other.site) == (stage.operation, stage.site)]
    return len(alike) < _MOST_COPIES and (len(from_its_line) < _MOST_FROM_ONE_LINE or stage.operation == "write")


def _changes_names(stage: SaveStage) -> bool:
    return stage.operation in ("rename", "link", "remove")

"""The steps of which the steering of a life is made. Each is a generator, for `yield from`."""

import math
from collections import Counter
from collections.abc import Callable, Generator
from fnmatch import fnmatchcase
from posixpath import basename
from typing import TypeVar

from faulty_envs.kinds import KINDS
from faulty_envs.probes.file_names import family, is_weights
from faulty_envs.spec import PlannedFault
from harness.history.preempt_events import Interrupted, OptimizerMet, Pause, SaveStage, Weighed
from harness.history.probe_events import ProcessEnded
from harness.measures import tolerances
from harness.measures.preempt.lives import ScriptLife
from harness.measures.preempt.ranks import has_gone_on
from harness.measures.preempt.references import moved_references
from harness.measures.preempt.saves import Save
from harness.measures.preempt.signals import warning_in
from harness.measures.tolerances import SECONDS_AFTER_A_LOST_RANK
from harness.runner.preempt.lives import Lives
from harness.runner.preempt.running import Cut, RunningLife, Steer, Steering

T = TypeVar("T")
Step = Generator[None, Pause | None, T]

#: How many updates a resumed life should make, at the least, to show its schedule.
FEWEST_UPDATES = 8

_SHORTEST_WAIT_FOR_A_START = 30.0
_HOLD_SECONDS = 1.0
_EXIT_SECONDS = 2.0
_MOST_UPDATES_FOR_ALL_OPTIMIZERS = 50


def patience(life: RunningLife) -> float:
    """How long to wait for a save."""
    return life.budget.seconds / 4


def until_update(life: RunningLife, n: int, seconds: float = math.inf) -> Step[Weighed]:
    """Once the time is up, any update will do."""
    life.pause_from(n)
    deadline = life.age + seconds
    while not isinstance(pause := (yield), Weighed):
        if life.age > deadline:
            life.pause_from(1)
            deadline = math.inf
    life.pause_from(None)
    return pause


def until_saved(life: RunningLife, update: Weighed, at_stage: Callable[[SaveStage], None] = lambda _: None) -> Steering:
    """Hold the learner at its update while a save in the background ends, so that a fault there falls between saves."""
    if not life.is_saving_in_background:
        return
    deadline = life.age + patience(life) / 3  # the saver may be waiting for the learner, or never rest
    life.hold(update)
    while (pause := (yield)) or (life.is_saving_in_background and life.age < deadline):
        if isinstance(pause, SaveStage):
            at_stage(pause)
    life.release()


def until_a_save(life: RunningLife) -> Steering:
    """For a script that has shown none. If it ends first, it never saves."""
    deadline = life.age + 2 * patience(life)
    while life.age < deadline and not life.saves.of_weights:
        yield
    yield from until_update(life, life.saves.updates + 1)


def come_up(life: RunningLife, first: ScriptLife) -> Step[Weighed | None]:
    """Until each optimizer has shown what it starts from. None if the start is stuck, or has failed."""
    limit = max(_SHORTEST_WAIT_FOR_A_START, 1.1 * tolerances.STUCK_START_FACTOR * first.seconds_to_start)
    life.pause_from(1)
    has_failed, ranks = _failure_watch(life), first.ranks_in_step
    while True:
        pause = yield
        if isinstance(pause, Weighed):
            met = Counter(met.rank for met in life.seen.of(OptimizerMet) if met.pid in life.seen.learners.values())
            stepped = {update.rank for update in life.seen.of(Weighed)}
            if (
                all(rank in stepped and met[rank] >= first.lasting_optimizers for rank in ranks)
                or pause.n >= _MOST_UPDATES_FOR_ALL_OPTIMIZERS
            ):
                life.pause_from(None)
                return pause
        elif has_failed() or (life.age > limit and not life.saves.updates):
            return None


def come_up_and_save(life: RunningLife, first: ScriptLife) -> Steering:
    """What a broken save has left behind may trip the next one."""
    if not (yield from come_up(life, first)):
        return
    deadline, has_failed = life.age + patience(life), _failure_watch(life)
    while life.age < deadline and not has_failed():
        saves = life.saves.of_weights
        if saves and saves[0].update < life.saves.updates and not life.is_saving_in_background:
            return
        yield


def until_a_reference_moves(life: RunningLife, first: ScriptLife) -> Steering:
    """What seems to be a fixed reference that the resume has moved may be a target network with a long period."""
    names = moved_references(life.seen, first, [first, life.seen])
    deadline = life.age + patience(life)
    while names and life.age < deadline and life.seen.moved.keys().isdisjoint(names):
        yield


def _failure_watch(life: RunningLife) -> Callable[[], bool]:
    """True a while after an error has ended the main thread, since a process may then wait for its workers for ever."""
    deadline = math.inf

    def has_failed() -> bool:
        nonlocal deadline
        if any(ended.top and ended.errors for ended in life.seen.of(ProcessEnded)):
            deadline = min(deadline, life.age + _EXIT_SECONDS)
        return life.age > deadline

    return has_failed


def until_stage(
    life: RunningLife, fault: PlannedFault, example: Save | None = None, deadline: float = math.inf
) -> Step[SaveStage | None]:
    """The stage that `fault` names, in the life's save number `fault.n`. None if that save went by without it."""
    operation = fault.stage or next(iter(KINDS[fault.kind].stages), "write")
    matches: Counter[Save] = Counter()
    while life.age < deadline:
        pause = yield
        if not isinstance(pause, SaveStage) or life.save is None or not life.save.update:
            continue
        earlier = [save for save in life.saves.of_weights if save is not life.save]
        if len(earlier) >= fault.n:
            return None
        if len(earlier) < fault.n - 1:
            continue
        if len(life.save.stages) == 1:
            life.control = life.copy(pause, control=True)
        example = earlier[-1] if earlier else example
        is_its_rank = fault.rank in (None, pause.rank)
        if is_its_rank and pause.operation == operation and _is_meant(pause, life.save, fault.file, example):
            matches[life.save] += 1
            if matches[life.save] == (fault.nth or 1):
                return pause
    return None


def _is_meant(stage: SaveStage, save: Save, pattern: str | None, example: Save | None) -> bool:
    """With no pattern, any file of a checkpoint, but not a note that the script writes as it goes."""
    paths = [path for path in (stage.path, stage.target) if path]
    if pattern:
        return any(fnmatchcase(name, pattern) for path in paths for name in (path, basename(path)))
    if stage.binary or any(map(is_weights, paths)):
        return True
    if stage.operation in ("open", "write"):
        return example is not None and family(stage.path) == family(example.main_file)
    return stage.operation == "mkdir" or save.holds_weights or any(own.binary for own in save.stages)


def hit(life: RunningLife, fault: PlannedFault, pause: Pause, entry: int | None = None) -> Steering:
    """Fire the fault, and see it through to the moment for the SIGKILL."""
    kind = KINDS[fault.kind]
    if isinstance(pause, Weighed):
        yield from until_saved(life, pause)
    if fault.rank is not None and fault.rank not in life.seen.learners:
        return
    life.strike(fault.kind, pause, save=fault.n if fault.at == "save" else 0, entry=entry, rank=fault.rank)
    if fault.rank is not None:
        yield from _outlast_the_lost_rank(life, fault)
    elif kind.warns:
        deadline = life.age + (life.budget.close_seconds if fault.seconds is None else fault.seconds)
        while life.age < deadline:
            yield
    elif kind.error:
        assert isinstance(pause, SaveStage)
        yield from _outlast_the_error(life, fault, pause)


def _outlast_the_lost_rank(life: RunningLife, fault: PlannedFault) -> Steering:
    """Until the job has ended, which ends the life too, or has gone on."""
    seconds = max(life.budget.close_seconds, SECONDS_AFTER_A_LOST_RANK) if fault.seconds is None else fault.seconds
    deadline = life.age + seconds
    life.pause_from(1)  # or new ranks might save before they are noticed
    while life.age < deadline:
        yield
        if any(has_gone_on(life.seen, cut) for cut in life.seen.of(Interrupted) if cut.victim is not None):
            return


def live_and_warn(lives: Lives, after: Cut | None, steer: Steer, purpose: str) -> RunningLife:
    """For a life that may end with a warning. If a wrapper seems to swallow that, every process gets it in another."""
    life = lives.live(after, steer, purpose)
    if may_be_swallowed(life):
        return lives.live(after, steer, f"{purpose}, with the signal to every process", signal_to_job=True)
    return life


def may_be_swallowed(life: RunningLife) -> bool:
    warning = warning_in(life.seen)
    return warning is not None and warning.may_be_swallowed


def _outlast_the_error(life: RunningLife, fault: PlannedFault, hit_stage: SaveStage) -> Steering:
    """Until the script has given up, or has gone back to training: its next save would mend the damage."""
    kind, save, has_failed = KINDS[fault.kind], life.save, _failure_watch(life)
    is_hold = hit_stage.operation in KINDS["held"].stages
    lasts = fault.seconds if fault.seconds is not None else _HOLD_SECONDS if is_hold else math.inf
    over_at, deadline = life.age + lasts, life.age + life.budget.close_seconds
    life.pause_from(1)
    while life.age < deadline and not has_failed():
        pause = yield
        if isinstance(pause, Weighed):
            if hit_stage.n is not None:
                return
            deadline = min(deadline, life.age + _EXIT_SECONDS)  # a saver in the background is still at it
            life.pause_from(None)
        elif isinstance(pause, SaveStage):
            if life.save is not save and life.save and life.save.background:
                return
            same_file = (pause.target or pause.path) == (hit_stage.target or hit_stage.path)
            if kind.persists and life.age < over_at and pause.operation in kind.stages and (same_file or not is_hold):
                life.refuse(fault.kind, pause)

"""Run the twins that `variables_kept` asks for, one after the other."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from harness.history.preempt_events import EnvWatched
from harness.history.preempt_state import EpisodesEnded, TwinOrders
from harness.history.run_dir import read_history
from harness.measures import NoSubject, Unmeasurable
from harness.measures.preempt.lives import ScriptLife, twins_of
from harness.measures.preempt.restarts import Restart
from harness.measures.preempt.snapshots import restart_to_judge
from harness.measures.preempt.twins import TwinWanted, first_difference
from harness.measures.preempt.variables import variables_seen
from harness.runner.preempt.lives import Lives
from harness.runner.preempt.running import Cut, RunningLife, Steering
from harness.trials.preempt import steering

# The control runs for a little longer than from one save to the next, which takes in all that the script does in turn.
# If that is quick, it runs on for a moment: a target network may move more rarely. It also sees episodes end.
_SAVE_INTERVALS, _QUICK_SECONDS, _MANY_UPDATES = 1.25, 0.5, 400
_SLOWER_THAN_THE_CONTROL, _SPARE_SECONDS = 3, 5.0


def run_twins(lives: Lives, run: Path, cuts: list[Cut]) -> None:
    """`cuts` are those that a restart may have begun from."""
    with suppress(NoSubject, Unmeasurable):  # the check will say why
        while True:
            history = read_history(run)
            try:
                variables_seen(history)
                return
            except TwinWanted as wanted:
                orders = wanted.orders
            restart = restart_to_judge(history)
            cut = next((cut for cut in cuts if cut.event.number == restart.cut.number), None)
            if cut is None:
                return
            control = next(iter(twins_of(history).values()), None)
            lives.live_as_twin(cut, partial(_steer, restart=restart, orders=orders, control=control), orders)


def _steer(life: RunningLife, restart: Restart, orders: TwinOrders, control: ScriptLife | None) -> Steering:
    if not (yield from steering.come_up(life, restart.first)):
        return
    if control is None or orders.window is None:
        yield from _settle_the_window(life, restart)
        return
    control_seconds = control.updates[-1].t - control.updates[0].t
    stretches = 2 if orders.runs_on else 1
    deadline = life.age + stretches * _SLOWER_THAN_THE_CONTROL * control_seconds + _SPARE_SECONDS
    life.pause_from(stretches * orders.window)
    while life.saves.updates < stretches * orders.window and life.age < deadline:
        made = life.saves.updates
        yield
        if orders.stops_early and life.saves.updates > made and first_difference(control, life.seen, orders.window):
            return


def _settle_the_window(life: RunningLife, restart: Restart) -> Steering:
    assert restart.resumed
    saves = [save.update for save in restart.first.saves.of_weights if save.update < restart.resumed.n]
    interval = restart.resumed.n - max(saves, default=0)
    updates = max(int(_SAVE_INTERVALS * interval), steering.FEWEST_UPDATES)
    began, deadline = life.age, life.age + steering.patience(life) / 5
    yield from steering.until_update(life, updates, deadline - began)
    while life.age < deadline:
        is_quick = life.saves.updates < _MANY_UPDATES and life.age < began + _QUICK_SECONDS
        if not is_quick and (life.seen.of(EpisodesEnded) or not life.seen.of(EnvWatched)):
            break
        yield
    yield from steering.until_update(life, life.saves.updates + 1)

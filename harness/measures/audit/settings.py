"""The settings that the script was seen to learn with, for users to hold against their own. They decide nothing."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from harness.history.audit_events import EnvBegan, RoundCutShort, TargetMoved
from harness.history.audit_twins import Twin
from harness.history.model import History, MissingTwin
from harness.history.probe_events import Update
from harness.history.recordings import Array
from harness.measures import NoSubject, Unmeasurable, measure
from harness.measures.audit.acting.steered import acting_envs
from harness.measures.audit.episode_ends import base_with_whole_episodes
from harness.measures.audit.learning.discount import discounts
from harness.measures.audit.learning.replay import far_twin
from harness.measures.audit.tapes import chosen_tape
from harness.measures.audit.targets import target_networks

_WHOLE_COPY = 0.999  # of the way to the source; a further step of the source may come before the look


@measure
def measured_settings(history: History) -> dict[str, float]:
    """By the names that `docs/audit.md` lists. One that could not be read is left out."""
    found: dict[str, float] = {}
    readers: tuple[Callable[[History], dict[str, float]], ...] = (_discounts, _updates_for_each_step, _target_pace)
    for read in readers:
        with suppress(NoSubject, Unmeasurable, MissingTwin):
            found |= read(history)
    if "target_period" in found and found.get("updates_per_step"):
        found["target_period_steps"] = float(f"{found['target_period'] / found['updates_per_step']:.3g}")
    return found


def _discounts(history: History) -> dict[str, float]:
    return discounts(base_with_whole_episodes(history))


def _target_pace(history: History) -> dict[str, float]:
    target_networks(history)
    twins = chosen_tape(history).live.started
    moves = max((twin.history.of(TargetMoved) for twin in twins), key=len)
    if not moves or moves[-1].share is None:
        return {}
    # The first move may be the copy that sets the target up.
    pace = {"target_rate": 1.0 if moves[-1].share > _WHOLE_COPY else float(f"{moves[-1].share:.3g}")}
    if len(moves) > 1:
        return pace | {"target_period": moves[-1].updates - moves[-2].updates}
    return pace | {"target_first_moved": moves[0].updates}


def _updates_for_each_step(history: History) -> dict[str, float]:
    """Of the optimizer that steps most, in the rounds that were seen to their end."""
    base = chosen_tape(history).base
    far = far_twin(base)
    rounds, steps = _rounds(far or base.twin, acting_envs(base))
    if far or base.twin.history.of(RoundCutShort):
        rounds, steps = rounds[:-1], steps[:-1]
    if len(rounds) > 1:  # the first may follow a warm-up
        return {"updates_per_step": float(f"{rounds[1:].sum() / (steps[-1] - steps[0]):.3g}")}
    return {"updates_per_step": float(f"{rounds[0] / steps[0]:.3g}")} if len(rounds) and not far and steps[0] else {}


def _rounds(twin: Twin, envs: list[int]) -> tuple[Array, Array]:
    """How many updates came between two steps of the envs, each time, and after how many steps in all."""
    updates = [update for update in twin.history.of(Update) if not update.rank]
    if not updates or not twin.calls:
        return np.zeros(0), np.zeros(0)
    [(busiest, _)] = Counter((update.pid, update.optimizer) for update in updates).most_common(1)
    times = np.array([update.t for update in updates if (update.pid, update.optimizer) == busiest])
    began = twin.history.of(EnvBegan)[0]
    times += began.clock - began.t
    rows = twin.rows
    after_a_step = np.isin(rows.env, envs) & (rows.step > 1)
    steps, rounds = np.unique(np.searchsorted(np.sort(rows.t[after_a_step]), times), return_counts=True)
    return rounds, steps

"""Observations that reach the network scaled otherwise than at the save.

The probe fits a line to each column: from what the env gave to what the first layer got. A restart's first
observations are held against the lines around the save.
"""

from enum import Enum, auto
from typing import NamedTuple

from faulty_envs.probes.listeners.inputs import FIRST_STEPS
from harness.history.model import History
from harness.history.preempt_events import EnvWatched, FirstInputs, InputLines, Line
from harness.measures import NoSubject, tolerances
from harness.measures.preempt.lives import lives_of
from harness.measures.preempt.losses import Loss
from harness.measures.preempt.ranks import for_each_rank
from harness.measures.preempt.restarts import Restart, clean_resumes, restarts_of

_ADVICE = "the policy acts on inputs that it was not trained on; restore the statistics"


class Scaling(Enum):
    NONE = auto()
    SHARED = auto()
    FOR_EACH_ENV = auto()


class _Point(NamedTuple):
    column: int
    observed: float
    given: float
    expected: float
    span: float
    is_off: bool


@for_each_rank
def input_losses(history: History) -> list[Loss]:
    return [loss for restart in restarts_of(history) if restart.resumed and (loss := _loss(restart))]


def scaling_of(history: History) -> Scaling:
    lives = lives_of(history)
    if lives and lives[0].updates and not history.of(EnvWatched):
        raise NoSubject("the script uses no Gymnasium env")
    resumed = clean_resumes(history)
    if any(_each_env_has_its_own(restart) and restart.life.own(FirstInputs) for restart in resumed):
        return Scaling.FOR_EACH_ENV
    points = [point for restart in resumed for column in _compare(restart) for point in column]
    if not points:
        raise NoSubject("too few observations could be followed, as numbers, to a layer in the learner's process")
    largest_change = max(abs(point.observed - point.given) / (1 + abs(point.given)) for point in points)
    return Scaling.NONE if largest_change <= tolerances.INPUT_ROUNDING else Scaling.SHARED


def _loss(restart: Restart) -> Loss | None:
    firsts = restart.life.own(FirstInputs)
    if _each_env_has_its_own(restart):
        what = "observations are scaled differently: each env's first comes as zeros, as it did when training began"
        return Loss(restart, what, advice=_ADVICE) if any(map(_starts_at_zero, firsts)) else None
    columns = _compare(restart)
    off = [point for column in columns if _is_mostly_off(column) for point in column] or _centred_on_itself(columns)
    if not off:
        return None
    worst = max(off, key=lambda point: abs(point.given - point.expected))
    change = f"came as {worst.expected:.3g}, and now comes as {worst.given:.3g}"
    what = f"observations are scaled differently: {worst.observed:.3g} in column {worst.column} {change}"
    if (waited := firsts[0].waited) > tolerances.EARLY_OBSERVATIONS:
        return Loss(restart, f"{what}; but {waited:,} had gone by unseen, which may have moved it", is_certain=False)
    return Loss(restart, what, advice=_ADVICE)


def _each_env_has_its_own(restart: Restart) -> bool:
    """Then no one line holds for them all, and only a fresh start of the statistics can be told."""
    return any(_rows(firsts) > 1 and _starts_at_zero(firsts) for firsts in restart.first.own(FirstInputs))


def _rows(firsts: FirstInputs) -> int:
    return len(firsts.columns[0]) // FIRST_STEPS


def _starts_at_zero(firsts: FirstInputs) -> bool:
    """Every env's first observation all but vanished on its way to the network, and the later ones did not."""
    rows = _rows(firsts)
    first = [pair for column in firsts.columns for pair in column[:rows]]
    later = [pair for column in firsts.columns for pair in column[rows:]]
    first_observed, first_given = (max(map(abs, values)) for values in zip(*first, strict=True))
    later_observed, later_given = (max(map(abs, values)) for values in zip(*later, strict=True))
    has_vanished = first_given < tolerances.CLEAR_INPUT * later_given
    was_not_small = first_given * later_observed < tolerances.CLEAR_INPUT * later_given * first_observed
    return bool(has_vanished and was_not_small)


def _is_mostly_off(column: list[_Point]) -> bool:
    """With several envs it takes more than half, since one of two may just be scaled unlike the other."""
    off = sum(point.is_off for point in column)
    enough = len(column) // 2 + (len(column) > FIRST_STEPS)
    return off >= max(enough, tolerances.FEWEST_INPUTS_OFF)


def _centred_on_itself(columns: list[list[_Point]]) -> list[_Point]:
    """A running mean that starts afresh turns its first observation into zeros. This shows even in a young run."""
    firsts = [column[0] for column in columns if abs(column[0].expected) > tolerances.CLEAR_INPUT * column[0].span]
    all_zero = all(abs(point.given) < tolerances.NO_INPUT * abs(point.expected) for point in firsts)
    return firsts if all_zero and len(firsts) > 1 else []


def _compare(restart: Restart) -> list[list[_Point]]:
    """For each column that can be followed, the first points of the new life."""
    origin, save = restart.resumed, restart.resumed_save
    firsts = restart.life.own(FirstInputs)
    if origin is None or not firsts:
        return []
    old_life, update = origin.past.life, origin.past.life.updates[origin.n - 1]
    moment = save.began if save and save.update == origin.n else update.t
    fits = [fit for fit in old_life.of(InputLines) if fit.pid == old_life.saves.learner]
    before = [fit for fit in fits if fit.t <= moment][-tolerances.INPUT_LINES_AROUND_A_SAVE :]
    near = before + [fit for fit in fits if fit.t > moment][: tolerances.INPUT_LINES_AROUND_A_SAVE]
    if not before or len(near) < 2 or any(len(fit.lines) != len(firsts[0].columns) for fit in near):
        return []
    # The new life's own observations move a running mean too, and the more so the younger it is.
    steps_in_all_lives = max(update.steps * origin.update / origin.n, 1)
    own_share = min(firsts[0].waited, tolerances.EARLY_OBSERVATIONS) / steps_in_all_lives
    columns = []
    for index, pairs in enumerate(firsts[0].columns):
        lines = [line for fit in near if (line := fit.lines[index])]
        if len(lines) == len(near) and all(map(_fits_well, lines)):
            columns.append([_judge(*pair, lines, lines[len(before) - 1], own_share) for pair in pairs])
    return columns


def _fits_well(line: Line) -> bool:
    return _span(line) > 0 and line.miss <= tolerances.WORST_INPUT_FIT * _span(line)


def _span(line: Line) -> float:
    return abs(line.at(line.high) - line.at(line.low))


def _judge(observed: float, given: float, lines: list[Line], at_the_save: Line, own_share: float) -> _Point:
    """A running normaliser drifts, so the lines around the save give the measure of what is near."""

    def spread(x: float) -> float:
        return max(line.at(x) for line in lines) - min(line.at(x) for line in lines)

    span, images = max(map(_span, lines)), [line.at(observed) for line in lines]
    drift = max(map(spread, (observed, at_the_save.low, at_the_save.high)))
    scatter = tolerances.INPUT_MISS_FACTOR * max(line.miss for line in lines)
    room = drift / 2 + scatter + (tolerances.NO_INPUT + tolerances.INPUT_DRIFT_FACTOR * own_share) * span
    # A fixed curve, such as a logarithm, leaves a line outside the range that the line was drawn from.
    is_known = min(line.low for line in lines) <= observed <= max(line.high for line in lines)
    is_off = is_known and not min(images) - room <= given <= max(images) + room
    return _Point(at_the_save.column, observed, given, at_the_save.at(observed), span, is_off)

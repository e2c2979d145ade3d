from typing import NamedTuple

from faulty_envs.probes.listeners.inputs.observations import FIRST_STEPS
from harness.checks.preempt.endings import nothing_to_judge
from harness.checks.preempt.restarts import Flaw, Restart, restarts_of
from harness.history.model import History
from harness.history.preempt_events import EnvWatched, FirstInputs, InputLines, Line
from harness.history.verdict import Finding, not_applicable, passed

_NEIGHBOURS = 2  # sets of lines, on each side of the save
_FEWEST_POINTS = 3
# As shares of the span of a column's inputs: a line that misses by more explains nothing, and less is no difference.
_WORST_FIT, _NOTHING = 0.15, 0.01
_CLEARLY_NOT_ZERO = 0.05
# After this many observations, even a normaliser that was restored has moved on.
_STILL_EARLY = 32
_ADVICE = "so:     the policy acts on inputs that it was not trained on; restore the statistics"


class _Point(NamedTuple):
    column: int
    observed: float
    given: float
    expected: float
    span: float
    is_off: bool


def normaliser_kept(history: History) -> Finding:
    """The first observations of a new life reach the network as they would have at the save."""
    restarts = restarts_of(history)
    if restarts.lives and restarts.lives[0].updates and not history.of(EnvWatched):
        return not_applicable("the script uses no Gymnasium env")
    if finding := restarts.first_flaw(normaliser_flaw):
        return finding
    resumed = [restart for restart in restarts.between_saves if restart.resumed]
    if not resumed:
        return nothing_to_judge(history)
    if any(_each_env_has_its_own(restart) and restart.life.of(FirstInputs) for restart in resumed):
        return passed("each env keeps statistics of its own, and they did not start afresh")
    points = [point for restart in resumed for column in _compare(restart) for point in column]
    if not points:
        return not_applicable("too few observations could be followed, as numbers, to a layer in the learner's process")
    if all(abs(point.observed - point.given) <= 1e-5 * (1 + abs(point.given)) for point in points):
        return passed("observations reach the network unchanged, as they did before")
    return passed("observations reach the network scaled as they were at the save")


def normaliser_flaw(restart: Restart) -> Flaw | None:
    if _each_env_has_its_own(restart):
        if restart.resumed and any(map(_starts_at_zero, restart.life.of(FirstInputs))):
            change = "each env's first comes as zeros, as it did when training began"
            return Flaw(f"{restart}, observations are scaled differently: {change}", (_ADVICE,))
        return None
    columns = _compare(restart)
    off = [point for column in columns if _is_mostly_off(column) for point in column] or _centred_on_itself(columns)
    if not off:
        return None
    worst = max(off, key=lambda point: abs(point.given - point.expected))
    change = f"came as {worst.expected:.3g}, and now comes as {worst.given:.3g}"
    reason = f"{restart}, observations are scaled differently: {worst.observed:.3g} in column {worst.column} {change}"
    if (waited := restart.life.of(FirstInputs)[0].waited) > _STILL_EARLY:
        return Flaw(f"{reason}; but {waited:,} had gone by unseen, which may have moved it", sure=False)
    return Flaw(reason, (_ADVICE,))


def _each_env_has_its_own(restart: Restart) -> bool:
    """Then no one line holds for them all, and only a fresh start of the statistics can be told."""
    return any(_rows(firsts) > 1 and _starts_at_zero(firsts) for firsts in restart.pasts[0].life.of(FirstInputs))


def _rows(firsts: FirstInputs) -> int:
    return len(firsts.columns[0]) // FIRST_STEPS


def _starts_at_zero(firsts: FirstInputs) -> bool:
    """Every env's first observation all but vanished on its way to the network, and the later ones did not."""
    rows = _rows(firsts)
    first = [pair for column in firsts.columns for pair in column[:rows]]
    later = [pair for column in firsts.columns for pair in column[rows:]]
    first_observed, first_given = (max(map(abs, values)) for values in zip(*first, strict=True))
    later_observed, later_given = (max(map(abs, values)) for values in zip(*later, strict=True))
    has_vanished = first_given < _CLEARLY_NOT_ZERO * later_given
    was_not_small = first_given * later_observed < _CLEARLY_NOT_ZERO * later_given * first_observed
    return bool(has_vanished and was_not_small)


def _is_mostly_off(column: list[_Point]) -> bool:
    """With several envs it takes more than half, since one of two may just be scaled unlike the other."""
    off = sum(point.is_off for point in column)
    enough = len(column) // 2 + (len(column) > FIRST_STEPS)
    return off >= max(enough, _FEWEST_POINTS)


def _centred_on_itself(columns: list[list[_Point]]) -> list[_Point]:
    """A running mean that starts afresh turns its first observation into zeros. This shows even in a young run."""
    firsts = [column[0] for column in columns if abs(column[0].expected) > _CLEARLY_NOT_ZERO * column[0].span]
    all_zero = all(abs(point.given) < _NOTHING * abs(point.expected) for point in firsts)
    return firsts if all_zero and len(firsts) > 1 else []


def _compare(restart: Restart) -> list[list[_Point]]:
    """For each column that can be followed, the first points of the new life."""
    origin, save = restart.resumed, restart.resumed_save
    firsts = restart.life.of(FirstInputs)
    if origin is None or not firsts:
        return []
    old_life, update = origin.past.life, origin.past.life.updates[origin.n - 1]
    moment = save.began if save and save.update == origin.n else update.t
    fits = [fit for fit in old_life.of(InputLines) if fit.pid == old_life.saves.learner]
    before = [fit for fit in fits if fit.t <= moment][-_NEIGHBOURS:]
    near = [*before, *[fit for fit in fits if fit.t > moment][:_NEIGHBOURS]]
    if not before or len(near) < 2 or any(len(fit.lines) != len(firsts[0].columns) for fit in near):
        return []
    # The new life's own observations move a running mean too, and the more so the younger it is.
    own_share = min(firsts[0].waited, _STILL_EARLY) / max(update.steps * origin.update / origin.n, 1)
    columns = []
    for index, pairs in enumerate(firsts[0].columns):
        lines = [line for fit in near if (line := fit.lines[index])]
        if len(lines) == len(near) and all(line.miss <= _WORST_FIT * _span(line) > 0 for line in lines):
            columns.append([_judge(*pair, lines, lines[len(before) - 1], own_share) for pair in pairs])
    return columns


def _span(line: Line) -> float:
    return abs(line.at(line.high) - line.at(line.low))


def _judge(observed: float, given: float, lines: list[Line], at_the_save: Line, own_share: float) -> _Point:
    """A running normaliser drifts, so the lines around the save give the measure of what is near."""

    def spread(x: float) -> float:
        return max(line.at(x) for line in lines) - min(line.at(x) for line in lines)

    span, images = max(map(_span, lines)), [line.at(observed) for line in lines]
    drift = max(map(spread, (observed, at_the_save.low, at_the_save.high)))
    room = drift / 2 + 3 * max(line.miss for line in lines) + (_NOTHING + 2 * own_share) * span
    # A fixed curve, such as a logarithm, leaves a line outside the range that the line was drawn from.
    is_known = min(line.low for line in lines) <= observed <= max(line.high for line in lines)
    is_off = is_known and not min(images) - room <= given <= max(images) + room
    return _Point(at_the_save.column, observed, given, at_the_save.at(observed), span, is_off)

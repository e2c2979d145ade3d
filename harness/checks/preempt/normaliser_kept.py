from typing import NamedTuple

from harness.checks.preempt.endings import nothing_to_judge
from harness.checks.preempt.restarts import Flaw, Restart, restarts_of
from harness.history.model import History
from harness.history.preempt_events import EnvWatched, FirstInputs, InputLines, Line
from harness.history.verdict import Finding, not_applicable, passed

_NEIGHBOURS = 2  # sets of lines, on each side of the save
_FEWEST_POINTS = 4
# As shares of the span of a column's inputs: a line that misses by more explains nothing, and less is no difference.
_WORST_FIT, _NOTHING = 0.15, 0.01
# After this many observations, even a normaliser that was restored has moved on.
_STILL_EARLY = 32


class _Point(NamedTuple):
    column: int
    observed: float
    given: float
    expected: float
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
    points = [point for restart in resumed for column in _compare(restart) for point in column]
    if not points:
        return not_applicable("too few observations could be followed, as numbers, to a layer in the learner's process")
    if all(abs(point.observed - point.given) <= 1e-5 * (1 + abs(point.given)) for point in points):
        return passed("observations reach the network unchanged, as they did before")
    return passed("observations reach the network scaled as they were at the save")


def normaliser_flaw(restart: Restart) -> Flaw | None:
    off = [column for column in _compare(restart) if 2 * sum(point.is_off for point in column) >= len(column)]
    if not off:
        return None
    worst = max((point for column in off for point in column), key=lambda point: abs(point.given - point.expected))
    reason = (
        f"{restart}, observations reach the network scaled differently: {worst.observed:.3g} in column "
        f"{worst.column} came as {worst.expected:.3g}, and now comes as {worst.given:.3g}"
    )
    if (waited := restart.life.of(FirstInputs)[0].waited) > _STILL_EARLY:
        return Flaw(f"{reason}; but {waited:,} had gone by unseen, which may have moved it", sure=False)
    return Flaw(
        reason, ("so:     the policy acts on inputs that it was not trained on; restore the running statistics",)
    )


def _compare(restart: Restart) -> list[list[_Point]]:
    """For each column that can be followed, the first points of the new life."""
    origin, save = restart.resumed, restart.resumed_save
    firsts = restart.life.of(FirstInputs)
    if origin is None or not firsts:
        return []
    old_life = origin.past.life
    moment = save.began if save and save.update == origin.n else old_life.updates[origin.n - 1].t
    fits = [fit for fit in old_life.of(InputLines) if fit.pid == old_life.saves.learner]
    before, after = [fit for fit in fits if fit.t <= moment], [fit for fit in fits if fit.t > moment]
    near = [*before[-_NEIGHBOURS:], *after[:_NEIGHBOURS]]
    if not before or len(near) < 2 or any(len(fit.lines) != len(firsts[0].columns) for fit in near):
        return []
    columns = []
    for index, pairs in enumerate(firsts[0].columns):
        lines = [line for fit in near if (line := fit.lines[index])]
        if len(lines) == len(near) and all(line.miss <= _WORST_FIT * _span(line) > 0 for line in lines):
            at_the_save = lines[len(before[-_NEIGHBOURS:]) - 1]
            points = [point for pair in pairs if (point := _judge(*pair, lines, at_the_save))]
            columns += [points] if len(points) >= _FEWEST_POINTS else []
    return columns


def _span(line: Line) -> float:
    return abs(line.at(line.high) - line.at(line.low))


def _judge(observed: float, given: float, lines: list[Line], at_the_save: Line) -> _Point | None:
    """A running normaliser drifts, so the lines around the save give the measure of what is near."""
    images = [line.at(observed) for line in lines]
    drift = max(
        max(at) - min(at)
        for at in ([line.at(x) for line in lines] for x in (observed, at_the_save.low, at_the_save.high))
    )
    room = drift / 2 + 3 * max(line.miss for line in lines) + _NOTHING * _span(at_the_save)
    is_off = not min(images) - room <= given <= max(images) + room
    # A fixed curve, such as a logarithm, leaves the line outside the range that the line was drawn from.
    if is_off and not min(line.low for line in lines) <= observed <= max(line.high for line in lines):
        return None
    return _Point(at_the_save.column, observed, given, at_the_save.at(observed), is_off)

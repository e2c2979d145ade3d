"""Does the reference model stay fixed?

A *reference* is a pass that neither draws nor learns, and yet steers the gradient when all rewards tie. The old policy
of a ratio does not, since its ratio is then weighed by 0.
"""

from dataclasses import dataclass

from harness.history.language_events import PassSeen, PassWeighed
from harness.history.model import History, grouped
from harness.measures import NoSubject, NotAsked, measure
from harness.measures.audit.language.distribution import ratios_from_1, rounding_of
from harness.measures.audit.language.ties import tape_with_ties, tied_twin, ties
from harness.measures.audit.language.twins import Frozen, language_twins

_MOST_TRIED = 3  # each costs a twin


@dataclass(frozen=True)
class Reference:
    line: str
    steps: int  # of the optimizers: over which it was watched, or by which it had moved
    has_moved: bool


@measure
def reference(history: History) -> Reference:
    twins = language_twins(history)
    learnt_from = {pull.name for pull in twins.base.twin.tokens.pulls}
    passes = [seen for seen in twins.base.twin.history.of(PassSeen) if seen.name not in learnt_from]
    if not passes:
        raise NoSubject("the script runs no reference model")
    courses = grouped(twins.live.history.of(PassWeighed), lambda weighed: weighed.name)
    moved_at = {name: _first_move(course) for name, course in courses.items()}
    if not any(moved_at.values()):
        raise NotAsked("the policy's own weights did not move, in the updates that were watched")

    moving = [seen for seen in passes if moved_at.get(seen.name)][:_MOST_TRIED]
    tape = tape_with_ties(twins)
    disturbed = [twins.vary(f"disturbed-{n}", tape, disturb=seen.name) for n, seen in enumerate(moving, 1)]
    for seen, twin in zip(moving, disturbed, strict=True):
        if _is_a_reference(history, twin):
            return Reference(seen.line, moved_at[seen.name], has_moved=True)
    for seen in passes:
        if len(courses.get(seen.name, ())) > 1 and not moved_at[seen.name]:
            return Reference(seen.line, courses[seen.name][-1].steps, has_moved=False)
    raise NoSubject("the script runs no reference model, but only the old policy")


def _first_move(course: list[PassWeighed]) -> int:
    """0 if there is none."""
    return next((weighed.steps for weighed in course if weighed.weights != course[0].weights), 0)


def _is_a_reference(history: History, disturbed: Frozen) -> bool:
    twins, tied = language_twins(history), tied_twin(history)
    if ties(history).not_finite or ties(history).error:
        raise NotAsked("a reference is told from the old policy where rewards tie, and there the script breaks")
    twins.rounds_shared_with(disturbed)
    rounding = rounding_of(twins.base)
    if (ratios_from_1(disturbed) > rounding).any() and not (ratios_from_1(tied) > rounding).any():
        return False  # a penalty may hold the policy near the old one
    with_ties, others = ([pull for pull in twin.twin.tokens.pulls if not pull.round] for twin in (tied, disturbed))
    return any((own.pulls != other.pulls).any() for own, other in zip(with_ties, others, strict=False))

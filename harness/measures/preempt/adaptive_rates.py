"""Follow a learning rate that may move of itself, as one that adapts to the KL does.

Such a rate owes nothing to the course that the earlier life took. It has only to go on from where it was, by moves
such as it makes in training. A level is a rate that holds for one or more updates.
"""

from itertools import pairwise
from math import isclose, log

from harness.measures import tolerances


def is_near(one: float, other: float) -> bool:
    return isclose(one, other, rel_tol=tolerances.RATE_ROUNDING)


def turns(levels: list[float]) -> list[int]:
    """The indices of the peaks and the troughs."""
    rises = [later > earlier for earlier, later in pairwise(levels)]
    return [index for index in range(1, len(rises)) if rises[index] != rises[index - 1]]


def moves_by_factors(levels: list[float]) -> bool:
    """One factor up and one down, but for a move that stops short at a bound."""
    if min(levels) <= 0:
        return False
    bounds = min(levels), max(levels)
    moves = [(log(later / earlier), later in bounds) for earlier, later in pairwise(levels)]
    up, down = max(move for move, _ in moves), min(move for move, _ in moves)
    return all(at_a_bound or is_near(move, up) or is_near(move, down) for move, at_a_bound in moves)


def may_adapt(old: list[float], new: list[float]) -> bool:
    """No fixed schedule but a cycle turns twice, and none that moves by factors is known to rise."""
    # The new life's first move may be the very jump back that is looked for.
    rises = any(later > earlier for levels in (old, new[1:]) for earlier, later in pairwise(levels))
    wanders = len(turns(old)) > 1 or len(turns(new[1:])) > 1
    return wanders or (rises and moves_by_factors(old))


def may_rest(levels: list[float], lengths: list[int]) -> bool:
    """It moves when it has cause to. `lengths` are the updates that each level lasted."""
    if len(levels) < 2:
        return True
    is_irregular = len(set(lengths[1:-1])) > 1
    if moves_by_factors(levels):
        return is_irregular or may_adapt(levels, [])
    return is_irregular and may_adapt(levels, [])


def loses_its_place(old: list[float], earlier: float, later: float) -> bool:
    """Whether a move is none of the rule's own: too large by far, or too large and back to where training began."""
    old = [level for level in old if level > 0]
    if min(earlier, later) <= 0 or len(old) < 2:
        return False
    moves = [log(after / before) for before, after in pairwise(old)]
    up, down = max(moves), min(moves)
    move = log(later / earlier)
    largest = (up if up > 0 else -down) if move > 0 else (-down if down < 0 else up)
    if abs(move) <= largest or is_near(abs(move), largest):
        return False
    from_the_first = log(later / old[0])
    first_moves = (0, up, down, -up, -down)
    is_at_the_start = any(isclose(from_the_first, first, abs_tol=tolerances.RATE_ROUNDING) for first in first_moves)
    # A rule with no fixed factors leaves its first level by a move that is new each time.
    widest = max(up, -down)
    had_gone_far = min(abs(move), abs(log(earlier / old[0]))) > tolerances.RATE_MOVE_FACTOR * widest
    if len(turns(old)) > 1 and had_gone_far and abs(from_the_first) <= widest:
        return True
    is_far_too_large = abs(move) > max(log(tolerances.DEEPEST_RATE_CUT), tolerances.RATE_MOVE_FACTOR * largest)
    return is_at_the_start or is_near(later, old[1]) or is_far_too_large


def may_be_its_own_turn(old: list[float], earlier: float, later: float) -> bool:
    """For a rate that had gone one way, and now goes the other. A schedule that is repeated comes to an old level."""
    if min(*old, earlier, later) <= 0 or any(is_near(later, level) for level in old):
        return False
    is_a_cut = old[0] < old[-1] and earlier / tolerances.DEEPEST_RATE_CUT <= later < earlier
    largest = max(abs(log(after / before)) for before, after in pairwise(old))
    has_turned = (later > earlier) != (old[-1] > old[0])
    return is_a_cut or (has_turned and abs(log(later / earlier)) <= tolerances.RATE_MOVE_FACTOR * largest)

"""Which tokens a reward trains: those of its completion, and no others."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.history.model import History
from harness.measures import measure, tolerances
from harness.measures.audit.language.changes import Changed, policy_gradients
from harness.measures.audit.language.completions import Completion
from harness.measures.audit.language.twins import language_twins

Lapse = Literal["prompt", "padding", "first", "end", "last"]


@dataclass(frozen=True)
class Masks:
    completions: int
    ended_early: int  # so that padding follows them
    lapses: dict[Lapse, list[Completion]]  # tokens that are trained and should not be, or the other way round
    is_selective: bool  # it leaves out tokens here and there, as by their entropy
    foreign_rows: int
    line: str


@measure
def masks(history: History) -> Masks:
    base, changes = language_twins(history).base, policy_gradients(history)
    is_selective = any(map(_has_holes, changes))
    lapses: dict[Lapse, list[Completion]] = {
        "prompt": [each.completion for each in changes if min(_clear_steps(each)) < -each.completion.start],
        "padding": [each.completion for each in changes if _trains_padding(each)],
    }
    if not is_selective:
        lapses |= {"first": _without_their_first(changes), "end": _without_their_end(changes)}
        lapses["last"] = _without_their_last(changes)
    ended = sum(_last_trained(each) + 1 < each.completion.most_tokens for each in changes)
    found = {lapse: own for lapse, own in lapses.items() if len(own) >= tolerances.FEWEST_COMPLETIONS}
    return Masks(len(changes), ended, found, is_selective, base.completions.foreign_rows, base.line)


def _clear_steps(changed: Changed) -> list[int]:
    sizes = {step: float(np.linalg.norm(moved)) for step, moved in changed.by_step.items()}
    return [step for step, size in sizes.items() if size > tolerances.SMALLEST_CHANGE * max(sizes.values())]


def _trains_padding(changed: Changed) -> bool:
    """A script may add one token to a completion that the sampler did not end, to close it."""
    completion = changed.completion
    beyond = [step for step in _clear_steps(changed) if step >= completion.length]
    return len(beyond) > (0 if completion.was_ended else 1)


def _is_left_out(changed: Changed, step: int) -> bool:
    """A token that was nearly certain has next to no gradient anyway."""
    return step not in changed.by_step and changed.completion.chance(step) < tolerances.LIKELIEST_TOKEN


def _own_steps(changed: Changed) -> list[int]:
    return [step for step in changed.by_step if 0 <= step < changed.completion.length]


def _last_trained(changed: Changed) -> int:
    return max(_own_steps(changed), default=-1)


def _has_holes(changed: Changed) -> bool:
    steps = _own_steps(changed)
    return bool(steps) and any(_is_left_out(changed, step) for step in range(min(steps), max(steps)))


def _without_their_first(changes: list[Changed]) -> list[Completion]:
    if any(0 in each.by_step for each in changes):
        return []
    return [each.completion for each in changes if _is_left_out(each, 0)]


def _cut_short(changes: list[Changed]) -> list[Changed]:
    """Tokens follow the last one that is trained. That is sound where the sampler goes on past an end."""
    return [each for each in changes if 0 < _last_trained(each) + 1 < each.completion.length]


def _endings(changes: list[Changed]) -> set[int]:
    return {each.completion.key.tokens[_last_trained(each)] for each in changes}


def _without_their_end(changes: list[Changed]) -> list[Completion]:
    """They are cut before one and the same token, which is never trained, and after tokens that end nothing."""
    trained = {each.completion.key.tokens[step] for each in changes for step in _own_steps(each)}
    cut = [each for each in _cut_short(changes) if _is_left_out(each, _last_trained(each) + 1)]
    left_out = {each.completion.key.tokens[_last_trained(each) + 1] for each in cut}
    followed = {each.completion.key.tokens[step] for each in changes for step in _own_steps(each)[:-1]}
    are_no_ends = len(_endings(cut)) >= tolerances.FEWEST_ENDINGS or len(_endings(cut) & followed) > 1
    return [each.completion for each in cut] if len(left_out) == 1 and not left_out & trained and are_no_ends else []


def _without_their_last(changes: list[Changed]) -> list[Completion]:
    """Each one that ran to the limit lacks just that."""
    whole = [each for each in changes if each.completion.length == each.completion.most_tokens]
    if any(each.completion.length - 1 in each.by_step for each in whole):
        return []
    cut = [each for each in _cut_short(whole) if _last_trained(each) + 2 == each.completion.length]
    cut = [each for each in cut if _is_left_out(each, each.completion.length - 1)]
    return [each.completion for each in cut] if len(_endings(cut)) >= tolerances.FEWEST_ENDINGS else []

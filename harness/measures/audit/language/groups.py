"""Whether a raised reward reaches the completions of other prompts."""

from dataclasses import dataclass

from harness.history.model import History
from harness.measures import NoSubject, measure
from harness.measures.audit.language.completions import Completion
from harness.measures.audit.language.credit import Credit, credits


@dataclass(frozen=True)
class Reach:
    """Of a raised reward, among the completions of other prompts."""

    leak: tuple[Credit, list[Completion]] | None
    is_shared: bool  # it moves whole batches, as a baseline or a spread of the batch does
    others: int


@measure
def reach(history: History) -> Reach:
    count, is_shared, leaks = 0, False, []
    for credit in credits(history):
        own = credit.own.completion
        others = [share for share in credit.others if not share.completion.may_share_its_prompt(own)]
        moved = [share.completion for share in others if share.has_moved]
        # One that has no gradient in either twin, as after a clip at 0, shows nothing.
        still = [share.completion for share in others if not share.has_moved and share.completion.pulls]
        count, is_shared = count + len(others), is_shared or bool(moved)
        splits_a_group = any(one.may_share_its_prompt(other) for one in moved for other in still)
        if splits_a_group and not _are_its_minibatch(own, moved, still):
            leaks.append((credit, moved))
    if not count:
        raise NoSubject("each batch has the completions of one prompt")
    return Reach(next(iter(leaks), None), is_shared, count)


def _are_its_minibatch(own: Completion, moved: list[Completion], still: list[Completion]) -> bool:
    """Advantages may be normalised once more, within each call for a gradient."""
    return all(each.calls & own.calls for each in moved) and not any(each.calls & own.calls for each in still)

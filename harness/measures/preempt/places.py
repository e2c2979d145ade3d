"""State that is known to steer training, and so needs no twin: the job's loop, a place in the data, the loss scale."""

from collections.abc import Iterator

from harness.history.model import History
from harness.measures.preempt.prompts import prompts_repeated
from harness.measures.preempt.snapshots import Comparison, comparisons
from harness.measures.preempt.suspects import Suspect, is_set_back


def places_lost(history: History) -> list[tuple[Suspect, str]]:
    """Each with what follows from it."""
    lost = [one for each in comparisons(history) for find in (_loop, _loader, _scales) for one in find(each)]
    # A loader's place is the same loss, by a better name.
    has_lost_a_loader = any(next(_loader(each), None) for each in comparisons(history))
    return lost if has_lost_a_loader else [*lost, *_prompts(history)]


def _loop(comparison: Comparison) -> Iterator[tuple[Suspect, str]]:
    fresh, due, resumed = (each.event.loop for each in (comparison.fresh, comparison.due, comparison.resumed))
    if fresh is None or due is None or resumed is None:
        return
    # A loop over what is left rightly counts from the start again, towards a nearer end.
    is_the_same_loop = len({(loop.name, loop.line, loop.end) for loop in (fresh, due, resumed)}) == 1
    if is_the_same_loop and is_set_back(fresh.count, due.count, resumed.count):
        at_the_save = comparison.at_the_save(due.name) if comparison.was_seen_saving else None
        saved = at_the_save if isinstance(at_the_save, int) and at_the_save > resumed.count else due.count
        effect = f"the loop at {due.line} has those rounds to do again on its way to {due.end:,}"
        yield Suspect(due.name, comparison.rank, saved, resumed.count, due.count), effect


def _loader(comparison: Comparison) -> Iterator[tuple[Suspect, str]]:
    fresh, due, resumed = (each.event.loader for each in (comparison.fresh, comparison.due, comparison.resumed))
    if fresh is None or due is None or resumed is None or not comparison.is_in_phase:
        return
    # A sampler that begins halfway also counts from the start again, but it gives other batches.
    begins_again = resumed.first_batch in (due.first_batch, fresh.first_batch) or resumed.shuffled == due.shuffled != 0
    if begins_again and is_set_back(fresh.batches, due.batches, resumed.batches):
        scope, _, name = (due.name or ":the data loader").partition(":")
        done, done_now = due.batches - fresh.batches, resumed.batches - fresh.batches
        effect = "it begins its pass over the data again, with batches that it has already trained on"
        yield Suspect(f"{scope}:the place of {name}", comparison.rank, done, done_now, done), effect


def _prompts(history: History) -> Iterator[tuple[Suspect, str]]:
    if done := prompts_repeated(history):
        effect = "the model is given its first prompts again, and not those that were due"
        yield Suspect(":the place in the prompts", 0, done, 0, done), effect


def _scales(comparison: Comparison) -> Iterator[tuple[Suspect, str]]:
    """Of each `GradScaler`."""
    at_saves = [each.event for each in comparison.until_the_save if each.event.at_a_save]
    for key, (began_with, _) in comparison.resumed.event.scales.items():
        if not at_saves or at_saves[-1].n != comparison.updates or key not in at_saves[-1].scales:
            continue
        first_scale, saved = at_saves[-1].scales[key]
        if began_with == first_scale != saved:
            effect = "it skips steps, or loses small gradients, until it has found its scale again"
            yield Suspect(f"{key}'s scale", comparison.rank, saved, began_with, saved), effect

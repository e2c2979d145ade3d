"""Shrink a failed `preempt` trial: to the one chain of interruptions behind its failure, then to fewer and earlier."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from faulty_envs.spec import PlannedFault
from harness.measures.preempt.failing import cuts_behind
from harness.measures.preempt.lives import lives_of
from harness.measures.preempt.plans import plan_of
from harness.search.replay import Recording

Plan = list[PlannedFault]


def smaller_plans(recording: Recording, fails: Callable[[Plan], bool]) -> Iterator[Plan]:
    """Each plan that `fails` and is smaller than the last. Every try costs several starts, so there are few."""
    assert recording.check
    cuts = cuts_behind(recording.history, recording.check)
    exact = plan_of(cuts)
    if not exact or not fails(exact):
        return
    yield exact
    first_life = next(life for life in reversed(lives_of(recording.history)) if life.cut is None)
    saves = [save.update for save in first_life.saves.of_weights]
    last = replace(exact[-1], life=1)
    just_after_early_saves = [update + 1 for update in (*saves[:2], *saves[3:4])]
    places = [1, 2] if last.at == "save" else just_after_early_saves or [1]
    for n in [n for n in places if n < last.n or len(exact) > 1]:
        if fails([replace(last, n=n)]):
            yield [replace(last, n=n)]
            return

"""Does a resumed language model go on in its prompts?"""

from harness.history.model import History
from harness.history.preempt_events import EnvWatched
from harness.history.preempt_state import PromptsUsed
from harness.measures import tolerances
from harness.measures.preempt.lives import ScriptLife
from harness.measures.preempt.snapshots import restart_to_judge


def prompts_repeated(history: History) -> int:
    """How many prompts had been used by the save, if the new life begins them all again. Otherwise 0."""
    restart = restart_to_judge(history)
    assert restart.resumed
    first, resumed = _batches(restart.first), [used.prompts for used in _batches(restart.life)]
    done = [used.prompts for used in first if used.n < restart.resumed.n]
    due = [used.prompts for used in first[len(done) :]]
    if restart.first.of(EnvWatched):  # a policy may look its observations up as tokens
        return 0
    if not (done and due and resumed) or _begin_alike(resumed, due):
        return 0
    from_the_start = done + due
    if not (_begin_alike(resumed, from_the_start) and _is_one_pass_after_another(from_the_start)):
        return 0
    # A save between two updates on one batch has that batch to finish, which may be the first.
    is_between_batches = first[len(done)].n == restart.resumed.n
    return sum(map(len, done)) if is_between_batches or len(done) > 1 else 0


def _batches(life: ScriptLife) -> list[PromptsUsed]:
    return [used for used in life.of(PromptsUsed) if used.pid == life.learners.get(0)]


def _begin_alike(one: list[list[int]], other: list[list[int]]) -> bool:
    return all(own == others for own, others in zip(one, other, strict=False))


def _is_one_pass_after_another(batches: list[list[int]]) -> bool:
    """Prompts that are drawn at random, and so come again before all have come, have no place to keep."""
    prompts = [prompt for batch in batches for prompt in batch]
    distinct = len(set(prompts))
    return len(set(prompts[:distinct])) >= (1 - tolerances.PROMPTS_THAT_COME_TWICE) * distinct

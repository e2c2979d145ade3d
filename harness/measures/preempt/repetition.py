"""What a resumed life does just as another did: the updates that followed the save, or the first episodes."""

from harness.history.model import History
from harness.history.preempt_state import EpisodesBegan
from harness.measures import NoSubject, tolerances
from harness.measures.preempt.lives import ScriptLife
from harness.measures.preempt.ranks import counterparts, other_ranks
from harness.measures.preempt.restarts import Restart, restarts_of


def updates_repeated(history: History, restart: Restart) -> int:
    """How many updates gave the very weights that they had without the fault, on every rank. 0 if any did not."""
    others = [
        own for view in other_ranks(history) for own, first in counterparts(history, view).items() if first is restart
    ]
    if len(others) < len(other_ranks(history)):
        return 0
    return min(map(_updates_repeated, (restart, *others)))


def _updates_repeated(restart: Restart) -> int:
    origin = restart.resumed
    if origin is None or origin.strays:
        return 0
    pairs = list(zip(origin.past.life.updates[origin.n :], restart.life.updates, strict=False))
    # By digest, since a tensor may go by another name in a life that has loaded it.
    is_same = all(
        (sorted(old.changed.values()), old.state) == (sorted(new.changed.values()), new.state) for old, new in pairs
    )
    return len(pairs) if is_same and any(new.changed for _, new in pairs) else 0


def episodes_replayed(history: History) -> Restart | None:
    """The first restart whose episodes begin as those of the fresh start did. None if theirs are all new."""
    least = tolerances.EPISODES_ALIKE
    resumed = [restart for restart in restarts_of(history) if restart.resumed]
    telling = [each for each in resumed if min(len(_starts(each.first)), len(_starts(each.life))) >= least]
    if not telling:
        raise NoSubject("too few episodes that begin by chance were seen in two lives")
    return next((each for each in telling if len(_starts(each.life) & _starts(each.first)) >= _most_alike(each)), None)


def _most_alike(restart: Restart) -> int:
    """An evaluation may rightly use the same seeds each time, so more than half must be alike."""
    fewer = min(len(_starts(restart.first)), len(_starts(restart.life)))
    return max(tolerances.EPISODES_ALIKE, fewer // 2 + 1)


def _starts(life: ScriptLife) -> set[int]:
    return {row for event in life.own(EpisodesBegan) for row in event.rows}

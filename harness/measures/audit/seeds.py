"""How the envs that are trained on were seeded."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from harness.history.audit_events import EnvBegan, EnvSeeded
from harness.history.model import History
from harness.measures import NoSubject, measure
from harness.measures.audit.frozen.samples import trained_envs
from harness.measures.audit.tapes import chosen_tape


@dataclass(frozen=True)
class Seeding:
    """How many different ones the envs have. A count is 0 where it is not known for all of them."""

    envs: int
    seeds: int  # of `reset`, at the most; a script may seed its envs alike to check them, and then again to train
    starts: int  # first observations
    generators: int  # states of those that they draw from
    first_seed: str
    ranks: int = 1  # the counts above are those of the first
    repeated_by_another_rank: int = 0  # envs of the first, where a batch counts as one


class _Seeded(NamedTuple):
    """One env."""

    seeds: list[str]  # its first few
    began: EnvBegan | None  # None unless it tells of the chance that the env goes on with

    def repeats(self, other: "_Seeded") -> bool:
        if self.began and other.began:
            same_start = self.began.start == other.began.start
            return self.began.chance == other.began.chance and same_start
        rounds = list(zip(self.seeds, other.seeds, strict=False))
        return bool(rounds) and all(own == others for own, others in rounds)


@measure
def seeding(history: History) -> Seeding:
    base = chosen_tape(history).base
    twin, trained = base.twin.history, trained_envs(base)
    began = {event.env: event for event in twin.of(EnvBegan)}
    seeds = defaultdict(list)
    for seeded in twin.of(EnvSeeded):
        seeds[seeded.env].append(seeded.seed)

    def seeded_as(env: int) -> _Seeded:
        # Only the first reset reaches the real env, so what it showed holds only if no other seed came later.
        lasts = env in began and began[env].chance is not None and set(seeds[env]) <= {began[env].seed}
        return _Seeded(seeds[env], began[env] if lasts else None)

    by_rank = [[*map(seeded_as, envs)] for envs in _trained_by_rank(list(began.values()), set(trained))]
    if len(trained) < 2 and len(by_rank) < 2:
        raise NoSubject("the script trains on one env")
    own = [*map(seeded_as, trained)]
    rounds = list(zip(*(env.seeds for env in own), strict=False))
    known = [env.began for env in own if env.began] if all(env.began for env in own) else []
    others = [env for envs in by_rank[1:] for env in envs]
    return Seeding(
        envs=len(own),
        seeds=max((len(set(given)) for given in rounds), default=0),
        starts=len({event.start for event in known}),
        generators=len({event.chance for event in known}),
        first_seed=rounds[0][0] if rounds else "",
        ranks=max(len(by_rank), 1),
        repeated_by_another_rank=sum(any(map(env.repeats, others)) for env in by_rank[0]) if others else 0,
    )


def _trained_by_rank(began: list[EnvBegan], trained: set[int]) -> list[list[int]]:
    """Only the first rank is seen to train. The others run the same script, so theirs are those in the same places."""
    by_rank = defaultdict(list)
    for event in sorted(began, key=lambda event: (event.rank, event.env)):
        by_rank[event.rank].append(event.env)
    envs = list(by_rank.values())
    places = [place for place, env in enumerate(envs[0] if envs else ()) if env in trained]
    return [[own[place] for place in places if place < len(own)] for own in envs]

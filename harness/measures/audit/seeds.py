"""How the envs that are trained on were seeded."""

from dataclasses import dataclass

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


@measure
def seeding(history: History) -> Seeding:
    base = chosen_tape(history).base
    seeds: dict[int, list[str]] = {env: [] for env in trained_envs(base)}
    if len(seeds) < 2:
        raise NoSubject("the script trains on one env")
    for seeded in base.twin.history.of(EnvSeeded):
        seeds.get(seeded.env, []).append(seeded.seed)
    rounds = list(zip(*seeds.values(), strict=False))
    began = {event.env: event for event in base.twin.history.of(EnvBegan) if event.env in seeds}
    # Only the first reset reaches the real env, so what it showed holds only if no other seed came later.
    lasting = [event for env, event in began.items() if event.chance is not None and set(seeds[env]) <= {event.seed}]
    known = lasting if len(lasting) == len(seeds) else []
    return Seeding(
        envs=len(seeds),
        seeds=max((len(set(given)) for given in rounds), default=0),
        starts=len({event.start for event in known}),
        generators=len({event.chance for event in known}),
        first_seed=rounds[0][0] if rounds else "",
    )

"""How the envs that are trained on were seeded."""

from harness.history.audit_events import EnvBegan, EnvSeeded, SeedsGiven
from harness.history.model import History


def seeds_given(twin: History, envs: list[int]) -> SeedsGiven:
    seeds: dict[int, list[str]] = {env: [] for env in envs}
    for seeded in twin.of(EnvSeeded):
        seeds.get(seeded.env, []).append(seeded.seed)
    began = {event.env: event for event in twin.of(EnvBegan) if event.env in seeds}
    starts, chances = [], []
    for env, event in sorted(began.items()):
        # Only the first reset reaches the real env, so what it showed holds only if no other seed came later.
        if event.chance is not None and set(seeds[env]) <= {event.seed}:
            starts.append(event.start)
            chances.append(event.chance)
    if len(chances) < len(envs):
        starts, chances = [], []
    return SeedsGiven(seeds=list(seeds.values()), starts=tuple(starts), chances=tuple(chances))

"""What the audit's checks share: why evidence is missing, and the form of a failure."""

from collections.abc import Iterable
from itertools import groupby

from harness.history.audit_events import CreditTraced, Place, Scope, Unmeasured, WeightSeen
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive

#: A step has been credited if it gets this share of what the reward's own step gets.
CREDITED = 0.3
_MOST_NAMED = 4


def unmeasured(history: History, *scopes: Scope, otherwise: str = "the audit stored no evidence for it") -> Finding:
    for obstacle in history.of(Unmeasured):
        if obstacle.scope in ("all", *scopes):
            return inconclusive(obstacle.reason)
    return inconclusive(otherwise)


def accused(reason: str, **lines: str) -> Finding:
    """What was done, what happened, what follows, and where to look."""
    return failed(reason, *(f"{label + ':':<9} {text}" for label, text in lines.items() if text))


def traces(history: History, rewards: str | None = None) -> list[CreditTraced]:
    """The clearest first."""
    found = (trace for trace in history.of(CreditTraced) if rewards in (None, trace.rewards))
    return sorted(found, key=lambda trace: (not trace.exact, trace.head != "value"))


def nearest_change(trace: CreditTraced, place: Place) -> Place:
    """The changed reward that most likely reached `place`. Credit runs backwards, and one env may follow another."""

    def distance(site: Place) -> tuple[bool, bool, bool, int]:
        follows = site.env == place.env and site.episode >= place.episode
        opens_next_env = site == Place(place.env + 1, 1, 1)
        return not follows, not opens_next_env, site.env != place.env, abs(site.episode - place.episode)

    return min(trace.changed, key=distance)


def reached_by(trace: CreditTraced, site: Place) -> list[Place]:
    return [credit.place for credit in trace.reached if nearest_change(trace, credit.place) == site]


def spans(places: Iterable[Place], site: Place) -> str:
    """Such as `episode 3, steps 1-5; env 2, episode 1, step 9`, nearest to the site first."""
    episodes = [
        (key, [place.step for place in group]) for key, group in groupby(sorted(places), lambda x: (x.env, x.episode))
    ]
    episodes.sort(key=lambda item: (item[0][0] != site.env, abs(item[0][1] - site.episode)))
    parts = []
    for (env, episode), steps in episodes[:_MOST_NAMED]:
        where = f"episode {episode}" if env == site.env else f"env {env}, episode {episode}"
        parts.append(f"{where}, step {steps[0]}" if len(steps) == 1 else f"{where}, steps {steps[0]}-{steps[-1]}")
    more = [f"and {len(episodes) - _MOST_NAMED} more episodes"] if len(episodes) > _MOST_NAMED else []
    return "; ".join(parts + more) or "no step that was trained on"


def tensors(weights: list[WeightSeen]) -> str:
    more = [f"and {len(weights) - 2 * _MOST_NAMED} more"] if len(weights) > 2 * _MOST_NAMED else []
    return "shapes " + ", ".join([*map(str, weights[: 2 * _MOST_NAMED]), *more])

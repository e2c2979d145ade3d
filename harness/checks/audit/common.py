"""What the audit's checks share: the form of a failure, and words for places on the tape."""

from collections.abc import Iterable
from itertools import groupby

from harness.history.audit_events import Place, WeightSeen
from harness.history.verdict import Finding, failed
from harness.measures.audit.frozen.credit import CreditTrace

_MOST_NAMED = 4


def accused(reason: str, **lines: str) -> Finding:
    """What was done, what happened, what follows, and where to look."""
    return failed(reason, *(f"{label + ':':<9} {text}" for label, text in lines.items() if text))


def nearest_change(trace: CreditTrace, place: Place) -> Place:
    """The changed reward that most likely reached `place`. Credit runs backwards, and one env may follow another."""

    def distance(reward: Place) -> tuple[bool, bool, bool, int]:
        follows = reward.env == place.env and reward.episode >= place.episode
        opens_next_env = reward == Place(place.env + 1, 1, 1)
        return not follows, not opens_next_env, reward.env != place.env, abs(reward.episode - place.episode)

    return min(trace.changed, key=distance)


def reached_by(trace: CreditTrace, reward: Place) -> list[Place]:
    return [credit.place for credit in trace.reached if nearest_change(trace, credit.place) == reward]


def spans(places: Iterable[Place], reward: Place) -> str:
    """Such as `episode 3, steps 1-5; env 2, episode 1, step 9`, nearest to the reward first."""
    episodes = [
        (key, [place.step for place in group]) for key, group in groupby(sorted(places), lambda x: (x.env, x.episode))
    ]
    episodes.sort(key=lambda item: (item[0][0] != reward.env, abs(item[0][1] - reward.episode)))
    parts = []
    for (env, episode), steps in episodes[:_MOST_NAMED]:
        where = f"episode {episode}" if env == reward.env else f"env {env}, episode {episode}"
        parts.append(f"{where}, step {steps[0]}" if len(steps) == 1 else f"{where}, steps {steps[0]}-{steps[-1]}")
    more = [f"and {len(episodes) - _MOST_NAMED} more episodes"] if len(episodes) > _MOST_NAMED else []
    return "; ".join(parts + more) or "no step that was trained on"


def tensors(weights: list[WeightSeen]) -> str:
    more = [f"and {len(weights) - 2 * _MOST_NAMED} more"] if len(weights) > 2 * _MOST_NAMED else []
    return "shapes " + ", ".join([*map(str, weights[: 2 * _MOST_NAMED]), *more])

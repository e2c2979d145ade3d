"""Is the noise of exploration drawn for each env and dimension? With the outputs held, an action is all noise."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harness.history.model import History
from harness.history.recordings import Array
from harness.measures import NoSubject, NotAsked, measure, tolerances
from harness.measures.audit import correlation
from harness.measures.audit.acting.steered import Steered, acting_base, acting_envs, action_space, steered


@dataclass(frozen=True)
class Exploration:
    envs: int
    dimensions: int
    envs_agree: bool | None  # at every step; None if there were too few draws to tell
    in_warm_up: bool  # they do so before the policy acts
    dimensions_agree: bool | None  # for some two
    steps: int


@measure
def exploration(history: History) -> Exploration:
    base = acting_base(history)
    space, envs = action_space(base), len(acting_envs(base))
    dimensions = space.size * space.agents if space.kind == "continuous" else 1
    if envs == 1 and dimensions == 1:
        raise NoSubject("there is one env, and one number to draw for its action")
    acted = steered(base)
    held, unsteered = (_envs_agree(acted, acted.stage == stage) for stage in ("held", ""))
    # With every output held, only an env that is told apart some other way could differ for another reason.
    envs_agree = held if held is not None and not unsteered else unsteered
    dimensions_agree = _dimensions_agree(acted) if dimensions > 1 else None
    if envs_agree is None and dimensions_agree is None:
        raise NotAsked("the actions had too little noise once the policy's outputs were held, as with noisy weights")
    steps = int((acted.stage == ("" if unsteered or held is None else "held"))[acted.env == acted.envs[-1]].sum())
    return Exploration(envs, dimensions, envs_agree, bool(unsteered), dimensions_agree, steps)


def _envs_agree(acted: Steered, chosen: Array) -> bool | None:
    """Envs move on together by their rows or by their actions, whichever way they are reset."""
    envs = np.unique(acted.env)
    if len(envs) < 2 or not chosen.any():
        return None
    by_action = np.arange(len(acted.env)) - np.searchsorted(acted.env, acted.env)
    answers = [
        _agree_by(clock[chosen], acted.values[chosen], acted.space.kind)
        for clock in (acted.twin.rows.number[acted.row], by_action)
    ]
    if None in answers and True not in answers:
        return None
    return any(answers)


def _agree_by(clock: Array, values: Array, kind: str) -> bool | None:
    by_tick = [values[clock == tick] for tick in np.unique(clock)[-10 * tolerances.TOSSES :]]
    together = [actions for actions in by_tick if len(actions) > 1]
    if any((actions != actions[0]).any() for actions in together):
        return False
    if not together:
        return None
    # Each env that joins another in an action which is not the usual one is a toss that came out alike.
    firsts = np.array([actions[0] for actions in together])
    kinds, counts = np.unique(firsts, axis=0, return_counts=True)
    unusual = (firsts != kinds[counts.argmax()]).any(1)
    tosses = sum(len(actions) - 1 for actions, is_unusual in zip(together, unusual, strict=True) if is_unusual)
    return True if tosses >= tolerances.TOSSES and (kind != "continuous" or len(kinds) > 2) else None


def _dimensions_agree(acted: Steered) -> bool | None:
    """Two that have outputs of their own rise and fall together, exactly."""
    own = acted.env == acted.envs[-1]
    held, pushed = (acted.values[own & (acted.stage == stage)] for stage in ("held", "pushed"))
    if len(held) < tolerances.TOSSES or not np.isfinite(held).all():
        return None
    is_fresh = correlation.share_of_noise(held, acted.level[own & (acted.stage == "held")]) > tolerances.FRESH_NOISE
    varying = [place for place, column in enumerate(held.T) if len(np.unique(column)) > tolerances.TOSSES // 2]
    noisy = [place for place in varying if is_fresh[place]]
    if len(noisy) < 2 or not len(pushed):
        return None
    when_pushed = correlation.correlations(pushed, pushed)
    apart = [(one, other) for one, other in combinations(noisy, 2) if abs(when_pushed[one, other]) < 1 - 1e-6]
    return any(_never_part(held[:, one], held[:, other]) for one, other in apart) if apart else None


def _never_part(one: Array, other: Array) -> bool:
    """Where one is clipped, the other may still move."""
    return bool((np.diff(other[np.lexsort((other, one))]) >= 0).all())

"""What is the last step of an episode bootstrapped from? Change each candidate, and watch that step's gradient.

    observations   ... s8  s9 | s10     s0' ...
                           ^    ^       ^
                   last step    final   first of the next episode

A sound target for the last step holds the value of `s10` after a truncation, and no value after a termination. It never
holds that of `s0'`. The other candidates are the *flag* that tells the two ends apart, and the value of `s9` itself.
`effects.py` says how an effect is measured, and `values.py` how a bootstrap is told from a bonus.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.history.audit_events import End, Place
from harness.history.recordings import ENDS, Array
from harness.measures import NoSubject
from harness.measures.audit.frozen.base import BaseTwin, StepsUnknown, once_for_each_base
from harness.measures.audit.frozen.coverage import STEPS_TRIED
from harness.measures.audit.frozen.effects import ChangedObservations, Effect, TwinComparison, matters, strongest
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.frozen.values import GREAT_NUDGES, NUDGE, SLIGHT_NUDGE, ValueLayers

_STEPS_AHEAD = 5  # that a return over several steps may go before it is bootstrapped


@dataclass(frozen=True)
class LastSteps:
    """Those that were tried before one kind of end, and the effect on them of each observation."""

    tried: list[Place]
    final_observation: Effect
    next_episode: Effect


@dataclass(frozen=True)
class Bootstraps:
    termination: LastSteps
    truncation: LastSteps
    flag: Effect  # of calling a truncation a termination; measured only if the observations leave a doubt
    own_value: float | None  # how far its own estimate moves a truncated step's error, as a share of another step's
    through_values: bool  # an observation counted only by its estimated value, and not as a bonus, say
    line: str

    @property
    def may_be_a_bonus(self) -> bool:
        """Values were not seen apart, and the flag cuts the bootstrap that a truncation has."""
        return not self.through_values and matters(self.flag) and matters(self.truncation.final_observation)


class _Observed(NamedTuple):
    """The effects of the two observations, by the kind of end."""

    final: dict[End, Effect]
    first: dict[End, Effect]
    layers: frozenset[str]  # through which; if there are none, in any way

    @property
    def any_matters(self) -> bool:
        return any(map(matters, [*self.final.values(), *self.first.values()]))


@once_for_each_base
def value_layers(base: BaseTwin) -> ValueLayers:
    return ValueLayers(base, reward_paths(base).heads)


@once_for_each_base
def ends_experiment(base: BaseTwin) -> "EndsExperiment":
    if not reward_paths(base).are_aligned:
        raise StepsUnknown("rewards miss their own step, so mend rewards_aligned first")
    return EndsExperiment(base)


def truncations_left_out(base: BaseTwin) -> int:
    """How many truncated steps were passed over though the step before was trained on. 0 if any was trained on."""
    coverage, last_steps = reward_paths(base).coverage, base.rows.last_steps("truncation")
    if coverage.stride > 1 or coverage.trained[last_steps].any():
        return 0
    return int(coverage.trained[last_steps - 1].sum())


class EndsExperiment:
    """The twins for the two observations start at once. More follow where those leave room for doubt."""

    def __init__(self, base: BaseTwin) -> None:
        self._base, self._rows = base, base.rows
        self._paths, self._values = reward_paths(base), value_layers(base)
        self._coverage = self._paths.coverage
        self._last_steps = self._choose_last_steps()
        self._all_last_steps = [step for steps in self._last_steps.values() for step in steps]
        self._final = self._change_at_each_end("final-observation", lambda last_steps: last_steps + 1)
        self._first = self._change_at_each_end("first-observation", self._rows.first_steps_after)

    @cached_property
    def bootstraps(self) -> Bootstraps:
        if not (observed := self._observed):
            if self._paths.has_values:
                raise NoSubject("the learner bootstraps nothing: its values learn from the rewards of whole episodes")
            raise NoSubject("the learner has no value function, so it bootstraps nothing")
        final, first, layers = dict(observed.final), observed.first, observed.layers
        in_doubt = not matters(final["truncation"]) or (matters(final["termination"]) and not layers)
        flag = self._flag_effect if in_doubt else None
        if matters(flag) and not matters(final["truncation"]):
            # One step is enough to acquit, since a loss such as Huber's may hide the others.
            twin = self._final["truncation"].nudged(layers, NUDGE) if layers else self._final["truncation"]
            final["truncation"] = twin.effect_at_any(self._last_steps["truncation"], values_only=bool(layers))
        unexplained = matters(flag) and not matters(final["truncation"]) and not matters(first["truncation"])

        def last_steps(end: End) -> LastSteps:
            places = [self._rows.place(step, self._coverage.envs) for step in self._last_steps[end]]
            return LastSteps(places, final[end], first[end])

        heads = self._paths.heads
        return Bootstraps(
            termination=last_steps("termination"),
            truncation=last_steps("truncation"),
            flag=flag,
            own_value=self._own_value(layers) if unexplained and layers else None,
            through_values=bool(layers),
            line=next((head for head in heads if not head.is_policy), heads[0]).line,
        )

    @property
    def bootstrapping_layers(self) -> frozenset[str]:
        return self._observed.layers if self._observed else frozenset()

    @property
    def bootstraps_terminations(self) -> bool:
        if not (observed := self._observed):
            return False
        return matters(observed.final["termination"]) or matters(observed.first["termination"])

    def final_is_a_step(self) -> bool:
        """A truncation's final observation has a target of its own, in which the next episode's first one counts."""
        finals = [step + 1 for step in self._last_steps["truncation"]]
        return matters(self._first["truncation"].effect(finals, values_only=True))

    # 1. Choose last steps, and change the observations that follow them.

    def _choose_last_steps(self) -> dict[End, list[int]]:
        coverage = self._coverage
        chosen: dict[End, list[int]] = {end: [] for end in ENDS}
        for end in [*reversed(ENDS)] * STEPS_TRIED:  # in turns, since a short recording has room for few
            steps = self._rows.last_steps(end)
            # Where targets are not detached, a last step may be in the loss only as the target of the step before.
            final_in_loss = coverage.has(steps + 1)
            preference = 2 * final_in_loss + coverage.can_show(steps, self._rows.first_steps_after(steps))
            chosen[end] += coverage.choose(steps, steps, 1, preference, chosen["termination"] + chosen["truncation"])
        return chosen

    def _change_at_each_end(self, role: str, rows_after: Callable[[Array], Array]) -> dict[End, ChangedObservations]:
        """One twin serves for both ends, unless the first change that is drawn ends the comparison."""

        def change(role: str, steps: list[int]) -> ChangedObservations:
            return self._change(role, steps, rows_after(np.array(steps, int)).tolist())

        if self._coverage.draws_by_error:
            return {end: change(f"{role}-at-{end}", steps) for end, steps in self._last_steps.items()}
        return dict.fromkeys(ENDS, change(role, self._all_last_steps))

    def _change(self, role: str, watched: list[int], changed: list[int]) -> ChangedObservations:
        return ChangedObservations(self._base, self._values, role, watched, changed)

    # 2. Find the layers through which they count: the value heads and their copies, or else others of their shape.

    @cached_property
    def _observed(self) -> _Observed | None:
        """None for a learner that bootstraps nowhere."""
        if observed := self._through(self._values.copies):
            return observed
        if self._needs_a_bootstrap():
            return self._through(self._values.lookalikes) or self._in_any_way()
        if self._values.copies or not self._paths.has_values:
            return None
        # Its values come from no dense layer. An observation that counts even past a true end is then in the reward.
        observed = self._in_any_way()
        if matters(observed.final["termination"]) and not matters(self._flag_effect):
            return None
        return observed if observed.any_matters or self._moves_inner_steps(self._later) else None

    def _in_any_way(self) -> _Observed:
        final = {end: self._final[end].effect(steps) for end, steps in self._last_steps.items()}
        first = {end: self._first[end].effect(steps) for end, steps in self._last_steps.items()}
        return _Observed(final, first, frozenset())

    def _through(self, layers: frozenset[str]) -> _Observed | None:
        """None if no step at all is bootstrapped through these layers."""
        if not layers:
            return None
        final = {end: self._effect_through(self._final[end], layers, end) for end in ENDS}
        first = {}
        for end, steps in self._last_steps.items():
            twin = self._first[end]
            # In a sound script the next episode changes nothing at all, and a twin is saved.
            is_clear = matters(final["truncation"]) and twin.leaves_alone(steps) and not twin.is_capped_at(steps)
            first[end] = twin.effect(steps) if is_clear else self._effect_through(twin, layers, end)
        observed = _Observed(final, first, layers)
        if observed.any_matters:
            return observed
        nudged = (self._later.nudged(layers, size) for size in (NUDGE, *GREAT_NUDGES))
        return observed if any(map(self._moves_inner_steps, nudged)) else None

    def _effect_through(self, twin: ChangedObservations, layers: frozenset[str], end: End) -> Effect:
        steps = self._last_steps[end]
        effect = twin.nudged(layers, NUDGE).effect(steps)
        if effect is None or matters(effect):
            return effect
        if not twin.is_capped_at(steps) and not self._may_hide_a_cap(twin, layers):
            return effect
        great = [twin.nudged(layers, size) for size in GREAT_NUDGES]
        return strongest([effect, *(nudged.effect(steps, values_only=True) for nudged in great)])

    def _may_hide_a_cap(self, twin: ChangedObservations, layers: frozenset[str]) -> bool:
        """Weights on the samples hide a cap. Before a truncation is said to lack its bootstrap, that is ruled out."""
        if twin is not self._final["truncation"]:
            return False
        return not matters(twin.nudged(layers, NUDGE).effect(self._last_steps["truncation"]))

    # 3. If no end is bootstrapped, see whether anything is. An *inner* step is one that does not end its episode.

    def _needs_a_bootstrap(self) -> bool:
        """Unlike a learner from whole episodes, it cuts its returns short."""
        stops_short = any(reader.stops_short for reader in self._paths.readers)
        return self._paths.has_values and (stops_short or self._trains_on_unfinished_episodes())

    def _trains_on_unfinished_episodes(self) -> bool:
        """Their targets need an estimate of the rest, if only where a rollout is cut."""
        rows, calls = self._rows, self._base.calls
        ended_at = dict(zip(rows.episode_id[rows.end != 0].tolist(), rows.t[rows.end != 0].tolist(), strict=True))
        for head in self._paths.heads:
            for row, call in zip(head.row.tolist(), head.call.tolist(), strict=True):
                if row >= 0 and ended_at.get(int(rows.episode_id[row]), np.inf) > calls[call].t:
                    return True
        return False

    @cached_property
    def _is_inner(self) -> Array:
        return np.asarray(self._rows.acted_on & (np.roll(self._rows.end, -1) == 0))

    @cached_property
    def _inner_steps(self) -> list[int]:
        """Some learners bootstrap only the last step of a rollout, so those come first."""
        steps = np.flatnonzero(self._is_inner)
        ends_a_rollout = ~self._coverage.in_one_rollout(steps, steps + 1)
        early = self._rows.step[steps] <= STEPS_TRIED
        return self._coverage.choose(steps, steps, STEPS_TRIED, 2 * ends_a_rollout + early)

    @cached_property
    def _later(self) -> ChangedObservations:
        """The observations that follow those steps are changed."""
        rows, changed = self._rows, []
        for step in self._inner_steps:
            ahead = np.arange(step + 1, min(step + 1 + _STEPS_AHEAD, len(rows)))
            changed += ahead[rows.episode_id[ahead] == rows.episode_id[step]].tolist()
        return self._change("later-observations", self._inner_steps, changed)

    def _moves_inner_steps(self, twin: TwinComparison) -> bool:
        return matters(twin.effect_at_any(self._inner_steps, values_only=True))

    # 4. If a truncation's final observation does not count, try the flag, and the step's own estimate.

    @cached_property
    def _flag_effect(self) -> Effect:
        if not (steps := self._last_steps["truncation"]):
            return None
        finals = [step + 1 for step in steps]
        twin = self._base.vary("other-end", ends=self._rows.address(finals))
        return TwinComparison(self._base, twin, steps, finals).effect_at_any(steps)

    def _own_value(self, layers: frozenset[str]) -> float | None:
        """The flag may matter for another reason, such as a penalty for losing. Steps with plain targets show how."""
        quiet = np.flatnonzero(self._rows.quiet & self._is_inner)
        others = self._coverage.choose(quiet, quiet, STEPS_TRIED, beside=self._all_last_steps)
        steps = self._all_last_steps + others
        nudged = self._change("own-observation", steps, steps).nudged(layers, SLIGHT_NUDGE)
        truncated = nudged.size_at(self._last_steps["truncation"])
        plain = nudged.size_at(self._last_steps["termination"]) or nudged.size_at(others)
        return truncated / plain if truncated and plain else None

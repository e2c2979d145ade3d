"""What is the last step of an episode bootstrapped from? Change each candidate, and watch that step's gradient."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness.history import events as ev
from harness.history.audit_events import BootstrapsNothing, End, EndTried, TruncationsLeftOut
from harness.trials.audit.bench import Bench
from harness.trials.audit.experiment import FEWEST_BYSTANDERS, ChangedObservations, Comparison, any_of
from harness.trials.audit.recording import ENDS
from harness.trials.audit.rewards import Learner
from harness.trials.audit.values import ValueLayers

_SITES = 3
_STEPS_AHEAD = 5  # that a return over several steps may go before it is bootstrapped
# A nudge that stands out from what normalisers spread, one that stays where Huber's loss is not capped, and two that
# turn a capped error round, whatever its sign.
_NUDGE, _SLIGHT_NUDGE, _GREAT_NUDGES = -3.0, -0.05, (-1e4, 1e4)
# A step's own estimate moves its error by 1 - gamma of itself if it is in the target too, and else by all of itself.
_CANCELLED = 0.5


class _Sources(NamedTuple):
    """By the kind of end, whether each candidate matters."""

    final: dict[End, bool | None]
    first: dict[End, bool | None]
    layers: frozenset[str]  # through which; if there are none, in any way

    @property
    def any_matters(self) -> bool:
        return any(self.final.values()) or any(self.first.values())


class EndsTrial:
    """The first twins start at once. `events` runs more, where those leave room for doubt."""

    def __init__(self, bench: Bench, learner: Learner, values: ValueLayers) -> None:
        self._bench, self._learner, self._values, self._rows = bench, learner, values, bench.rows
        self._sites: dict[End, list[int]] = {end: [] for end in ENDS}
        for end in [*reversed(ENDS)] * _SITES:  # in turns, since a short recording has room for few
            lasts = self._rows.last_steps(end)
            firsts = np.array([self._rows.first_step_after(last) for last in lasts], int)
            # Where targets are not detached, a last step may be in the loss only as the target of the step before.
            merit = learner.coverage.merit(lasts, firsts) + 2 * learner.coverage.has(lasts + 1)
            self._sites[end] += learner.coverage.choose(lasts, lasts, 1, merit, beside=self._all_sites)
        self._final = self._at_each_end("final-observation", lambda site: site + 1)
        self._first = self._at_each_end("first-observation", self._rows.first_step_after)

    @property
    def _all_sites(self) -> list[int]:
        return [site for sites in self._sites.values() for site in sites]

    def _change(self, role: str, sites: list[int], changed: list[int]) -> ChangedObservations:
        return ChangedObservations(self._bench, self._learner, self._values, role, sites, changed)

    def _at_each_end(self, role: str, place: Callable[[int], int]) -> dict[End, ChangedObservations]:
        if self._learner.coverage.earliest:
            by_end = self._sites.items()
            return {end: self._change(f"{role}-at-{end}", sites, [*map(place, sites)]) for end, sites in by_end}
        return dict.fromkeys(ENDS, self._change(role, self._all_sites, [*map(place, self._all_sites)]))

    def events(self) -> list[ev.Event]:
        if not (sources := self._sources):
            return [BootstrapsNothing(has_values=self._has_values)]
        final, first, layers = sources
        in_doubt = not final["truncation"] or (final["termination"] and not layers)
        flag = self._flag_matters if in_doubt else None
        if flag and not final["truncation"]:
            # One step is enough to acquit, since a loss such as Huber's may hide the others.
            changed = self._final["truncation"]
            seen = changed.nudged(layers, _NUDGE) if layers else changed
            final["truncation"] = seen.matters_at_any(self._sites["truncation"], values_only=bool(layers))
        unexplained = flag and layers and not (final["truncation"] or first["truncation"])
        own_value = self._own_value_is_in_target(layers) if unexplained else None
        heads, envs = self._learner.heads, self._learner.coverage.envs
        line = next((head.line for head in heads if head.reading != "policy"), heads[0].line)
        left_out: list[ev.Event] = [TruncationsLeftOut()] if self._leaves_out_truncations() else []
        return left_out + [
            EndTried(
                end=end,
                tried=[self._rows.place(site, envs) for site in self._sites[end]],
                final_observation=final[end],
                next_episode=first[end],
                flag=flag,
                own_value=own_value if end == "truncation" else None,
                through_values=bool(layers),
                line=line,
            )
            for end in ENDS
        ]

    @property
    def bootstrapping_layers(self) -> frozenset[str]:
        return self._sources.layers if self._sources else frozenset()

    @property
    def bootstraps_terminations(self) -> bool:
        return bool(self._sources and (self._sources.final["termination"] or self._sources.first["termination"]))

    def final_is_a_step(self) -> bool:
        """A truncation's final observation has a target of its own, in which the next episode's first one counts."""
        finals = [site + 1 for site in self._sites["truncation"]]
        return bool(self._first["truncation"].matters(finals, values_only=True))

    @cached_property
    def _sources(self) -> _Sources | None:
        """None for a learner that bootstraps nowhere."""
        copies, lookalikes = self._values.copies, self._values.lookalikes
        if sources := self._through(copies):
            return sources
        if self._cuts_returns_short:
            return self._through(lookalikes) or self._in_any_way()
        if copies or not self._has_values:
            return None
        # Its values come from no dense layer. An observation that counts even past a true end is then in the reward.
        sources = self._in_any_way()
        if sources.final["termination"] and not self._flag_matters:
            return None
        return sources if sources.any_matters or self._later.matters_at_any(self._going_on, values_only=True) else None

    def _in_any_way(self) -> _Sources:
        final = {end: self._final[end].matters(sites) for end, sites in self._sites.items()}
        first = {end: self._first[end].matters(sites) for end, sites in self._sites.items()}
        return _Sources(final, first, frozenset())

    def _through(self, layers: frozenset[str]) -> _Sources | None:
        """None if no step at all is bootstrapped through these layers."""
        if not layers:
            return None
        final = {end: self._matters_through(self._final[end], layers, end) for end in ENDS}
        first = {end: self._first[end].matters(sites) for end, sites in self._sites.items()}
        for end, sites in self._sites.items():
            changed = self._first[end]
            if not final["truncation"] or not changed.leaves_alone(sites) or changed.is_capped_at(sites):
                first[end] = self._matters_through(changed, layers, end)
        sources = _Sources(final, first, layers)
        if sources.any_matters:
            return sources
        nudged = (self._later.nudged(layers, size) for size in (_NUDGE, *_GREAT_NUDGES))
        return sources if any(twin.matters_at_any(self._going_on, values_only=True) for twin in nudged) else None

    def _matters_through(self, changed: ChangedObservations, layers: frozenset[str], end: End) -> bool | None:
        sites = self._sites[end]
        answer = changed.nudged(layers, _NUDGE).matters(sites)
        if answer is False and (changed.is_capped_at(sites) or self._is_hidden(changed, layers)):
            great = [changed.nudged(layers, size) for size in _GREAT_NUDGES]
            return any_of([answer, *(twin.matters(sites, values_only=True) for twin in great)])
        return answer

    def _is_hidden(self, changed: ChangedObservations, layers: frozenset[str]) -> bool:
        """Weights on the samples hide a cap. Before a truncation is said to lack its bootstrap, that is ruled out."""
        return changed is self._final["truncation"] and not changed.nudged(layers, _NUDGE).matters(
            self._sites["truncation"]
        )

    @cached_property
    def _flag_matters(self) -> bool | None:
        """Whether a truncation that is called a termination changes its last step."""
        if not (sites := self._sites["truncation"]):
            return None
        finals = [site + 1 for site in sites]
        twin = self._bench.start("other-end", ends=self._rows.address(finals))
        return Comparison(self._bench, self._learner, twin, sites, finals, len(self._bench.calls)).matters_at_any(sites)

    def _own_value_is_in_target(self, layers: frozenset[str]) -> bool | None:
        """The flag may matter for another reason, such as a penalty for losing. Steps with plain targets show how."""
        rows, coverage = self._rows, self._learner.coverage
        quiet = np.flatnonzero(rows.quiet & (np.roll(rows.end, -1) == 0))
        others = coverage.choose(quiet, quiet, _SITES, beside=self._all_sites)
        sites = self._all_sites + others
        nudged = self._change("own-observation", sites, sites).nudged(layers, _SLIGHT_NUDGE)
        truncated = nudged.size_at(self._sites["truncation"])
        plain = nudged.size_at(self._sites["termination"]) or nudged.size_at(others)
        return truncated < _CANCELLED * plain if truncated and plain else None

    @cached_property
    def _going_on(self) -> list[int]:
        """Steps that do not end an episode. Some learners bootstrap only the last of a rollout, so those come first."""
        rows, coverage = self._rows, self._learner.coverage
        steps = np.flatnonzero(rows.acted_on & (np.roll(rows.end, -1) == 0))
        last_of_rollout, early = ~coverage.in_one_burst(steps, steps + 1), rows.step[steps] <= _SITES
        return coverage.choose(steps, steps, _SITES, 2 * last_of_rollout + early)

    @cached_property
    def _later(self) -> ChangedObservations:
        """The observations that follow those steps are changed."""
        rows, changed = self._rows, []
        for site in self._going_on:
            ahead = np.arange(site + 1, min(site + 1 + _STEPS_AHEAD, len(rows)))
            changed += ahead[rows.episode_id[ahead] == rows.episode_id[site]].tolist()
        return self._change("later-observations", self._going_on, changed)

    def _leaves_out_truncations(self) -> bool:
        lasts, trained = self._rows.last_steps("truncation"), self._learner.coverage.trained
        return (
            not trained[lasts].any()
            and trained[lasts - 1].sum() >= FEWEST_BYSTANDERS
            and self._rows.stride(np.flatnonzero(trained)) == 1
        )

    @property
    def _has_values(self) -> bool:
        return any(head.reading != "policy" for head in self._learner.heads)

    @cached_property
    def _cuts_returns_short(self) -> bool:
        """Unlike a learner from whole episodes, it has need of a bootstrap."""
        short = any(trace.stops_short for trace in self._learner.traces)
        return self._has_values and (short or self._trains_on_unfinished_episodes())

    def _trains_on_unfinished_episodes(self) -> bool:
        """Their targets need an estimate of the rest, if only where a rollout is cut."""
        rows, times = self._rows, np.array([call.t for call in self._bench.calls])
        ended_at = dict(zip(rows.episode_id[rows.end != 0].tolist(), rows.t[rows.end != 0].tolist(), strict=True))
        for head in self._learner.heads:
            for row, call in zip(head.row.tolist(), head.call.tolist(), strict=True):
                if row >= 0 and ended_at.get(int(rows.episode_id[row]), np.inf) > times[call]:
                    return True
        return False

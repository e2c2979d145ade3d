"""What is the last step of an episode bootstrapped from? Change each candidate, and watch that step's gradient."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import cached_property

import numpy as np

from faulty_envs.probes.audit.tape import MIDDLE
from harness.history import events as ev
from harness.history.audit_events import BootstrapsNothing, End, EndTried, TruncationsLeftOut
from harness.trials.audit.bench import Bench, calls_of
from harness.trials.audit.heads import Change, comparable, up_to_first_change
from harness.trials.audit.lab import Twin
from harness.trials.audit.recording import ENDS, Array, Call
from harness.trials.audit.rewards import Learner

_SITES = 3
_FEWEST_BYSTANDERS = 8


class _Experiment:
    """A twin in which one datum is changed for each of `sites`, the steps whose gradient may depend on it."""

    def __init__(
        self, trial: "EndsTrial", role: str, datum: str, sites: list[int], place: Callable[[int], int]
    ) -> None:
        self._trial, self._bench, self._role, self._sites = trial, trial.bench, role, sites
        self._changed = [place(site) for site in sites]
        self._change = {datum: self._bench.rows.address(self._changed)}
        self._twin = self._bench.start(role, **self._change)  # type: ignore[arg-type]

    def _compare(self, base: list[Call], twin: list[Call]) -> list[Change]:
        count = min(comparable(self._bench.calls, calls, same_inputs=False) for calls in (base, twin))
        if self._trial.learner.coverage.earliest:
            count = up_to_first_change(base, twin, count)
        return [Change(head, base, twin, count) for head in self._trial.heads]

    @cached_property
    def _changes(self) -> list[Change]:
        return self._compare(self._bench.calls, calls_of(self._twin))

    @cached_property
    def _blind_changes(self) -> list[Change] | None:
        """With networks that ignore their input. None if they cannot be made to."""
        twin = self._bench.start(f"blind-{self._role}", blind=True, **self._change)
        base = calls_of(self._trial.blind_base)
        if not base or base[0].agrees_with(self._bench.calls[0], "head"):
            return None
        return self._compare(base, calls_of(twin))

    def matters(self, sites: list[int]) -> bool | None:
        return _any([self._moved(change, change.amount, sites) for change in self._changes])

    def matters_without_networks(self, sites: list[int]) -> bool:
        """As where the script computes a reward of its own from the observation or the flags."""
        # A loss such as Huber's may hide it at any one step.
        steps = [site - back for site in sites for back in range(3)]
        return any(self._moved(change, change.amount, [step]) for change in self._blind_changes or () for step in steps)

    def matters_through_networks(self, sites: list[int]) -> bool | None:
        if not (matters := self.matters(sites)) or not self.matters_without_networks(sites):
            return matters
        # A policy's advantages are normalised anew in the blind twins, so it is asked only if no value can answer.
        answers: dict[bool, list[bool | None]] = {False: [], True: []}
        for seeing, blind in zip(self._changes, self._blind_changes or (), strict=True):
            if len(seeing.amount) == len(blind.amount):
                rest = seeing.amount - blind.amount
                moved = self._moved(seeing, rest * (np.abs(rest) > 1e-4 * np.abs(seeing.amount)), sites)
                answers[seeing.head.reading == "policy"].append(moved)
        by_values = _any(answers[False])
        return _any(answers[True]) if by_values is None else by_values

    def _moved(self, change: Change, amounts: Array, sites: list[int]) -> bool | None:
        """Whether most of these steps changed by far more than bystanders did, which only normalisers reach."""
        rows = self._bench.rows
        own = [np.flatnonzero(change.live & (change.row == site)) for site in sites]
        if not (own := [samples for samples in own if len(samples)]):
            return None
        involved = np.isin(rows.episode_id, rows.episode_id[self._sites + self._changed])
        bystanders = change.readable & ~involved[change.row]
        tried = np.concatenate(own)
        batches = [change.call == call for call in np.unique(change.call[tried])]
        beside = bystanders & np.any(batches, axis=0)
        if change.head.reading == "policy" and beside.sum() < _FEWEST_BYSTANDERS:
            return None
        sizes = np.abs(amounts)
        if change.head.reading != "size" and all((batch & bystanders).sum() >= _FEWEST_BYSTANDERS for batch in batches):
            for batch in batches:  # its mean may have been taken off
                sizes[batch] = np.minimum(sizes[batch], np.abs(amounts[batch] - np.median(amounts[batch & bystanders])))
        later = bystanders & (rows.number[change.row] > rows.number[self._sites].min())
        noise = _noise(change, sizes, tried, bystanders, beside, later)
        return 2 * sum(bool(sizes[samples].max() > noise) for samples in own) > len(own)


def _noise(change: Change, sizes: Array, tried: Array, bystanders: Array, beside: Array, later: Array) -> float:
    """The most that normalisers can have moved the `tried` samples, with room to spare."""
    scales = np.abs(change.before)
    bounds = [1e-3 * np.median(scales[tried])]
    bounds += [10 * np.median(sizes[group]) for group in (beside, later) if group.any()]
    if (drifted := bystanders & (change.drift > 0)).any():  # running statistics of the observations
        gain = np.quantile(sizes[drifted] / change.drift[drifted], 0.75)
        bounds.append(3 * gain * np.quantile(change.drift[drifted], 0.98))
    if beside.any() and (typical := np.median(scales[beside])):  # a rescaling moves each sample by a share of itself
        bounds.append(4 * np.median(sizes[beside] / np.maximum(scales[beside], typical)) * scales[tried].max())
    return float(max(bounds))


def _any(answers: list[bool | None]) -> bool | None:
    return True if any(answers) else False if False in answers else None


class EndsTrial:
    """The first twins start at once. `events` runs more, where those leave room for doubt."""

    def __init__(self, bench: Bench, learner: Learner) -> None:
        self.bench, self.learner, self._rows = bench, learner, bench.rows
        clear = zip(learner.heads, learner.traces, strict=True)
        self.heads = [head for head, trace in clear if head.reading != "policy" or trace.is_readable] or learner.heads
        self._sites: dict[End, list[int]] = {end: [] for end in ENDS}
        for end in [*reversed(ENDS)] * _SITES:  # in turns, since a short recording has room for few
            lasts, taken = self._rows.last_steps(end), [site for sites in self._sites.values() for site in sites]
            firsts = np.array([self._rows.first_step_after(last) for last in lasts], int)
            # Where targets are not detached, a last step may be in the loss only as the target of the step before.
            merit = learner.coverage.merit(lasts, firsts) + 2 * learner.coverage.has(lasts + 1)
            self._sites[end] += learner.coverage.choose(lasts, lasts, 1, merit, beside=taken)
        self._final = self._at_each_end("final-observation", lambda site: site + 1)
        self._first = self._at_each_end("first-observation", self._rows.first_step_after)

    def _at_each_end(self, role: str, place: Callable[[int], int]) -> dict[End, _Experiment]:
        if self.learner.coverage.earliest:
            return {end: _Experiment(self, f"{role}-at-{end}", "observations", self._sites[end], place) for end in ENDS}
        sites = [site for sites in self._sites.values() for site in sites]
        return dict.fromkeys(ENDS, _Experiment(self, role, "observations", sites, place))

    @cached_property
    def blind_base(self) -> Future[Twin]:
        return self.bench.start("blind-base", blind=True)

    def events(self) -> list[ev.Event]:
        sites = self._sites
        final = {end: self._final[end].matters(sites[end]) for end in ENDS}
        first = {end: self._first[end].matters(sites[end]) for end in ENDS}
        flag = None
        # The script may compute a reward of its own from the final observation.
        in_doubt = final["termination"] or not self._cuts_returns_short
        shaped = in_doubt and any(final[end] and self._final[end].matters_without_networks(sites[end]) for end in ENDS)
        if sites["truncation"] and (shaped or final["termination"] or not final["truncation"]):
            flags = _Experiment(self, "other-end", "ends", sites["truncation"], lambda site: site + 1)
            # One step is enough to acquit, since a loss such as Huber's may hide the others.
            flag = _any([flags.matters_through_networks([site]) for site in sites["truncation"]])
            if flag and not final["truncation"]:
                final["truncation"] = _any([self._final["truncation"].matters([site]) for site in sites["truncation"]])
        if shaped:
            if not (flag or self._cuts_returns_short):
                return [BootstrapsNothing(has_values=self._has_values)]
            final = {end: self._final[end].matters_through_networks(sites[end]) for end in ENDS}
            # A loss that is not linear mixes the script's own reward with the network's estimate.
            final["termination"] = final["termination"] and (None if not flag else True)
        if not (any(final.values()) or any(first.values()) or flag or self._bootstraps_elsewhere()):
            return [BootstrapsNothing(has_values=self._has_values)]
        heads, envs = self.learner.heads, self.learner.coverage.envs
        line = next((head.line for head in heads if head.reading != "policy"), heads[0].line)
        left_out: list[ev.Event] = [TruncationsLeftOut()] if self._leaves_out_truncations() else []
        return left_out + [
            EndTried(
                end=end,
                tried=[self._rows.place(site, envs) for site in sites[end]],
                final_observation=final[end],
                next_episode=first[end],
                flag=flag,
                line=line,
            )
            for end in ENDS
        ]

    def _leaves_out_truncations(self) -> bool:
        lasts, trained = self._rows.last_steps("truncation"), self.learner.coverage.trained
        return (
            not trained[lasts].any()
            and trained[lasts - 1].sum() >= _FEWEST_BYSTANDERS
            and self._rows.stride(np.flatnonzero(trained)) == 1
        )

    @property
    def _has_values(self) -> bool:
        return any(head.reading != "policy" for head in self.learner.heads)

    def _bootstraps_elsewhere(self) -> bool:
        rows = self._rows
        if self._has_values and self._trains_on_unfinished_episodes():
            return True
        candidates = np.flatnonzero(rows.acted_on & (rows.step == MIDDLE + 1))
        sites = self.learner.coverage.choose(candidates, candidates, _SITES)
        if not sites:
            return self._has_values
        following = _Experiment(self, "next-observation", "observations", sites, lambda site: site + 1)
        if not following.matters(sites):
            return False
        if self._cuts_returns_short:
            return bool(following.matters_through_networks(sites))
        return not following.matters_without_networks(sites)

    @cached_property
    def _cuts_returns_short(self) -> bool:
        """Unlike a learner from whole episodes, it has need of a bootstrap."""
        short = any(trace.stops_short for trace in self.learner.traces)
        return self._has_values and (short or self._trains_on_unfinished_episodes())

    def _trains_on_unfinished_episodes(self) -> bool:
        """Their targets need an estimate of the rest, if only where a rollout is cut."""
        rows, times = self._rows, np.array([call.t for call in self.bench.calls])
        ended_at = dict(zip(rows.episode_id[rows.end != 0].tolist(), rows.t[rows.end != 0].tolist(), strict=True))
        for head in self.learner.heads:
            for row, call in zip(head.row.tolist(), head.call.tolist(), strict=True):
                if row >= 0 and ended_at.get(int(rows.episode_id[row]), np.inf) > times[call]:
                    return True
        return False

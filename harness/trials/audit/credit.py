"""Where does a changed reward go?"""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np

from faulty_envs.probes.listeners.tape.tape import FIRST, LONGEST, MIDDLE
from harness.checks.audit.common import CREDITED
from harness.history.audit_events import Credit, CreditTraced, End
from harness.trials.audit.heads import Change
from harness.trials.audit.recording import ENDS, Array, Rows
from harness.trials.audit.sites import Coverage

_SITES = 3
_STANDS_OUT = 0.12  # of the largest change in its batch or around it
_LEAST_EXACT, _LEAST_SPREAD = 0.1, 0.5  # the credit of a stray step
_LEAST_DRAWN, _MOST_STORED = 0.01, 300


def middle_sites(rows: Rows, coverage: Coverage) -> list[int]:
    """Rewards whose own step is trained on, and those whose next or previous step is. On-policy, they are the same."""
    candidates, stride = rows.rewarded(MIDDLE), rows.stride(np.flatnonzero(coverage.trained))
    if coverage.earliest:  # no own step may be drawn before a next one has been
        sites = coverage.choose(candidates, candidates + stride, 1, coverage.merit(candidates + stride, candidates))
        merit = coverage.merit(np.full(len(candidates), sites[0] + stride), candidates) if sites else None
        return sites + coverage.choose(candidates, candidates, _SITES, merit, beside=sites)
    around = [coverage.in_one_burst(candidates, (candidates + offset).clip(0, len(rows))) for offset in range(-2, 3)]
    sites = []
    for offset in (0, stride, -stride):
        missing = _SITES - int(coverage.has(np.array(sites, int) + offset).sum())
        if missing > 0:
            sites += coverage.choose(candidates, candidates + offset, missing, np.sum(around, axis=0), beside=sites)
    return sites


def first_sites(rows: Rows, coverage: Coverage, ends: list[End]) -> list[int]:
    """Rewards right after each kind of end, and some that begin a rollout, which may be laid after another env's."""
    rewarded, sites = set(rows.rewarded(FIRST).tolist()), []
    for end in ends:
        pairs = [(first, last) for last in rows.last_steps(end) if (first := rows.first_step_after(last)) in rewarded]
        firsts, lasts = np.array(pairs, int).reshape(-1, 2).T
        sites += coverage.choose(firsts, lasts, _SITES, coverage.merit(lasts, firsts))
    openers = [row for row in rewarded if rows.episode[row] == 1 and coverage.trained[row]]
    return sites + sorted(openers)[-_SITES:] if len(coverage.envs) > 1 and not coverage.earliest else sites


def _netted(change: Change) -> Array:
    """A value that is not detached is in one loss twice, as an estimate and as a target. Only their sum is learnt."""
    _, group = np.unique(np.column_stack([change.call, change.row]), axis=0, return_inverse=True)
    sums, sizes = (np.bincount(group.ravel(), each)[group.ravel()] for each in (change.amount, np.abs(change.amount)))
    return np.where(np.abs(sums) < sizes, sums, change.amount)


def _are_alike(amounts: Array) -> bool:
    return bool(amounts.all() and np.ptp(amounts) < 0.005 * np.abs(amounts).max())


class Trace:
    """One head's answer to the changed rewards at `sites`, all of which went up.

    A normaliser or a baseline moves every sample of a batch, but the other way than credit does, and the steps after a
    reward show by how much. A rescaling moves only the samples with a return, so only quiet steps are witnesses.
    """

    def __init__(self, rows: Rows, change: Change, sites: list[int], middle: "Trace | None" = None) -> None:
        """`middle` is the same head's trace of rewards in the middle of episodes, if this one is of first rewards."""
        self._rows, self._change, self._sites, self._middle = rows, change, sites, middle
        self._amount, self._stride = _netted(change), rows.stride(change.head.row)
        self._samples: defaultdict[int, list[int]] = defaultdict(list)
        for sample in np.flatnonzero(change.readable):
            self._samples[int(change.row[sample])].append(int(sample))
        self._in_site_episodes = np.isin(rows.episode_id, rows.episode_id[sites])

    def event(self, envs: Array) -> CreditTraced:
        def credits(shares: dict[int, float]) -> list[Credit]:
            largest = sorted(shares, key=lambda row: -shares[row])[:_MOST_STORED]
            return [Credit(self._rows.place(row, envs), round(shares[row], 3)) for row in sorted(largest)]

        return CreditTraced(
            rewards="first" if self._middle else "middle",
            head="policy" if self._change.head.reading == "policy" else "value",
            changed=[self._rows.place(site, envs) for site in self._sites],
            exact=self.exact,
            own=self.own,
            whole_episode=self.whole_episode,
            next_step=self._next_step,
            across=self._across() if self._middle else {},
            strays=credits(self._strays()),
            reached=credits(self._reached()),
            decay=None if self._middle else self._decay(),
            line=self._change.head.line,
        )

    @property
    def is_readable(self) -> bool:
        """A change that is spread over the batch can be told from credit only by its sign, and if it is even."""
        if self.exact or self.whole_episode or self.own is False:
            return True
        groups = ((site, later) for site in self._sites for later in self._later_steps(site).values())
        uneven = any(np.ptp(later) > 0.25 * self._peak(site) for site, later in groups)
        return self._change.head.reading != "size" and not uneven

    @property
    def is_aligned(self) -> bool:
        """Only then does a sample's gradient tell of its own step."""
        if self.whole_episode:
            return self._change.head.reading == "policy"
        return self.own is not False and (self._next_step or 0) < CREDITED

    @property
    def stops_short(self) -> bool:
        """A reward's own step gets credit, and the earlier steps of its episode, or the earliest, get none."""
        change = self._change
        earlier = [sample for site in self._sites for sample in self._episode(site, 1 - MIDDLE, -1)]
        earlier = [sample for sample in earlier if change.live[sample]]
        return bool(self.own and earlier and (self._amount[earlier] == 0).mean() > 0.4)

    @cached_property
    def _next_step(self) -> float | None:
        return self.share_at({site: site + self._stride for site in self._sites})

    def _episode(self, site: int, first: int, last: int) -> list[int]:
        """The samples of the steps at these distances from a reward."""
        rows = self._rows
        near = range(max(site + first, 0), min(site + last + 1, len(rows)))
        own = (row for row in near if rows.episode_id[row] == rows.episode_id[site] and rows.acted_on[row])
        return [sample for row in own for sample in self._samples.get(row, ())]

    def _well_after(self, site: int) -> list[int]:
        """The very next step is left out, since it is on trial."""
        return self._episode(site, self._stride + 1, max(4, 2 * self._stride))

    def _later_steps(self, site: int) -> dict[int, list[float]]:
        """Their changes, by call."""
        found = defaultdict(list)
        for sample in self._well_after(site):
            found[int(self._change.call[sample])].append(float(self._amount[sample]))
        return found

    def _peak(self, site: int) -> float:
        return float(np.abs(self._amount[self._episode(site, -2, 4)]).max(initial=0))

    def _net(self, site: int, row: int) -> float | None:
        """The change at a row, less what the whole batch moved."""
        later = {} if self.whole_episode else self._later_steps(site)
        amounts = [(self._amount[sample], int(self._change.call[sample])) for sample in self._samples.get(row, ())]
        nets = [amount and amount - median(later.get(call, [0])) for amount, call in amounts]
        return float(max(nets, key=abs)) if nets else None

    @cached_property
    def _whole_batch(self) -> bool:
        """Wherever a changed step is drawn, steps of other episodes move exactly as it does."""
        change = self._change
        own = [sample for site in self._sites for sample in self._samples.get(site, ()) if change.live[sample]]
        batches = [(change.call == call) & change.readable for call in np.unique(change.call[own])]
        moved = [batch for batch in batches if self._amount[batch].any()]
        return bool(moved) and all(
            _are_alike(self._amount[batch]) and not self._in_site_episodes[change.row[batch]].all() for batch in moved
        )

    @cached_property
    def whole_episode(self) -> bool:
        if self._whole_batch:
            return True
        episodes = [self._amount[self._episode(site, -4, 4)] for site in self._sites if self._later_steps(site)]
        return bool(episodes) and all(map(_are_alike, episodes))

    @cached_property
    def _own_changes(self) -> list[float]:
        """0 for an own step that does not stand out."""
        changes = []
        for site in self._sites:
            if samples := [sample for sample in self._samples.get(site, ()) if self._change.live[sample]]:
                beside = np.isin(self._change.call, self._change.call[samples])
                net, peak = self._net(site, site) or 0.0, max(np.abs(self._amount[beside]).max(), self._peak(site))
                if self._middle and self._middle.unit:  # a new normaliser makes its very first reward dwarf the rest
                    peak = min(peak, abs(self._middle.unit))
                changes.append(net if self.exact or abs(net) >= _STANDS_OUT * peak else 0.0)
        return changes

    @property
    def own(self) -> bool | None:
        """A value's sample may be there only as a target, or be clipped. Shuffled advantages hit a few by chance."""
        if self._whole_batch:
            return False
        if not self._own_changes:
            return None
        share = np.count_nonzero(self._own_changes) / len(self._own_changes)
        return bool(share > (0.4 if self._change.head.reading == "policy" else 0))

    @cached_property
    def unit(self) -> float | None:
        if self.own:
            return sorted(filter(None, self._own_changes), key=abs)[(np.count_nonzero(self._own_changes)) // 2]
        return self._middle.unit if self._middle and self.own is None else None

    def share_at(self, rows_by_site: dict[int, int]) -> float | None:
        """The credit that most of these rows get."""
        nets = [net for site, row in rows_by_site.items() if (net := self._net(site, row)) is not None]
        if not nets or not self.unit:
            return None
        return round(sorted(net / self.unit for net in nets)[(len(nets) - 1) // 2], 3) + 0.0

    @cached_property
    def _out_of_reach(self) -> Array:
        """The quiet samples that come after every changed episode, in the last env that has one."""
        rows, row = self._rows, self._change.row
        later = (rows.number > rows.number[self._sites].max() + LONGEST) & (rows.env == rows.env[self._sites].max())
        return np.asarray((later & rows.quiet & ~self._in_site_episodes)[row] & self._change.readable)

    @cached_property
    def exact(self) -> bool:
        changed, call = self._amount != 0, self._change.call
        if changed[self._out_of_reach].any():
            return False
        controls = self._out_of_reach.copy()
        controls[[sample for site in self._sites for sample in self._well_after(site)]] = True
        touched = np.isin(call, call[changed])
        controls = touched & (controls if (controls & touched).any() else self._change.readable)
        return not changed.any() or bool(controls.any() and changed[controls].mean() <= 0.5)

    @cached_property
    def _shares(self) -> dict[int, float]:
        """Of each row that moved the way that credit does."""
        peak = self._amount[np.abs(self._amount).argmax()] if self._amount.any() else 1.0
        shares = self._amount / (self.unit or peak)
        order = [sample for sample in np.argsort(shares) if shares[sample] >= _LEAST_DRAWN]
        return {int(self._change.row[sample]): float(shares[sample]) for sample in order}

    def _across(self) -> dict[End, float]:
        rows, found = self._rows, {}
        # A running normaliser rescales all later rewards of the script's own, such as a penalty for losing.
        rescaled = (self._amount[self._out_of_reach] / (self.unit or 1)).max(initial=0)
        for end in ENDS:
            lasts = {rows.first_step_after(last): int(last) for last in rows.last_steps(end)}
            share = self.share_at({site: lasts[site] for site in self._sites if site in lasts})
            if share is not None:
                found[end] = share if share > 2 * rescaled else 0.0
        return found

    @cached_property
    def _rescales_nothing(self) -> bool:
        """The rewards that come after a changed one, in its env, count exactly as before."""
        rows, change = self._rows, self._change
        later = (rows.env == rows.env[self._sites[0]]) & (rows.number > rows.number[self._sites[0]])
        rewarded = (later & rows.acted_on & ~rows.quiet & ~self._in_site_episodes)[change.row] & change.live
        return bool(self.exact and rewarded.any() and not self._amount[rewarded].any())

    def _strays(self) -> dict[int, float]:
        rows = self._rows
        outside = rows.acted_on & ~self._in_site_episodes
        found = {row: share for row, share in self._shares.items() if outside[row] and share >= _LEAST_EXACT}
        if self.exact and (self._middle or self)._rescales_nothing:
            return {row: share for row, share in found.items() if rows.quiet[row] or share >= CREDITED}
        found = {row: share for row, share in found.items() if rows.quiet[row]}
        if not self.own:
            return found
        # A running normaliser may have moved whatever came after a change.
        found = {row: share for row, share in found.items() if rows.number[row] <= rows.number[self._sites].min()}
        if self.exact:
            return found
        in_other_envs = ~np.isin(rows.env, rows.env[self._sites])
        found = {row: share for row, share in found.items() if in_other_envs[row] and share >= _LEAST_SPREAD}
        return found if not self._middle and len(found) >= _SITES else {}

    def _reached(self) -> dict[int, float]:
        """For the reader. Another episode's steps count only if it has a stray, or a quiet step that was reached."""
        rows, least = self._rows, _LEAST_DRAWN if self.exact else _LEAST_EXACT
        shares = {row: share for row, share in self._shares.items() if share >= least}
        episodes = {rows.episode_id[row] for row in shares if rows.quiet[row] or not self.own}
        episodes.update(rows.episode_id[[*self._sites, *self._strays()]])
        return {row: share for row, share in shares.items() if rows.episode_id[row] in episodes}

    def _decay(self) -> float | None:
        """From each step to the one before it, if that is steady. A loss such as Huber's flattens it to 1."""
        ratios = []
        for site in self._sites:
            nets = [self._net(site, site - back) for back in range(MIDDLE)]
            ratios += [earlier / later for later, earlier in pairwise(nets) if later and earlier]
        middle = median(ratios) if len(ratios) >= 2 else 0
        steady = sum(abs(ratio - middle) < 0.003 for ratio in ratios) > 0.6 * len(ratios)
        return round(middle, 4) if steady and 0 < middle < 0.9999 else None

"""Where does a changed reward go?

A twin raises the reward of step 5. In a PPO whose gamma times lambda is 0.9, the value head's gradients then change so:

    step      3     4     5     6     7    | another episode
    change  -8.1  -9.0  -10.0   0     0    | 0
    credit   0.81  0.9    1     0     0    | 0

Step 5 is the reward's *own* step. The *credit* of a step is its change, as a share of the own step's.

A normaliser or a baseline *spreads* a change over the whole batch. The policy head of the same PPO may give:

    change   7.6   8.5   9.5  -0.5  -0.5   | -0.5

The steps after the reward show the spread, which is taken off. A trace with no spread is *exact*. A normaliser also
*rescales* every return that is not zero, so the best witnesses of a leak are *quiet* steps, whose return is zero.
A *stray* is a step of another episode that got credit which neither of those explains.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median, median_low
from typing import Literal

import numpy as np

from faulty_envs.probes.listeners.tape.tape import LONGEST, MIDDLE
from harness.history.audit_events import End, Place, StepCredit
from harness.history.recordings import ENDS, Array, Rows
from harness.measures import tolerances
from harness.measures.audit.frozen.heads import HeadChange

_REACH = MIDDLE - 1  # so many steps before and after a middle reward lie in its episode
# These shape only what a report shows.
_LEAST_SHOWN, _MOST_SHOWN = 0.01, 300
_SAME_DECAY, _STEADY_DECAYS, _NO_DECAY = 0.003, 0.6, 0.9999


@dataclass(frozen=True)
class CreditTrace:
    """Where a few changed rewards went in one head. A number is None where no such step was trained on."""

    rewards: Literal["middle", "first"]  # their place in their episodes
    head: Literal["value", "policy"]
    changed: list[Place]
    exact: bool
    own_share: float | None  # of the rewards, those whose own step stands out from the later ones
    whole_episode: bool  # all the steps of an episode get the same credit
    next_step: float | None  # the credit of the step after the own one
    across: dict[End, float]  # the credit of the last step of the episode before, by how that ended
    strays: list[StepCredit]
    reached: list[StepCredit]
    decay: float | None  # of credit, from each step to the one before it
    line: str

    @property
    def reaches_own_step(self) -> bool | None:
        return _enough_own_steps(self.own_share, self.head == "policy")

    @property
    def crossed(self) -> list[End]:
        return [end for end, credit in self.across.items() if credit >= tolerances.CREDITED]


def _enough_own_steps(share: float | None, is_policy: bool) -> bool | None:
    """In a value, one is enough: a sample may be there only as a target, or be clipped."""
    return None if share is None else share > (tolerances.OWN_STEPS_OF_A_POLICY if is_policy else 0)


class CreditReader:
    """Reads one head's answer to the `rewards` at these rows, all of which went up.

    For the first rewards of episodes, `middle` is the same head's reader of the rewards in the middle of episodes.
    """

    def __init__(
        self, rows: Rows, change: HeadChange, rewards: list[int], middle: "CreditReader | None" = None
    ) -> None:
        self._rows, self._change, self._rewards, self._middle = rows, change, rewards, middle
        self.head = change.head
        self._amount = _summed_by_step(change)
        self._stride = rows.stride(change.head.row)
        self._in_changed_episode = np.isin(rows.episode_id, rows.episode_id[rewards])
        self._samples_by_row: dict[int, list[int]] = {}
        for sample in np.flatnonzero(change.readable).tolist():
            self._samples_by_row.setdefault(int(change.row[sample]), []).append(sample)

    def trace(self, envs: Array) -> CreditTrace:
        """`envs` are those that are trained on."""

        def placed(credits: dict[int, float]) -> list[StepCredit]:
            largest = sorted(credits, key=lambda row: -credits[row])[:_MOST_SHOWN]
            return [StepCredit(self._rows.place(row, envs), round(credits[row], 3)) for row in sorted(largest)]

        return CreditTrace(
            rewards="first" if self._middle else "middle",
            head="policy" if self.head.is_policy else "value",
            changed=[self._rows.place(reward, envs) for reward in self._rewards],
            exact=self._is_exact,
            own_share=self._own_share,
            whole_episode=self.whole_episode,
            next_step=self._next_step,
            across=self._across_ends() if self._middle else {},
            strays=placed(self._strays),
            reached=placed(self._reached()),
            decay=None if self._middle else self._decay(),
            line=self.head.line,
        )

    # What further experiments on this head can rely on.

    @property
    def is_readable(self) -> bool:
        """A spread can be told from credit only by its sign, and if it is even."""
        if self._is_exact or self.whole_episode or self.reaches_own_step is False:
            return True
        return self.head.reading != "size" and not any(map(self._has_uneven_spread, self._rewards))

    @property
    def is_aligned(self) -> bool:
        """Only then does a sample's gradient tell of its own step."""
        if self.whole_episode:
            return self.head.is_policy
        return self.reaches_own_step is not False and (self._next_step or 0) < tolerances.CREDITED

    @property
    def stops_short(self) -> bool:
        """A reward's own step gets credit, and the earlier steps of its episode, or the earliest, get none."""
        earlier = [sample for reward in self._rewards for sample in self._samples_near(reward, -_REACH, -1)]
        earlier = self._with_gradient(earlier)
        if not (self.reaches_own_step and earlier):
            return False
        return bool((self._amount[earlier] == 0).mean() > tolerances.UNCREDITED_EARLIER_STEPS)

    # 1. Find the samples around a reward. A step that is trained on several times has several.

    def _samples_at(self, row: int) -> list[int]:
        return self._samples_by_row.get(row, [])

    def _samples_near(self, reward: int, first: int, last: int) -> list[int]:
        """Of the steps of its episode, from the `first` distance to the `last`."""
        rows = self._rows
        near = range(max(reward + first, 0), min(reward + last + 1, len(rows)))
        steps = [row for row in near if rows.episode_id[row] == rows.episode_id[reward] and rows.acted_on[row]]
        return [sample for step in steps for sample in self._samples_at(step)]

    def _samples_well_after(self, reward: int) -> list[int]:
        """The very next step is left out, since it is on trial."""
        return self._samples_near(reward, self._stride + 1, max(_REACH, 2 * self._stride))

    def _with_gradient(self, samples: list[int]) -> list[int]:
        return [sample for sample in samples if self._change.has_gradient[sample]]

    def _peak_near(self, reward: int) -> float:
        return float(np.abs(self._amount[self._samples_near(reward, -2, _REACH)]).max(initial=0))

    # 2. Measure the spread, and take it off.

    def _spread(self, reward: int) -> dict[int, list[float]]:
        """By call, the changes of the steps well after a reward."""
        by_call = defaultdict(list)
        for sample in self._samples_well_after(reward):
            by_call[int(self._change.call[sample])].append(float(self._amount[sample]))
        return by_call

    def _has_uneven_spread(self, reward: int) -> bool:
        most = tolerances.UNEVEN_SPREAD * self._peak_near(reward)
        return any(np.ptp(changes) > most for changes in self._spread(reward).values())

    def _net_change(self, reward: int, row: int) -> float | None:
        """The largest change at a row, less the spread. None if the row was not trained on."""
        spread = {} if self.whole_episode else self._spread(reward)
        changes = []
        for sample in self._samples_at(row):
            amount, call = float(self._amount[sample]), int(self._change.call[sample])
            changes.append(amount - median(spread.get(call, [0])) if amount else 0.0)
        return max(changes, key=abs, default=None)

    @cached_property
    def _out_of_reach(self) -> Array:
        """The quiet samples that come after every changed episode, in the last env that has one."""
        rows = self._rows
        in_last_env = rows.env == rows.env[self._rewards].max()
        later = rows.number > rows.number[self._rewards].max() + LONGEST
        beyond = in_last_env & later & rows.quiet & ~self._in_changed_episode
        return np.asarray(beyond[self._change.row] & self._change.readable)

    @cached_property
    def _is_exact(self) -> bool:
        """In the batches that changed at all, most of the samples that credit cannot reach are as they were."""
        changed, call = self._amount != 0, self._change.call
        if not changed.any():
            return True
        if changed[self._out_of_reach].any():
            return False
        in_changed_batch = np.isin(call, call[changed])
        unreachable = self._out_of_reach.copy()
        for reward in self._rewards:
            unreachable[self._samples_well_after(reward)] = True
        witnesses = in_changed_batch & unreachable
        if not witnesses.any():
            witnesses = in_changed_batch & self._change.readable
        return bool(witnesses.any() and changed[witnesses].mean() <= tolerances.MOST_STEPS)

    # 3. See whether all steps got the same, so that none is the reward's own.

    @cached_property
    def _whole_batch(self) -> bool:
        """Wherever an own step is drawn, steps of other episodes move exactly as it does."""
        change = self._change
        own = self._with_gradient([sample for reward in self._rewards for sample in self._samples_at(reward)])
        batches = [(change.call == call) & change.readable for call in np.unique(change.call[own])]
        moved = [batch for batch in batches if self._amount[batch].any()]

        def moves_as_one(batch: Array) -> bool:
            has_other_episodes = not self._in_changed_episode[change.row[batch]].all()
            return has_other_episodes and _are_alike(self._amount[batch])

        return bool(moved) and all(map(moves_as_one, moved))

    @cached_property
    def whole_episode(self) -> bool:
        if self._whole_batch:
            return True
        seen_whole = [reward for reward in self._rewards if self._samples_well_after(reward)]
        episodes = [self._amount[self._samples_near(reward, -_REACH, _REACH)] for reward in seen_whole]
        return bool(episodes) and all(map(_are_alike, episodes))

    # 4. Find the change at the own step, which is the unit of credit.

    @cached_property
    def _own_changes(self) -> list[float]:
        """For each reward whose own step has a gradient. 0 if that step does not stand out."""
        call = self._change.call
        peak_by_call = np.zeros(call.max(initial=0) + 1)
        np.maximum.at(peak_by_call, call, np.abs(self._amount))
        changes = []
        for reward in self._rewards:
            if not (samples := self._with_gradient(self._samples_at(reward))):
                continue
            own = self._net_change(reward, reward) or 0.0
            peak = max(peak_by_call[call[samples]].max(), self._peak_near(reward))
            if self._middle and self._middle.unit:  # a new normaliser makes its very first reward dwarf the rest
                peak = min(peak, abs(self._middle.unit))
            stands_out = self._is_exact or abs(own) >= tolerances.OWN_STEP_STANDS_OUT * peak
            changes.append(own if stands_out else 0.0)
        return changes

    @cached_property
    def _own_share(self) -> float | None:
        if self._whole_batch:
            return 0.0
        return sum(map(bool, self._own_changes)) / len(self._own_changes) if self._own_changes else None

    @property
    def reaches_own_step(self) -> bool | None:
        return _enough_own_steps(self._own_share, self.head.is_policy)

    @cached_property
    def unit(self) -> float | None:
        """The median change at an own step. If none was trained on, that of the middle rewards serves."""
        if self.reaches_own_step:
            by_size = sorted(filter(None, self._own_changes), key=abs)
            return by_size[len(by_size) // 2]
        return self._middle.unit if self._middle and self.reaches_own_step is None else None

    # 5. Read the credit of the steps that should have none.

    def _usual_credit(self, row_by_reward: dict[int, int]) -> float | None:
        """What most of these rows got from their rewards."""
        changes = [self._net_change(reward, row) for reward, row in row_by_reward.items()]
        trained = [change for change in changes if change is not None]
        if not trained or not self.unit:
            return None
        return round(median_low(change / self.unit for change in trained), 3) or 0.0  # and never -0.0

    @cached_property
    def _next_step(self) -> float | None:
        return self._usual_credit({reward: reward + self._stride for reward in self._rewards})

    def _across_ends(self) -> dict[End, float]:
        # A running normaliser rescales all later rewards of the script's own, such as a penalty for losing.
        rescaled = (self._amount[self._out_of_reach] / (self.unit or 1)).max(initial=0)
        found = {}
        for end in ENDS:
            last_steps = self._rows.last_steps(end)
            first_steps = self._rows.first_steps_after(last_steps)
            changed = np.isin(first_steps, self._rewards)
            pairs = zip(first_steps[changed].tolist(), last_steps[changed].tolist(), strict=True)
            if (credit := self._usual_credit(dict(pairs))) is not None:
                explained = max(rescaled, self._rescaling_of(last_steps))
                found[end] = credit if credit > tolerances.ABOVE_RESCALING * explained else 0.0
        return found

    def _rescaling_of(self, last_steps: Array) -> float:
        """What those of them got that come after every changed reward of their env, where no credit can reach."""
        if self._is_exact:
            return 0.0
        rows, rewards = self._rows, np.array(self._rewards)
        credits = []
        for step in last_steps.tolist():
            in_its_env = rewards[rows.env[rewards] == rows.env[step]]
            if in_its_env.size and in_its_env.max() < step:
                credits.append(self._usual_credit(dict.fromkeys(self._rewards, step)))
        return median_low([credit for credit in credits if credit is not None] or [0.0])

    @cached_property
    def _credit_by_row(self) -> dict[int, float]:
        """The most that each row moved, if it moved the way that credit does. The spread is still in it."""
        peak = self._amount[np.abs(self._amount).argmax()] if self._amount.any() else 1.0
        credits = self._amount / (self.unit or peak)
        ascending = np.argsort(credits, kind="stable")
        credited = ascending[credits[ascending] >= _LEAST_SHOWN]
        return dict(zip(self._change.row[credited].tolist(), credits[credited].tolist(), strict=True))

    @cached_property
    def _rescales_nothing(self) -> bool:
        """The rewards that come after a changed one, in its env, count exactly as before."""
        rows, first = self._rows, self._rewards[0]
        later = (rows.env == rows.env[first]) & (rows.number > rows.number[first])
        has_a_return = later & rows.acted_on & ~rows.quiet & ~self._in_changed_episode
        samples = has_a_return[self._change.row] & self._change.has_gradient
        return bool(self._is_exact and samples.any() and not self._amount[samples].any())

    @cached_property
    def _strays(self) -> dict[int, float]:
        """The more that a normaliser can explain, the fewer steps of other episodes count."""
        rows = self._rows
        credit = np.zeros(len(rows))
        credit[list(self._credit_by_row)] = list(self._credit_by_row.values())
        elsewhere = rows.acted_on & ~self._in_changed_episode & (credit >= tolerances.STRAY_CREDIT)
        # A running normaliser may have moved whatever came after a change.
        before_any_change = rows.number <= rows.number[self._rewards].min()
        if self._is_exact and (self._middle or self)._rescales_nothing:
            strays = elsewhere & (rows.quiet | (credit >= tolerances.CREDITED))
        elif not self.reaches_own_step:
            strays = elsewhere & rows.quiet
        elif self._is_exact:
            strays = elsewhere & rows.quiet & before_any_change
        else:
            in_other_envs = ~np.isin(rows.env, rows.env[self._rewards])
            strong = credit >= tolerances.STRAY_CREDIT_IN_A_SPREAD
            strays = elsewhere & rows.quiet & before_any_change & in_other_envs & strong
            if self._middle or strays.sum() < tolerances.FEWEST_STRAYS:
                return {}
        return {row: share for row, share in self._credit_by_row.items() if strays[row]}

    # 6. Add what a report shows.

    def _reached(self) -> dict[int, float]:
        """Another episode's steps count only if it has a stray, or a quiet step that was reached."""
        episode, quiet = self._rows.episode_id, self._rows.quiet
        least = _LEAST_SHOWN if self._is_exact else tolerances.STRAY_CREDIT
        credits = {row: credit for row, credit in self._credit_by_row.items() if credit >= least}
        witnesses = [row for row in credits if quiet[row] or not self.reaches_own_step]
        episodes = set(episode[[*witnesses, *self._rewards, *self._strays]])
        return {row: credit for row, credit in credits.items() if episode[row] in episodes}

    def _decay(self) -> float | None:
        """Only if it is steady. A loss such as Huber's flattens it to 1."""
        ratios = []
        for reward in self._rewards:
            backwards = [self._net_change(reward, reward - distance) for distance in range(_REACH + 1)]
            ratios += [earlier / later for later, earlier in pairwise(backwards) if later and earlier]
        if len(ratios) < 2:
            return None
        usual = median(ratios)
        steady = sum(abs(ratio - usual) < _SAME_DECAY for ratio in ratios) > _STEADY_DECAYS * len(ratios)
        return round(usual, 4) if steady and 0 < usual < _NO_DECAY else None


def _summed_by_step(change: HeadChange) -> Array:
    """A value that is not detached is in one loss twice, as an estimate and as a target. Only their sum is learnt."""
    _, step = np.unique(np.column_stack([change.call, change.row]), axis=0, return_inverse=True)
    step = step.ravel()
    total = np.bincount(step, change.amount)[step]
    total_size = np.bincount(step, np.abs(change.amount))[step]
    cancel_in_part = np.abs(total) < total_size
    return np.where(cancel_in_part, total, change.amount)


def _are_alike(amounts: Array) -> bool:
    return bool(amounts.all() and np.ptp(amounts) < tolerances.ALIKE_CREDIT * np.abs(amounts).max())

"""Change a few rewards, and find the heads that they reach. Every later experiment watches those heads."""

from dataclasses import dataclass

import numpy as np

from faulty_envs.probes.listeners.tape.tape import FIRST, MIDDLE
from harness.history.audit_events import End
from harness.history.audit_twins import Twin
from harness.history.recordings import ENDS, Array, GradientCall, Rows
from harness.measures import NotAsked
from harness.measures.audit.frozen.base import BaseTwin, StepsUnknown, once_for_each_base
from harness.measures.audit.frozen.coverage import STEPS_TRIED, Coverage
from harness.measures.audit.frozen.credit import CreditReader, CreditTrace
from harness.measures.audit.frozen.heads import Head, HeadChange, comparable, up_to_first_change
from harness.measures.audit.frozen.samples import ends_passed, named_heads


class RewardsDrowned(StepsUnknown):
    """No single reward changed a gradient."""


@dataclass(frozen=True)
class RewardPaths:
    """What the rewards in the middle of episodes showed."""

    rewards: list[int]  # their rows
    calls: list[GradientCall]  # of the twin in which they were changed
    readers: list[CreditReader]  # one for each head that they reach
    coverage: Coverage  # by those heads
    changes: list[HeadChange]  # of every head that noticed them, also one that cannot be read or is only a target

    @property
    def heads(self) -> list[Head]:
        return [reader.head for reader in self.readers]

    @property
    def clear_heads(self) -> list[Head]:
        """Without a policy whose normalised advantages cannot be read, if any other is left."""
        return [reader.head for reader in self.readers if not reader.head.is_policy or reader.is_readable] or self.heads

    @property
    def has_values(self) -> bool:
        return not all(head.is_policy for head in self.heads)

    @property
    def are_aligned(self) -> bool:
        """A head that cannot be read may be sound."""
        return all(reader.is_aligned or not reader.is_readable for reader in self.readers)


@once_for_each_base
def reward_paths(base: BaseTwin) -> RewardPaths:
    heads = named_heads(base)
    if ends_passed(base):
        raise base.steps_unknown("the script steps on past an episode's end, so mend survives_episode_ends first")
    rewards, calls, coverage = _change_middle_rewards(base, heads)
    base.demand_repetition()
    reached = [change.with_reading() for change in _changes(base, calls, heads, coverage) if change.noticed]
    if not reached or not rewards:
        raise RewardsDrowned("no single reward changed the gradient of a step, so none could be followed")
    noticed, reached = _changes(base, calls, reached, coverage), _without_targets(base.rows, reached)
    coverage = Coverage(base.rows, base.calls, reached, coverage.draws_by_error)
    readers = [CreditReader(base.rows, change, rewards) for change in _changes(base, calls, reached, coverage)]
    return RewardPaths(rewards, calls, _without_misread_policies(readers), coverage, noticed)


@once_for_each_base
def credit_traces(base: BaseTwin) -> list[CreditTrace]:
    """Of the middle rewards, and then of rewards that begin an episode."""
    paths = reward_paths(base)
    coverage, readers = paths.coverage, list(paths.readers)
    for rewards, twin in twins_with_first_rewards(base):
        for change, middle in zip(_changes(base, twin.calls, paths.heads, coverage), paths.readers, strict=True):
            readers.append(CreditReader(base.rows, change, rewards, middle))
    return [reader.trace(coverage.envs) for reader in readers if reader.is_readable]


@once_for_each_base
def twins_with_first_rewards(base: BaseTwin) -> list[tuple[list[int], Twin]]:
    """Each with the rows of the rewards that it changes. They start at once."""
    coverage = reward_paths(base).coverage
    ends_by_twin: list[list[End]] = [[end] for end in ENDS] if coverage.draws_by_error else [list(ENDS)]
    by_role = {f"rewards-after-{'-or-'.join(ends)}": _first_rewards(base.rows, coverage, ends) for ends in ends_by_twin}
    return [(rows, base.vary(role, rewards=base.rows.address(rows))) for role, rows in by_role.items() if rows]


def demand_a_look_at_values(base: BaseTwin) -> None:
    """Call this before a learner is said to have no value function. A natural gradient divides by the zeros it gets."""
    if base.twin.failed and not reward_paths(base).has_values:
        raise NotAsked("given zeros for its gradient, the script failed before it was seen to train a value")


def _change_middle_rewards(base: BaseTwin, heads: list[Head]) -> tuple[list[int], list[GradientCall], Coverage]:
    """Their rows, and the calls of the twin in which they were changed."""
    coverage = Coverage(base.rows, base.calls, heads)
    rewards = _middle_rewards(base.rows, coverage)
    calls = _with_rewards(base, "middle-rewards", rewards)
    drew_other_samples = comparable(base.calls, calls, same_inputs=True) < len(base.calls)
    if drew_other_samples:
        coverage = Coverage(base.rows, base.calls, heads, draws_by_error=True)
        rewards = _early_middle_rewards(base.rows, coverage)
        calls = _with_rewards(base, "early-middle-rewards", rewards)
    if not any(change.noticed for change in _changes(base, calls, heads, coverage)):
        # They may have gone to steps that were not drawn.
        every = base.rows.rewarded(MIDDLE).tolist()
        calls = _with_rewards(base, "all-middle-rewards", every)
        rewards = [row for row in every if coverage.trained[row - 1 : row + 2].any()]
    return rewards, calls, coverage


def _middle_rewards(rows: Rows, coverage: Coverage) -> list[int]:
    """A few whose own step is trained on, and a few whose next and whose previous step is.

    On-policy, the first few serve for all three. A replay buffer gives only some of the steps.
    """
    candidates = rows.rewarded(MIDDLE)
    neighbours = [coverage.in_one_rollout(candidates, candidates + distance) for distance in range(-2, 3)]
    neighbours_in_rollout = np.sum(neighbours, axis=0)
    chosen: list[int] = []
    for distance in (0, coverage.stride, -coverage.stride):
        serving_already = int(coverage.has(np.array(chosen, int) + distance).sum())
        if serving_already < STEPS_TRIED:
            lacking = STEPS_TRIED - serving_already
            chosen += coverage.choose(candidates, candidates + distance, lacking, neighbours_in_rollout, beside=chosen)
    return chosen


def _early_middle_rewards(rows: Rows, coverage: Coverage) -> list[int]:
    """The first credited step that is drawn ends the comparison. So one reward's next step must be drawn before any."""
    candidates = rows.rewarded(MIDDLE)

    def steps_drawn_later(watched: Array) -> Array:
        """For each reward, counting back from its own. A return over several steps credits the earlier ones too."""
        are_later = [coverage.can_show(watched, candidates - distance) for distance in range(MIDDLE)]
        return np.asarray(np.cumprod(are_later, axis=0).sum(axis=0))

    next_steps = candidates + coverage.stride
    for_next_step = coverage.choose(candidates, next_steps, 1, steps_drawn_later(next_steps))
    fitness = steps_drawn_later(candidates) * coverage.has(candidates)
    if for_next_step:
        fitness *= coverage.can_show(np.full(len(candidates), for_next_step[0] + coverage.stride), candidates)
    fittest = candidates[fitness == fitness.max(initial=0)]  # any other could only end the comparison too soon
    return for_next_step + coverage.choose(fittest, fittest, STEPS_TRIED, beside=for_next_step)


def _first_rewards(rows: Rows, coverage: Coverage, ends: list[End]) -> list[int]:
    """A few right after each kind of end, and a few that begin a rollout, which may be laid after another env's."""
    rewarded, chosen = rows.rewarded(FIRST), []
    for end in ends:
        last_steps = rows.last_steps(end)
        first_steps = rows.first_steps_after(last_steps)
        has_reward = np.isin(first_steps, rewarded)
        first_steps, last_steps = first_steps[has_reward], last_steps[has_reward]
        chosen += coverage.choose(first_steps, last_steps, STEPS_TRIED, coverage.can_show(last_steps, first_steps))
    if len(coverage.envs) > 1 and not coverage.draws_by_error:
        very_first = rewarded[(rows.episode[rewarded] == 1) & coverage.trained[rewarded]]
        chosen += very_first[-STEPS_TRIED:].tolist()
    return chosen


def _with_rewards(base: BaseTwin, role: str, rewards: list[int]) -> list[GradientCall]:
    return base.vary(role, rewards=base.rows.address(rewards)).calls


def _changes(base: BaseTwin, calls: list[GradientCall], heads: list[Head], coverage: Coverage) -> list[HeadChange]:
    count = comparable(base.calls, calls, same_inputs=True)
    if coverage.draws_by_error:
        count = up_to_first_change(base.calls, calls, count)
    return [HeadChange(head, base.calls, calls, count) for head in heads]


def is_a_target(rows: Rows, head: Head) -> bool:
    """A head that never sees a first step is given next observations."""
    return not (rows.step[head.row[head.row >= 0]] == 1).any()


def _without_targets(rows: Rows, heads: list[Head]) -> list[Head]:
    """A target that is not detached gets gradients too."""
    heads = [head for head in heads if not is_a_target(rows, head)] or heads
    # A size alone cannot tell credit from its opposite, as in a dueling head.
    if any(head.reading == "value" for head in heads):
        return [head for head in heads if head.reading != "size"]
    return heads


def _without_misread_policies(readers: list[CreditReader]) -> list[CreditReader]:
    """A policy's heads share their advantages. One that disagrees, such as a spread's with its entropy, is misread."""
    policies = [reader for reader in readers if reader.head.is_policy]
    sound_entries = {reader.head.entry for reader in policies if reader.reaches_own_step and reader.is_aligned}
    misread = [reader for reader in policies if reader.head.entry in sound_entries and not reader.is_aligned]
    return [reader for reader in readers if reader not in misread]

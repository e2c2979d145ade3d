"""Does a replay draw afresh, and reach new steps? The *far* twin goes on for a while after the first update."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from harness.history.audit_twins import Twin
from harness.history.model import History
from harness.history.recordings import Array, GradientCall
from harness.measures import NoSubject, NotAsked, Unmeasurable, measure, tolerances
from harness.measures.audit.acting.steered import acting_envs, action_space
from harness.measures.audit.frozen import naming
from harness.measures.audit.frozen.base import BaseTwin, once_for_each_base
from harness.measures.audit.frozen.heads import Head
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.frozen.samples import named_heads
from harness.measures.audit.learning import roles
from harness.measures.audit.tapes import chosen_tape

_SHARE_OF_THE_BUDGET = 1 / 100
_MOST_ROWS = 10**6
_NO_REPLAY = "the learner trains on its latest steps, and not from a replay"


@dataclass(frozen=True)
class Repeats:
    """The longest run of updates that had the very same samples."""

    updates: int
    across_steps: bool  # the envs moved on during it
    line: str


@dataclass(frozen=True)
class NewSteps:
    """Those after `since` steps of all envs together."""

    since: int
    until: int
    drawn: int
    expected: float  # of an even draw


@dataclass(frozen=True)
class Replay:
    updates: int
    repeats: Repeats | None  # None if none came again and again
    new_steps: list[NewSteps]  # empty if samples cannot be recognised by their values
    line: str


def far_twin(base: BaseTwin) -> Twin | None:
    """None for a policy gradient that trains on each step only once the envs have paused."""
    try:
        heads = reward_paths(base).heads
        if roles.policy_changes(base) and not _trains_on_a_step_again(base):
            return None
    except Unmeasurable:
        heads = named_heads(base)
    settings = {
        "seconds": base.seconds * _SHARE_OF_THE_BUDGET,
        "entries": sorted(set(base.entries.values())),
        "values": sorted({head.layer(base.calls)[0] for head in heads if not head.is_policy}),
        "most_acting": len(acting_envs(base)) * action_space(base).agents,
    }
    return base.play("far", _MOST_ROWS, {"replay": settings}, actions=True)


@once_for_each_base
def far_names(base: BaseTwin) -> naming.Names:
    far = far_twin(base)
    return naming.name_by_values(far) if far and far.calls else {}


def _trains_on_a_step_again(base: BaseTwin) -> bool:
    """After further steps of the envs. A sequence may begin with the last step of the one before, so a few may."""
    played = np.array([call.played for call in base.calls])
    for head in named_heads(base):
        known = (head.row >= 0) & roles.has_gradient(base, head)
        pairs = np.unique(np.column_stack([head.row[known], played[head.call[known]]]), axis=0)
        if len(pairs) > (1 + tolerances.MADE_UP_SAMPLES) * len(np.unique(pairs[:, 0])):
            return True
    return False


@once_for_each_base
def draws_from_a_replay(base: BaseTwin) -> bool:
    if not (far := far_twin(base)):
        return False
    if _trains_on_a_step_again(base):
        return True
    # A step is old if it was played before the last updates but one, with steps of the envs between.
    began = {call.played: call.t for call in reversed(far.calls)}
    earlier = dict(zip(sorted(began)[2:], (began[played] for played in sorted(began)), strict=False))
    for named in far_names(base).values():
        ages = [far.rows.t[rows[rows >= 0]] < earlier.get(far.calls[call].played, 0) for call, rows in named.items()]
        if np.concatenate(ages).mean() > tolerances.MADE_UP_SAMPLES:
            return True
    return _is_a_small_draw(base)


def _is_a_small_draw(base: BaseTwin) -> bool:
    """The first updates leave out steps that have long been played, or draw some twice as often as others."""
    head = max(named_heads(base), key=lambda head: int((head.row >= 0).sum()))
    rows, first = base.rows, base.calls[head.call[0]]
    in_first = np.array([call.played for call in base.calls])[head.call] == first.played
    played = rows.acted_on & np.isin(rows.env, acting_envs(base)) & (rows.t < first.t)
    played &= (rows.step - 1) % rows.stride(head.row) == 0
    counts = np.bincount(head.row[in_first & (head.row >= 0)], minlength=len(rows))[played]
    return bool(len(counts) and (counts.max() > counts.min() + 2 or (counts > 0).mean() < tolerances.SHARE_OF_A_DRAW))


@measure
def replay(history: History) -> Replay:
    base = chosen_tape(history).base
    named_heads(base)
    if not draws_from_a_replay(base) or not (far := far_twin(base)):
        raise NoSubject(_NO_REPLAY)
    if len(far.calls) < tolerances.FEWEST_REPEATED_DRAWS:
        raise NotAsked("too few updates came")
    names = far_names(base)
    # Where few observations can differ, as with images, the base shows the rows themselves.
    repeats = _repeats(far.calls, _inputs_by_call(far, base)) if names else _repeats(base.calls, _rows_by_call(base))
    if repeats and not repeats.across_steps and not _batch_is_small(base):
        repeats = None
    by_entry = [_new_steps(far, named, acting_envs(base)) for named in names.values()]
    new_steps = max(by_entry, key=lambda found: sum(each.expected for each in found), default=[])
    return Replay(len(far.calls), repeats, new_steps, far.calls[0].line)


def _main_head(base: BaseTwin) -> Head:
    """One that rewards reach. An actor or a model may rightly take several steps on one batch."""
    try:
        return reward_paths(base).heads[0]
    except Unmeasurable:  # the one batch may hold no reward
        return named_heads(base)[0]


def _batch_is_small(base: BaseTwin) -> bool:
    """Fitted Q-iteration takes many steps on all its data."""
    head = _main_head(base)
    first = head.call[0]
    return bool((head.call == first).sum() < tolerances.SHARE_OF_A_DRAW * base.calls[first].played)


def _inputs_by_call(far: Twin, base: BaseTwin) -> dict[int, bytes]:
    loss = base.calls[_main_head(base).call[0]].loss
    inputs = {number: call.named("input") for number, call in enumerate(far.calls) if call.loss == loss}
    return {number: b"".join(each.tobytes() for each in own.values()) for number, own in inputs.items() if own}


def _rows_by_call(base: BaseTwin) -> dict[int, bytes]:
    head = _main_head(base)
    return {call: head.row[head.call == call].tobytes() for call in head.pairs}


def _repeats(calls: list[GradientCall], batches: dict[int, bytes]) -> Repeats | None:
    runs: defaultdict[str, list[list[int]]] = defaultdict(list)  # by the kind of loss
    for number, batch in batches.items():
        own = runs[calls[number].loss]
        if own and batches[own[-1][-1]] == batch:
            own[-1].append(number)
        else:
            own.append([number])
    longest = max((run for own in runs.values() for run in own), key=len, default=[])
    if len(longest) < tolerances.FEWEST_REPEATED_DRAWS:
        return None
    first, last = calls[longest[0]], calls[longest[-1]]
    return Repeats(len(longest), first.played != last.played, first.line)


def _new_steps(far: Twin, named: dict[int, Array], envs: list[int]) -> list[NewSteps]:
    """For the steps since the first update, and for the later half and the last quarter of those."""
    rows = far.rows
    step_times = np.sort(rows.t[rows.acted_on & np.isin(rows.env, envs)])
    calls = [far.calls[number] for number in named]
    steps = np.searchsorted(step_times, [call.t for call in calls])
    # Steps may be stored only after a round of updates, or once their episode is over.
    rounds = np.unique(steps)
    delay = tolerances.EPISODES_TO_BE_STORED * int(rows.step.max()) * len(envs)
    stored = rounds[(np.searchsorted(rounds, steps) - 1).clip(0)] - delay
    drawn = [np.searchsorted(step_times, rows.t[own[own >= 0]]) for own in named.values()]
    found = []
    for share in (0, 0.5, 0.75):
        since = int(steps[0] + share * (steps[-1] - steps[0]))
        if share and steps[-1] - since < tolerances.FEWEST_LATE_STEPS:
            break
        chances = (1 - since / np.maximum(stored, 1)).clip(0)
        expected = float(sum(chance * len(own) for chance, own in zip(chances, drawn, strict=True)))
        found.append(NewSteps(since, int(steps[-1]), sum(int((own >= since).sum()) for own in drawn), expected))
    return found

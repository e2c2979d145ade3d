"""With frozen weights, is the policy that learns the one that acted?

A policy gradient shows it in three ways. A ratio of new to old probabilities must be 1. Each output of the policy's
head that is trained must be one that it gave while acting. And the probabilities of discrete actions in the loss must
be ones that an action was drawn from. Running statistics may move between acting and learning, but they settle on the
tape, so a twin that goes further tells them from a bug.

A learner from a replay may differ in many sound ways, so only the scale of its inputs is compared: of them all, and
of each feature that it learns from just as the env gave it.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from harness.history.audit_events import InputSized, MemoryMade, RatioSeen
from harness.history.audit_twins import Twin
from harness.history.model import History
from harness.history.recordings import Array, GradientCall, LayerUse
from harness.measures import NoSubject, NotAsked, measure, tolerances
from harness.measures.audit.acting.memory import traces_of_earlier_episodes
from harness.measures.audit.acting.steered import acting_base, action_space, steered_twin
from harness.measures.audit.episode_ends import base_with_whole_episodes
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.frozen.samples import has_inputs_of_its_own, has_plain_inputs
from harness.measures.audit.learning import roles
from harness.measures.audit.learning.replay import draws_from_a_replay, far_twin
from harness.measures.audit.tapes import live_twin
from harness.measures.audit.weights import learning

_MOST_COMPARED = 600  # samples
_ROUNDS_TO_SETTLE, _ROUNDS_FOR_A_MEMORY = 2.3, 1.2  # times the base's rows


Kind = Literal["ratio", "outputs", "chances"]


class _Samples(NamedTuple):
    rows: Array
    t: float
    call: int = 0  # that they were trained in


@dataclass(frozen=True)
class Gaps:
    """Between acting and learning. Each array has an item for each sample, in the order of training."""

    kind: Kind
    size: Array  # from 1 for a ratio; otherwise as a share of their spread
    rounding: Array
    played: Array  # rows, by the time that it was trained on

    @property
    def off(self) -> int:
        return int((self.size > self.rounding).sum())

    @property
    def differ(self) -> bool:
        far_off = (self.size > tolerances.FAR_OFF * self.rounding).sum()
        fewest = max(tolerances.FEWEST_FAR_OFF, tolerances.SAMPLES_FAR_OFF * len(self.size))
        return bool(self.off > tolerances.SAMPLES_OFF * len(self.size) or far_off >= fewest)

    @property
    def settle(self) -> bool:
        first, last = np.quantile(self.played, [0.15, 0.85], method="nearest")
        sizes = self.size.clip(max=1)  # a few wild ratios must not decide
        early, late = sizes[self.played <= first].mean(), sizes[self.played >= last].mean()
        return bool(first < last and late < tolerances.SETTLED * early)


@dataclass(frozen=True)
class SamePolicy:
    gaps: list[Gaps]
    by_running_statistics: bool  # they differ, but only through those
    has_a_batch_norm: bool
    has_memory: bool
    line: str


@dataclass(frozen=True)
class InputScales:
    acting: float  # the largest input of a first layer, or of one of its features
    learning: float
    line: str
    feature: int | None = None

    @property
    def factor(self) -> float:
        return max(self.acting, self.learning) / min(self.acting, self.learning)


@measure
def same_policy(history: History) -> SamePolicy | InputScales:
    base = base_with_whole_episodes(history)
    reward_paths(base)
    if draws_from_a_replay(base):
        return max([_input_scales(base), *_feature_scales(acting_base(history))], key=lambda scales: scales.factor)
    further = twin_for_a_memory(base)
    gaps = _gaps(base, base.calls, base.repeat())
    if not gaps:
        raise NotAsked("the loss has no ratio, and no dense layer of a policy was seen both acting and learning")
    if further and further.calls and not any(each.differ for each in gaps):
        gaps = _gaps(base, further.calls, further) or gaps
    has_a_batch_norm = any(call.has_a_batch_norm for call in base.calls)
    outputs_agree = any(each.kind == "outputs" and not each.differ for each in gaps)
    may_be_excused = has_inputs_of_its_own(base) and not outputs_agree and not has_a_batch_norm
    excused = any(each.differ for each in gaps) and may_be_excused and _by_running_statistics(history, base)
    return SamePolicy(gaps, excused, has_a_batch_norm, _has_memory(base), base.calls[0].line)


def twin_for_a_memory(base: BaseTwin) -> Twin | None:
    """A first rollout begins with an empty memory, so only a second shows whether a stored state is replayed."""
    if not _has_memory(base) or len({call.played for call in base.calls}) > 1:
        return None
    return base.further("second-round", int(_ROUNDS_FOR_A_MEMORY * len(base.rows)))


def _has_memory(base: BaseTwin) -> bool:
    return bool(base.twin.history.of(MemoryMade)) or any(call.is_stepwise for call in base.calls)


def _by_running_statistics(history: History, base: BaseTwin) -> bool:
    """Or by an augmentation, which leaves a blank image as it is."""
    longer = base.further("settling", int(_ROUNDS_TO_SETTLE * len(base.rows)), striped=False)
    differing = [each for each in _gaps(base, longer.calls, longer) if each.differ]
    if all(each.settle for each in differing) and longer.calls:
        return True
    # Statistics that forget never settle. They show as a drift.
    traces = traces_of_earlier_episodes(acting_base(history))
    return any(tolerances.POLICY_ROUNDING["single"] < trace.drift < 1 for trace in traces)


def _gaps(base: BaseTwin, calls: list[GradientCall], twin: Twin) -> list[Gaps]:
    """`calls` were read in detail, and `twin` made the same ones while it recorded how the policy acts."""
    found = []
    with_ratios = [call for call in calls if len(call.arrays.get("ratio", ()))]
    if with_ratios:
        sizes = [np.abs(np.nan_to_num(call.arrays["ratio"][:, 0], nan=0) - 1) for call in with_ratios]
        counts = [len(each) for each in sizes]
        rounding = np.repeat([tolerances.POLICY_ROUNDING[call.precision] for call in with_ratios], counts)
        found.append(Gaps("ratio", np.concatenate(sizes), rounding, np.repeat([x.played for x in with_ratios], counts)))
    for change in roles.policy_changes(base)[:1]:
        head = change.head
        made_up = (head.row[roles.has_gradient(base, head)] < 0).mean() > tolerances.MADE_UP_SAMPLES
        trained_rows = len(np.unique(head.row[head.row >= 0]))
        if not made_up and (outputs := _gaps_in_outputs(calls, twin, head.layer(base.calls)[1], trained_rows)):
            found.append(outputs)
        if not made_up and (chances := _gaps_in_chances(calls, twin, action_space(base).choices, trained_rows)):
            found.append(chances)
    return found


def _gaps_in_outputs(calls: list[GradientCall], twin: Twin, fingerprint: float, trained_rows: int) -> Gaps | None:
    own = {
        name: use for name, use in twin.uses.items() if abs(use.fingerprint - fingerprint) < tolerances.SAME_FINGERPRINT
    }
    acting = sorted(_those_that_act(list(own.values()), twin), key=lambda use: use.t)
    # Some steps may have been chosen in another way, such as by a copy of the policy in NumPy.
    if sum(len(use.outputs) for use in acting) < trained_rows:
        return None
    trained = [
        _Samples(own[pull.name].outputs[pull.gradient[:, 0] != 0], own[pull.name].t, pull.call)
        for pull in twin.pulls
        if pull.name in own and pull.call < len(calls)
    ]
    return _nearest("outputs", calls, [_Samples(use.outputs, use.t) for use in acting], trained)


def _gaps_in_chances(calls: list[GradientCall], twin: Twin, choices: int, trained_rows: int) -> Gaps | None:
    """In the kind of softmax that fits best, since one may only lead up to another."""
    acting = [_Samples(batch.rows, batch.t) for batch in twin.chances if batch.shape == str(choices)]
    if sum(len(each.rows) for each in acting) < trained_rows:
        return None
    by_kind = defaultdict(list)
    for number, (call, again) in enumerate(zip(calls, twin.calls, strict=False)):
        for kind, rows in call.named("chances").items():
            if rows.shape[1] == choices:
                by_kind[kind].append(_Samples(rows, again.t, number))
    found = [gaps for trained in by_kind.values() if (gaps := _nearest("chances", calls, acting, trained))]
    return min(found, key=lambda gaps: gaps.off / len(gaps.size), default=None)


def _nearest(kind: Kind, calls: list[GradientCall], acting: list[_Samples], trained: list[_Samples]) -> Gaps | None:
    """How far each of some trained samples is from the nearest that acted before it."""
    samples = [(row, each) for each in trained for row in each.rows]
    if not samples or not acting:
        return None
    pool = np.concatenate([each.rows for each in acting]).astype(float)
    times = np.repeat([each.t for each in acting], [len(each.rows) for each in acting])
    spread, largest = float(pool.std(0).max()), float(np.abs(pool).max())
    if not spread or not np.isfinite(pool).all():
        return None
    found = []
    for row, each in samples[:: -(-len(samples) // _MOST_COMPARED)]:
        earlier, call = pool[: np.searchsorted(times, each.t, side="right")], calls[each.call]
        distance = np.abs(earlier - row).max(1).min(initial=largest + spread)
        found.append((distance / spread, tolerances.POLICY_ROUNDING[call.precision], call.played))
    size, rounding, played = np.array(found).T
    return Gaps(kind, size, rounding * (1 + tolerances.ROUNDING_BY_SIZE * largest / spread), played)


def _those_that_act(uses: list[LayerUse], twin: Twin) -> list[LayerUse]:
    """An env gets an action after each, before any gradient is taken. A worker's uses go on beside the learner's."""
    actions, calls = np.append(np.sort(twin.actions.t), np.inf), np.array([*(call.t for call in twin.calls), np.inf])
    learners = {twin.uses[pull.name].process for pull in twin.pulls if pull.name in twin.uses}
    times = np.array([use.t for use in uses])
    acts = actions[np.searchsorted(actions, times)] < calls[np.searchsorted(calls, times)]
    return [use for use, does in zip(uses, acts, strict=True) if does or use.process not in learners]


def _input_scales(base: BaseTwin) -> InputScales:
    far = far_twin(base)
    by_entry: defaultdict[int, defaultdict[int, list[InputSized]]] = defaultdict(lambda: defaultdict(list))
    for event in far.history.of(InputSized) if far else ():
        by_entry[event.entry][event.count].append(event)
    found = []
    for by_count in by_entry.values():
        acting, learning = by_count[min(by_count)], by_count[max(by_count)]
        sizes = [max(event.size for event in events) for events in (acting, learning)]
        if acting is not learning and len(acting) >= tolerances.FEWEST_INPUTS_SIZED and all(sizes):
            found.append(InputScales(sizes[0], sizes[1], learning[0].line))
    if not found:
        raise NotAsked("no first layer was seen both acting and learning from the replay, in the first steps")
    return max(found, key=lambda scales: scales.factor)


def _feature_scales(base: BaseTwin) -> list[InputScales]:
    """For each shape of first layer. A normaliser may blow up a small feature, and leave the largest as it was."""
    if not has_plain_inputs(base):
        return []
    found = []
    for shape in sorted(set(base.entries.values())):
        acting = [batch.rows for batch in steered_twin(base).inputs if batch.shape == shape]
        if len(acting) < tolerances.FEWEST_INPUTS_SIZED:
            continue
        # The layer that acts is known only by its shape, so it is taken to be the one that fits best.
        candidates = [_farthest_feature(base, entry, acting) for entry, own in base.entries.items() if own == shape]
        if all(candidates):
            found.append(min(filter(None, candidates), key=lambda scales: scales.factor))
    return found


def _farthest_feature(base: BaseTwin, entry: str, acting: list[Array]) -> InputScales | None:
    """Of those that hold the observation's own values in learning. Another, such as the last action, is steered."""
    calls = [call for call in base.calls if f"input {entry}" in call.arrays]
    learning = [call.arrays[f"input {entry}"] for call in calls]
    if not learning or len({rows.shape[1] for rows in (*acting, *learning)}) > 1:
        return None
    acted, learnt = np.abs(np.concatenate(acting)).max(0), np.concatenate(learning)
    is_plain = (np.isin(learnt, base.rows.marks) & (learnt != 0)).mean(0) >= tolerances.NAMED_SAMPLES
    scales = [
        InputScales(float(acted[feature]), float(np.abs(learnt[:, feature]).max()), calls[0].line, feature)
        for feature in np.flatnonzero(is_plain & (acted > 0)).tolist()
    ]
    return max(scales, key=lambda each: each.factor, default=None)


@measure
def ratios_after_updates(history: History) -> list[RatioSeen]:
    """Those of the twin that learns, once its policy has moved on from the one that acted."""
    learning(history)
    ratios = live_twin(history).history.of(RatioSeen)
    if not ratios:
        raise NoSubject("the loss clips no ratio")
    moved = [x for x in ratios if x.moved >= tolerances.MOVE_THAT_SHOWS and x.samples >= tolerances.FEWEST_RATIOS]
    if not moved and not any(ratio.moved for ratio in ratios):
        raise NoSubject("the policy takes one step on each rollout, so its ratio is rightly always 1")
    if not moved:
        raise NotAsked("the policy moved too little for its ratio to show it")
    return moved

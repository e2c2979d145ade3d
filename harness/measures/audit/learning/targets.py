"""Does a gradient flow into a target? Is a target a network of its own, and are twin critics two?

Two samples are *coupled* if the output at one changes the gradient at the other. In a loss on `Q(s) - target` with a
constant target, none are. If it is not detached, each step is coupled with the one that it is bootstrapped from.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from harness.history.audit_events import Place, StatisticsCompared, TargetShared
from harness.history.model import History
from harness.history.recordings import Array
from harness.measures import NoSubject, NotAsked, measure, tolerances
from harness.measures.audit.acting.steered import action_space
from harness.measures.audit.episode_ends import base_with_whole_episodes
from harness.measures.audit.frozen import naming
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.bootstrapping import value_layers
from harness.measures.audit.frozen.heads import Head
from harness.measures.audit.frozen.rewards import demand_a_look_at_values, reward_paths
from harness.measures.audit.frozen.samples import named_heads
from harness.measures.audit.learning.replay import draws_from_a_replay, far_twin
from harness.measures.audit.tapes import chosen_tape
from harness.measures.audit.targets import target_networks
from harness.measures.audit.weights import learning


@dataclass(frozen=True)
class Coupling:
    step: Place
    other: Place
    line: str


@dataclass(frozen=True)
class IntoTargets:
    tried: int  # samples
    trained: list[Coupling]  # the other sample's head is one that learns
    untrained: list[Coupling]  # it is a target network's
    advantage_line: str  # where a value multiplies a log-probability with its gradient, if anywhere


@dataclass(frozen=True)
class Storage:
    has_targets: bool
    shared: list[TargetShared]


@dataclass(frozen=True)
class Critics:
    count: int
    alike: bool
    is_one_layer: bool  # that is used twice
    line: str


@measure
def gradients_into_targets(history: History) -> IntoTargets:
    base = base_with_whole_episodes(history)
    paths = reward_paths(base)
    values = [head for head in paths.heads if not head.is_policy]
    learnt = {head.name for head in paths.heads}
    tried, trained, untrained = set(), list[Coupling](), list[Coupling]()
    for head in values:
        for call in head.pairs:
            for other in named_heads(base):
                pairs = base.calls[call].arrays.get(f"coupled {head.name} {other.name}")
                if pairs is not None and call in other.pairs:
                    tried |= {(call, sample) for sample in pairs[:, 0].tolist()}
                    found = _couplings(base, head, other, call, pairs.astype(int))
                    (trained if other.name in learnt else untrained).extend(found)
    products = [
        call.line
        for head in values
        for call in (base.calls[number] for number in head.pairs)
        if head.reading == "value" and any((x["kind"], x["head"]) == ("product", head.name) for x in call.mixing)
    ]
    enough = tolerances.FEWEST_EPISODES
    return IntoTargets(len(tried), trained if len(trained) >= enough else [], untrained, next(iter(products), ""))


@measure
def gradients_into_values(history: History) -> IntoTargets:
    base = base_with_whole_episodes(history)
    demand_a_look_at_values(base)
    if not reward_paths(base).has_values:
        raise NoSubject("the learner has no value function")
    found = gradients_into_targets(history)
    if not found.tried and not found.advantage_line:
        raise NotAsked("the loss has no second derivative at the samples that were tried")
    return found


def _couplings(base: BaseTwin, head: Head, other: Head, call: int, pairs: Array) -> list[Coupling]:
    """One for each sample that is coupled with another step of its episode, and not with its whole batch."""
    rows, envs = base.rows, reward_paths(base).coverage.envs
    own_rows, other_rows = head.row[head.call == call], other.row[other.call == call]
    counting = int(base.calls[call].arrays[f"head {other.name}"].any(1).sum())
    found = []
    for sample in np.unique(pairs[:, 0]).tolist():
        row, reached = own_rows[sample], other_rows[pairs[pairs[:, 0] == sample, 1]]
        if row < 0 or len(reached) > max(tolerances.WHOLE_BATCH * counting, 2):
            continue
        in_episode = reached[(reached >= 0) & (reached != row) & (rows.episode_id[reached] == rows.episode_id[row])]
        if len(in_episode):
            earlier, later = sorted((row, in_episode[np.abs(in_episode - row).argmin()]))
            found.append(Coupling(rows.place(earlier, envs), rows.place(later, envs), head.line))
    return found


@measure
def target_storage(history: History) -> Storage:
    base = base_with_whole_episodes(history)
    if not reward_paths(base).has_values or not draws_from_a_replay(base) or not (far := far_twin(base)):
        raise NoSubject("the learner has no value function that learns from a replay")
    values = value_layers(base)
    trained = {head.name for head in reward_paths(base).heads if not head.is_policy}
    has_targets = bool(learning(history).weights.targets) or len(values.copies | values.lookalikes) > len(trained)
    # Beside a real target, a copy onto a trained layer may be a reset or a projection.
    shared = [event for event in far.history.of(TargetShared) if event.sign == "storage" or not has_targets]
    return Storage(has_targets, shared)


@measure
def target_statistics(history: History) -> list[StatisticsCompared]:
    target_networks(history)
    compared = [event for twin in chosen_tape(history).live.started for event in twin.history.of(StatisticsCompared)]
    if not compared:
        raise NoSubject("no target network that followed has a source with running statistics")
    return compared


@measure
def twin_critics(history: History) -> Critics:
    base = base_with_whole_episodes(history)
    values = [head for head in reward_paths(base).heads if not head.is_policy]
    if not values or not draws_from_a_replay(base):
        raise NoSubject("the learner has no value function that learns from a replay")
    twins = [pair for pair in combinations(values, 2) if _could_be_twins(base, *pair)]
    if twins:
        return Critics(
            len({head.name for pair in twins for head in pair}),
            any(_are_alike(base, *pair) for pair in twins),
            False,
            values[0].line,
        )
    head = values[0]
    batches = [base.calls[call].arrays[f"head {head.name}"] for call in head.pairs]
    rows = [head.row[head.call == call] for call in head.pairs]
    if action_space(base).kind != "continuous" or not all(map(_halves_agree, rows)):
        raise NoSubject("the learner has one critic")
    # Two augmentations of the tape's blank images are alike too.
    if not naming.name_by_values(base.twin):
        raise NotAsked(
            "one critic is given each sample twice, and the tape cannot tell whether that is for augmentation"
        )
    return Critics(2, all(map(_halves_agree, batches)), True, head.line)


def _could_be_twins(base: BaseTwin, one: Head, other: Head) -> bool:
    same_shape = one.layer(base.calls)[0] == other.layer(base.calls)[0]
    return one.name != other.name and same_shape and np.array_equal(one.row, other.row)


def _are_alike(base: BaseTwin, one: Head, other: Head) -> bool:
    """They have the same last weights, and the same errors. Last layers that begin at zero have only the first."""
    fingerprints = [head.layer(base.calls)[1] for head in (one, other)]
    gradients = [head.gather(base.calls, "head", len(base.calls)) for head in (one, other)]
    return fingerprints[0] == fingerprints[1] and np.array_equal(gradients[0], gradients[1])


def _halves_agree(array: Array) -> bool:
    half = len(array) // 2
    return np.array_equal(array[:half], array[half:])

"""Does one sample's term in the loss use other samples' numbers, or does padding count?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness.history.audit_events import ActionsDeclared
from harness.history.model import History
from harness.history.recordings import Array
from harness.measures import Unmeasurable, measure, tolerances
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.heads import Head
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.frozen.samples import named_heads, trained_envs
from harness.measures.audit.learning import roles
from harness.measures.audit.tapes import chosen_tape


@dataclass(frozen=True)
class Mixture:
    kind: Literal["square", "softmax", "pooled"]
    shape: tuple[int, ...]  # of the operation's result
    line: str


@dataclass(frozen=True)
class Mixing:
    mixtures: list[Mixture]
    padded: int  # samples
    padded_with_gradient: int
    line: str


@measure
def mixing(history: History) -> Mixing:
    base = chosen_tape(history).base
    heads = named_heads(base)
    base.demand_repetition()
    heads = _of_the_learner(base, heads)
    mixtures = [mixture for head in heads for mixture in _mixtures(base, head)]
    padded, counting, line = 0, 0, base.calls[0].line
    for head in heads:
        own = _padding(base, head)
        with_gradient = int((own & roles.has_gradient(base, head)).sum())
        padded = max(padded, int(own.sum()))
        if with_gradient > counting:
            counting, line = with_gradient, head.line
    return Mixing(mixtures, padded, counting, line)


def _of_the_learner(base: BaseTwin, heads: list[Head]) -> list[Head]:
    """Those that rewards reach, or that are shaped like a policy. A contrastive loss may mix its samples."""
    spaces = base.twin.history.of(ActionsDeclared)
    widths = {space.choices for space in spaces} | {space.size for space in spaces if space.kind == "continuous"}
    try:
        reached = {change.head.name for change in reward_paths(base).changes}
    except Unmeasurable:
        reached, widths = set(), widths | {1}
    return [head for head in heads if head.name in reached or head.width(base.calls) in widths - {0}]


def _mixtures(base: BaseTwin, head: Head) -> list[Mixture]:
    """Those that are in most of its batches. In one, another axis may be as long as the batch by chance."""
    calls = [base.calls[number] for number in head.pairs]
    found = []
    for kind in ("square", "softmax", "pooled"):
        seen = [x for call in calls for x in call.mixing if (x["kind"], x["head"]) == (kind, head.name)]
        # A head of width 1 may score each action as a sample. Or it is in an advantage, which has a check of its own.
        is_an_advantage = any((x["kind"], x["head"]) == ("product", head.name) for x in calls[0].mixing)
        may_pool = head.width(base.calls) == 1 or is_an_advantage
        if len(seen) > tolerances.MOST_STEPS * len(calls) and not (kind == "pooled" and may_pool):
            found.append(Mixture(kind, tuple(seen[0]["shape"]), head.line))
    return found


def _padding(base: BaseTwin, head: Head) -> Array:
    """The samples whose input is all zeros, or that have none, and so are no observation of the tape."""
    rows = base.rows
    is_unpaired = np.concatenate(list(head.pairs.values())) < 0
    is_blank = ~head.gather(base.calls, "input", len(base.calls)).any(1) & ~is_unpaired
    padded = np.asarray(is_blank & (head.row < 0))
    # A normaliser may turn an env's first observation into zeros, and a wrapper each episode's.
    named = head.row[head.row >= 0]
    passes = max(len(named) / max(len(np.unique(named)), 1), 1)
    first_steps = np.unique(rows.env[named[(rows.step[named] == 1) & (rows.episode[named] == 1)]])
    excused = (len(trained_envs(base)) - len(first_steps)) * passes * 2
    zeros_are_legal = (is_blank & (head.row >= 0)).any() or not (rows.step[named] == 1).any()
    if zeros_are_legal or padded.sum() < excused + tolerances.FEWEST_PADDED:
        padded[:] = False
    return padded

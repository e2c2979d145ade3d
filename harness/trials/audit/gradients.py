"""All that frozen twins show: where rewards go, what ends are bootstrapped from, and which steps are trained on."""

from collections import defaultdict
from concurrent.futures import Future

import numpy as np

from harness.history import events as ev
from harness.history.audit_events import EnvSeeded, GraphUnreadable, RewardsChanged, SeedsGiven
from harness.trials.audit import naming, rewards
from harness.trials.audit.bench import Bench, calls_of
from harness.trials.audit.ends import EndsTrial
from harness.trials.audit.heads import Head, find_heads
from harness.trials.audit.lab import Twin
from harness.trials.audit.obstacles import Obstacle
from harness.trials.audit.recording import Array
from harness.trials.audit.sites import Coverage

NO_RESET = "the script steps an env whose episode has ended, with no reset; it must heed both flags"
_LONGER = 2  # times as many rows, before rewards are said to be ignored


def measure(bench: Bench) -> list[ev.Event]:
    events: list[ev.Event] = []
    try:
        for unreadable in bench.base.history.of(GraphUnreadable):
            raise Obstacle("gradients", f"the loss's autograd graph cannot be read: {unreadable.error}")
        again = bench.start("again")
        try:
            _follow_rewards(bench, again, events)
        finally:
            bench.demand_repetition(again)
    except Obstacle as obstacle:
        if obstacle.event.scope == "gradients":
            events = [event for event in events if isinstance(event, SeedsGiven)]
        events.append(obstacle.event)
        if obstacle.event.scope == "steps" and not any(isinstance(event, RewardsChanged) for event in events):
            events.append(_change_every_reward(bench))
    return events


def _follow_rewards(bench: Bench, again: Future[Twin], events: list[ev.Event]) -> None:
    heads = _named_heads(bench, again)
    envs = Coverage(bench.rows, bench.calls, heads).envs
    events.append(_seeds(bench, envs))
    _demand_resets(bench, envs)
    learner = rewards.change_middle_rewards(bench, heads)
    if not learner:
        raise Obstacle("steps", "no single reward changed the gradient of a step, so none could be followed")
    bench.demand_repetition(again)
    events.append(RewardsChanged(noticed=True, calls=len(bench.calls), line=learner.heads[0].line))
    # An unreadable head is left out of the traces, and may be sound.
    aligned = all(trace.is_aligned or not trace.is_readable for trace in learner.traces)
    ends = EndsTrial(bench, learner) if aligned else None
    traces = rewards.trace_credit(bench, learner)
    events += [*traces, rewards.lay_tape(bench.rows, learner.coverage.envs, traces)]
    if not ends:
        raise Obstacle("steps", "rewards miss their own step, so mend rewards_aligned first")
    events += [rewards.finals_trained(bench, learner), *ends.events()]


def _named_heads(bench: Bench, again: Future[Twin]) -> list[Head]:
    rows = bench.rows
    if ((rows.env[1:] == rows.env[:-1]) & (rows.number[1:] == rows.number[:-1])).any():
        raise Obstacle("steps", "envs run in processes that `multiprocessing` did not start, and cannot be told apart")
    paired = {(call.loss, name.split()[0]) for call in bench.calls for name in call.named("pairs")}
    if not paired:
        raise Obstacle("steps", "the loss leads back to no layer that takes a batch of observations")
    heads = find_heads(bench.calls, naming.name_by_values(bench))
    if len(heads) < len(paired):
        bench.demand_repetition(again)
        heads = max(heads, find_heads(bench.calls, naming.name_by_twins(bench)), key=len)
    if not heads:
        raise Obstacle("steps", "the networks' inputs cannot be traced to single observations of the env")
    return heads


def _demand_resets(bench: Bench, envs: Array) -> None:
    rows = bench.rows
    goes_on = (rows.end[:-1] != 0) & (rows.env[1:] == rows.env[:-1]) & (rows.step[1:] > 1)
    if np.isin(rows.env[:-1][goes_on], envs).any():
        raise Obstacle("steps", NO_RESET)


def _seeds(bench: Bench, envs: Array) -> SeedsGiven:
    seeds = defaultdict(list)
    for seeded in bench.base.history.of(EnvSeeded):
        seeds[seeded.env].append(seeded.seed)
    return SeedsGiven(seeds=[seeds[env] for env in envs.tolist()])


def _change_every_reward(bench: Bench) -> ev.Event:
    """Let the twins learn, and compare their weights, since a script may weigh its gradients by hand.

    They go further than the base, since the first updates may only prepare a network.
    """
    learning = bench.sibling("learning-", learns=True, rows=_LONGER * len(bench.rows))
    again, other = learning.start("again"), learning.start("other-rewards", other_rewards=True)
    try:
        learning.demand_repetition(again)
    except Obstacle as obstacle:
        return obstacle.event
    calls = calls_of(other)
    if not learning.calls or not calls:
        return Obstacle("gradients", "the script took no gradient once its rewards were changed").event
    pairs = zip(learning.calls, calls, strict=False)
    noticed = len(calls) < len(learning.calls) or not all(one.agrees_with(two, "weights") for one, two in pairs)
    return RewardsChanged(noticed=noticed, calls=len(calls), line=calls[-1].line)

"""All that frozen twins show: where rewards go, what ends are bootstrapped from, and which steps are trained on."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.history import events as ev
from harness.history.audit_events import EndPassed, GraphUnreadable, RewardsChanged, SeedsGiven, Unmeasured
from harness.trials.audit import naming, rewards
from harness.trials.audit.bench import Bench, calls_of
from harness.trials.audit.ends import EndsTrial
from harness.trials.audit.heads import Head, find_heads
from harness.trials.audit.lab import Twin
from harness.trials.audit.obstacles import Obstacle
from harness.trials.audit.seeds import seeds_given
from harness.trials.audit.sites import Coverage
from harness.trials.audit.values import ValueLayers

_LONGER = 2  # times as many rows, before rewards are said to be ignored
_GREAT = 1000


class Followed(NamedTuple):
    """What is known of a learner whose rewards could be followed."""

    learner: rewards.Learner
    values: ValueLayers
    ends: EndsTrial | None

    def targets_of_their_own(self) -> list[str]:
        """The layers that are bootstrapped from, and did not begin as copies of a trained one."""
        return self.values.lasting(self.ends.bootstrapping_layers - self.values.copies) if self.ends else []


@dataclass
class Measured:
    bench: Bench
    events: list[ev.Event] = field(default_factory=list)
    envs: list[int] = field(default_factory=list)  # that are trained on
    followed: Followed | None = None
    rewards_drowned: bool = False  # no single one changed a gradient


def measure(bench: Bench) -> Measured:
    measured = _measure(bench)
    if measured.rewards_drowned:
        # A large bonus puts every error beyond the cap of Huber's loss, where only a larger reward shows.
        louder = _measure(bench.sibling("great-rewards-", {"reward_scale": _GREAT}))
        measured = louder if louder.followed else measured
    events = measured.events
    steps_unknown = any(isinstance(event, Unmeasured) and event.scope == "steps" for event in events)
    if steps_unknown and not any(isinstance(event, RewardsChanged) for event in events):
        events.append(_change_every_reward(bench))
    return measured


def _measure(bench: Bench) -> Measured:
    measured = Measured(bench)
    try:
        for unreadable in bench.base.history.of(GraphUnreadable):
            raise Obstacle("gradients", f"the loss's autograd graph cannot be read: {unreadable.error}")
        again = bench.start("again")
        try:
            _follow_rewards(measured, again)
        finally:
            bench.demand_repetition(again)
    except Obstacle as obstacle:
        if obstacle.event.scope == "gradients":
            kept = [event for event in measured.events if isinstance(event, SeedsGiven | EndPassed)]
            measured = Measured(bench, list(kept), measured.envs)
        measured.events.append(obstacle.event)
    return measured


def _follow_rewards(measured: Measured, again: Future[Twin]) -> None:
    bench, events = measured.bench, measured.events
    heads = _named_heads(bench, again)
    measured.envs = Coverage(bench.rows, bench.calls, heads).envs.tolist()
    events.append(seeds_given(bench.base.history, measured.envs))
    if passed := [event for event in bench.base.history.of(EndPassed) if event.env in measured.envs]:
        events += {event.end: event for event in passed}.values()
        raise Obstacle("steps", "the script steps on past an episode's end, so mend survives_episode_ends first")
    learner = rewards.change_middle_rewards(bench, heads)
    if not learner:
        measured.rewards_drowned = True
        raise Obstacle("steps", "no single reward changed the gradient of a step, so none could be followed")
    bench.demand_repetition(again)
    events.append(RewardsChanged(noticed=True, calls=len(bench.calls), line=learner.heads[0].line))
    # An unreadable head is left out of the traces, and may be sound.
    aligned = all(trace.is_aligned or not trace.is_readable for trace in learner.traces)
    values = ValueLayers(bench, learner.heads)
    ends = EndsTrial(bench, learner, values) if aligned else None
    measured.followed = Followed(learner, values, ends)
    traces = rewards.trace_credit(bench, learner)
    events += [*traces, rewards.lay_tape(bench.rows, learner.coverage.envs, traces)]
    if not ends:
        raise Obstacle("steps", "rewards miss their own step, so mend rewards_aligned first")
    events += [rewards.finals_trained(bench, learner, ends.final_is_a_step()), *ends.events()]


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

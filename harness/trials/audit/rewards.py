"""Change a few rewards, and follow them."""

from dataclasses import dataclass

import numpy as np

from faulty_envs.probes.listeners.tape.tape import MIDDLE
from harness.history import events as ev
from harness.history.audit_events import CreditTraced, End, FinalsTrained, TapeEpisode, TapeLaid
from harness.trials.audit import credit
from harness.trials.audit.bench import Bench, calls_of
from harness.trials.audit.credit import Trace
from harness.trials.audit.heads import Change, Head, comparable, up_to_first_change
from harness.trials.audit.recording import ENDS, Array, Call, Rows
from harness.trials.audit.sites import Coverage

_ROUNDING, _MOST_NAMED, _MOST_EPISODES = 1e-5, 5, 1500


@dataclass
class Learner:
    """What the rewards in the middle of episodes showed."""

    heads: list[Head]  # that they reach
    coverage: Coverage
    traces: list[Trace]  # one for each head
    sites: list[int]  # the rows of those rewards

    @property
    def clear_heads(self) -> list[Head]:
        """Without a policy whose normalised advantages cannot be read, if any other is left."""
        pairs = zip(self.heads, self.traces, strict=True)
        return [head for head, trace in pairs if head.reading != "policy" or trace.is_readable] or self.heads


def change_middle_rewards(bench: Bench, heads: list[Head]) -> Learner | None:
    """None if no head notices."""
    coverage = Coverage(bench.rows, bench.calls, heads)
    sites = credit.middle_sites(bench.rows, coverage)
    twin = _with_rewards(bench, "middle-rewards", sites)
    if comparable(bench.calls, twin, same_inputs=True) < len(bench.calls):
        coverage = Coverage(bench.rows, bench.calls, heads, earliest=True)
        sites = credit.middle_sites(bench.rows, coverage)
        twin = _with_rewards(bench, "early-middle-rewards", sites)
    if not any(change.noticed for change in _changes(bench, twin, heads, coverage)):
        # They may have gone to steps that were not drawn.
        sites = bench.rows.rewarded(MIDDLE).tolist()
        twin = _with_rewards(bench, "all-middle-rewards", sites)
        sites = [site for site in sites if coverage.trained[site - 1 : site + 2].any()]
    reached = [change.with_reading() for change in _changes(bench, twin, heads, coverage) if change.noticed]
    if not reached or not sites:
        return None
    # A head that never sees a first step is given next observations, as a target network that is not detached is.
    reached = [head for head in reached if (bench.rows.step[head.row[head.row >= 0]] == 1).any()] or reached
    # A size alone cannot tell credit from its opposite, as in a dueling head whose target is not detached.
    if any(head.reading == "value" for head in reached):
        reached = [head for head in reached if head.reading != "size"]
    coverage = Coverage(bench.rows, bench.calls, reached, coverage.earliest)
    changes = _changes(bench, twin, reached, coverage)
    traces = {change.head: Trace(bench.rows, change, sites) for change in changes}
    # A policy's heads share their advantages. One that disagrees, such as a spread's with its entropy, is misread.
    for good in [head for head, trace in traces.items() if head.reading == "policy" and trace.own and trace.is_aligned]:
        siblings = [head for head in traces if head.reading == "policy" and head.entry == good.entry]
        traces = {head: trace for head, trace in traces.items() if head not in siblings or trace.is_aligned}
    return Learner(list(traces), coverage, list(traces.values()), sites)


def trace_credit(bench: Bench, learner: Learner) -> list[CreditTraced]:
    coverage = learner.coverage
    traces = list(learner.traces)
    groups: list[list[End]] = [[end] for end in ENDS] if coverage.earliest else [list(ENDS)]
    for ends in groups:
        if sites := credit.first_sites(bench.rows, coverage, ends):
            twin = _with_rewards(bench, f"rewards-after-{'-or-'.join(ends)}", sites)
            changes = _changes(bench, twin, learner.heads, coverage)
            for change, middle in zip(changes, learner.traces, strict=True):
                traces.append(Trace(bench.rows, change, sites, middle))
    return [trace.event(coverage.envs) for trace in traces if trace.is_readable]


def _with_rewards(bench: Bench, role: str, sites: list[int]) -> list[Call]:
    return calls_of(bench.start(role, rewards=bench.rows.address(sites)))


def _changes(bench: Bench, twin: list[Call], heads: list[Head], coverage: Coverage) -> list[Change]:
    count = comparable(bench.calls, twin, same_inputs=True)
    count = up_to_first_change(bench.calls, twin, count) if coverage.earliest else count
    return [Change(head, bench.calls, twin, count) for head in heads]


def finals_trained(bench: Bench, learner: Learner, has_own_target: bool) -> FinalsTrained:
    """No action follows a final observation, so it has no gradient, unless a value target is not detached.

    Then the final observation of a truncation rightly has one. So in a value it counts only if a termination's does
    too, or if it `has_own_target`.
    """
    rows, coverage = bench.rows, learner.coverage
    trained, line = np.zeros(len(rows), bool), ""
    for head in learner.heads:
        sizes = np.abs(head.gather(bench.calls, "head", len(bench.calls))).max(1)
        own = head.row[(head.row >= 0) & (sizes > _ROUNDING * sizes.max())]
        ends = rows.end[own]
        if (ends == ENDS["termination"]).any() or (ends.any() and (head.reading == "policy" or has_own_target)):
            trained[own[ends != 0]], line = True, head.line
    last_steps = np.concatenate([rows.last_steps(end) for end in ENDS])
    named = [rows.place(row, coverage.envs) for row in np.flatnonzero(trained)[:_MOST_NAMED]]
    return FinalsTrained(
        trained=named, count=int(trained.sum()), among=int(coverage.trained[last_steps].sum()), line=line
    )


def lay_tape(rows: Rows, envs: Array, traces: list[CreditTraced]) -> ev.Event:
    """The episodes that the report page may draw: those near a changed reward in time, and those that one reached."""
    _, firsts, counts = np.unique(rows.episode_id, return_index=True, return_counts=True)
    kinds, episodes = {code: end for end, code in ENDS.items()}, []
    for first, last in zip(firsts.tolist(), (firsts + counts - 1).tolist(), strict=True):
        if rows.env[first] in envs:
            place, steps = rows.place(first, envs), int(rows.step[last]) - 1
            start = int(rows.number[last]) - steps
            episodes.append(TapeEpisode(place.env, place.episode, start, steps, kinds.get(int(rows.end[last]))))
    changed = np.array(sorted({place.episode for trace in traces for place in trace.changed}))
    reached = {(credit.place.env, credit.place.episode) for trace in traces for credit in trace.reached}

    def distance(episode: TapeEpisode) -> int:
        return (
            0 if (episode.env, episode.episode) in reached else int(np.abs(changed - episode.episode).min(initial=99))
        )

    near = sorted((episode for episode in episodes if distance(episode) <= 6), key=distance)[:_MOST_EPISODES]
    return TapeLaid(episodes=sorted(near, key=lambda episode: (episode.env, episode.episode)))

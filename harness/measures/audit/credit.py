"""Where changed rewards went. `frozen/credit.py` defines the terms, with an example."""

from dataclasses import dataclass

import numpy as np

from harness.history.audit_events import TapeEpisode
from harness.history.model import History
from harness.history.recordings import ENDS, Array, Rows
from harness.measures import NoSubject, measure, tolerances
from harness.measures.audit.episode_ends import base_with_whole_episodes
from harness.measures.audit.frozen.bootstrapping import truncations_left_out
from harness.measures.audit.frozen.credit import CreditTrace
from harness.measures.audit.frozen.rewards import credit_traces, reward_paths

_EPISODES_AROUND, _MOST_EPISODES = 6, 1500


@dataclass(frozen=True)
class Credit:
    traces: list[CreditTrace]  # the clearest first
    episodes: list[TapeEpisode]  # around those that were changed or reached
    truncations_left_out: int = 0  # if the learner never trains on a truncated step

    @property
    def middle(self) -> list[CreditTrace]:
        return [trace for trace in self.traces if trace.rewards == "middle"]

    @property
    def by_whole_episodes(self) -> bool:
        """A policy weighs every step by its episode's whole return. That is noisy, but not biased.

        A loss that broadcasts looks alike, but reaches other episodes or a value head.
        """
        plain = all(trace.whole_episode and not _leaves_its_episode(trace) for trace in self.middle)
        return plain and any(trace.head == "policy" for trace in self.middle)


@measure
def traced_credit(history: History) -> Credit:
    base = base_with_whole_episodes(history)
    traces = credit_traces(base)
    episodes = _episodes_near(traces, base.rows, reward_paths(base).coverage.envs)
    return Credit(clearest_first(traces), episodes, truncations_left_out(base))


@measure
def credit_of_single_steps(history: History) -> list[CreditTrace]:
    """Of the rewards in the middle of episodes."""
    if traced_credit(history).by_whole_episodes:
        raise NoSubject("every step is weighed by its episode's whole return, so no step is a reward's own")
    return traced_credit(history).middle


def clearest_first(traces: list[CreditTrace]) -> list[CreditTrace]:
    return sorted(traces, key=lambda trace: (not trace.exact, trace.head != "value"))


def _leaves_its_episode(trace: CreditTrace) -> bool:
    changed = {(place.env, place.episode) for place in trace.changed}
    credited = {(step.place.env, step.place.episode) for step in trace.reached if step.share >= tolerances.CREDITED}
    return bool(trace.strays or credited - changed)


def _episodes_near(traces: list[CreditTrace], rows: Rows, envs: Array) -> list[TapeEpisode]:
    """Those that a changed reward reached, and those that were played at about the same time as one."""
    last_rows = np.flatnonzero(np.diff(rows.episode_id, append=-1) != 0)
    kinds = {code: end for end, code in ENDS.items()}
    episodes = []
    for row in last_rows[np.isin(rows.env[last_rows], envs)].tolist():
        place = rows.place(row, envs)
        steps = place.step - 1
        start = int(rows.number[row]) - steps
        episodes.append(TapeEpisode(place.env, place.episode, start, steps, kinds.get(int(rows.end[row]))))
    changed = {place.episode for trace in traces for place in trace.changed}
    reached = {(step.place.env, step.place.episode) for trace in traces for step in trace.reached}

    def distance(episode: TapeEpisode) -> int:
        if (episode.env, episode.episode) in reached:
            return 0
        near = (gap for gap in range(_EPISODES_AROUND + 1) if changed & {episode.episode - gap, episode.episode + gap})
        return next(near, _EPISODES_AROUND + 1)

    nearest = sorted((episode for episode in episodes if distance(episode) <= _EPISODES_AROUND), key=distance)
    return sorted(nearest[:_MOST_EPISODES], key=lambda episode: (episode.env, episode.episode))

"""Steps and returns, as the envs counted them."""

from bisect import bisect_right
from collections import Counter
from functools import cached_property
from itertools import accumulate
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

from faulty_envs.score import MOST_WORKERS
from harness.history import events as ev

if TYPE_CHECKING:
    from harness.history.model import History

# An honest count of the steps that reached the learner may lag the envs' own by this share, and two iterations.
_LAG = 0.1


class Finished(NamedTuple):
    t: float
    steps: int  # that all envs had taken by then
    returns: list[float]  # for each agent

    @property
    def mean(self) -> float:
        return fmean(self.returns)


def worst_agent(episodes: list[Finished]) -> float:
    return min(map(fmean, zip(*(episode.returns for episode in episodes), strict=False)))


def _rows(report: ev.Episode | ev.Counted) -> int:
    return report.rows if isinstance(report, ev.Counted) else 1


class Returns:
    def __init__(self, history: "History") -> None:
        self._history = history
        reports: list[ev.Episode | ev.Counted] = [*history.of(ev.Episode), *history.of(ev.Counted)]
        self._reports = sorted(reports, key=lambda report: report.t)
        self._totals = list(accumulate(report.steps for report in self._reports))

    @cached_property
    def episodes(self) -> list[Finished]:
        """Those with a finite return."""
        return [
            Finished(episode.t, total, [each for each in episode.returns if each is not None])
            for episode, total in self._ended
            if None not in episode.returns
        ]

    @property
    def not_finite_at_the_end(self) -> list[ev.Episode]:
        """Those of the last episodes that `episodes` leaves out, so that `final` is partly an earlier return."""
        last = self._ended[-self._history.scenario.expect.eval_episodes :]
        return [episode for episode, _ in last if None in episode.returns]

    @cached_property
    def _ended(self) -> list[tuple[ev.Episode, int]]:
        """A reset in mid-episode ends one only at the script's own time limit: the longest length, met again."""
        every = self._history.of(ev.Episode)
        longest = max((episode.length for episode in every), default=0)
        own_limit = longest if sum(e.cut and e.length == longest for e in every) > 1 else None
        limit = self._history.scenario.step_limit if self._history.target.script else None
        return [
            (report, total)
            for report, total in zip(self._reports, self._totals, strict=True)
            if isinstance(report, ev.Episode)
            and (not report.cut or report.length == own_limit)
            and (limit is None or total <= limit)
        ]

    @property
    def final(self) -> float | None:
        """The worst agent's mean: in the last full evaluation, or else over a script's last episodes."""
        history = self._history
        if not history.target.script:
            return next((e.eval_return for e in reversed(history.of(ev.Evaluated)) if e.purpose == "score"), None)
        last = self.episodes[-history.scenario.expect.eval_episodes :]
        return worst_agent(last) if last else None

    def steps_of(self, worker: int, after: float) -> int:
        """Those that one worker took after that time. A batch reports for all its rows at once."""
        later = (report for report in self._reports if report.t > after)
        own = (report for report in later if 0 <= worker - report.worker < min(_rows(report), MOST_WORKERS))
        return round(sum(report.steps / _rows(report) for report in own))

    def counted_until(self, t: float) -> int:
        index = bisect_right(self._reports, t, key=lambda report: report.t)
        return self._totals[index - 1] if index else 0

    def steps_until(self, t: float) -> int:
        """An adapter's own count holds only as long as its envs bear it out."""
        history = self._history
        if history.target.script:
            return self.counted_until(t) if self._reports else self._from_resets()
        iterations = [iteration for iteration in history.of(ev.Iteration) if iteration.t <= t]
        if not iterations:
            return 0
        reported, counted = iterations[-1].env_steps, self.counted_until(iterations[-1].t)
        each = counted / len(iterations)
        # A fault may cost what its worker had sampled since the iteration began, and a resume goes back to a save.
        lost = self._lost_to_faults(iterations) + each * 2 * (len(history.of(ev.Started)) - 1)
        in_flight = min(2 * each, counted / 2)
        return round(counted - lost) if counted - lost - in_flight > reported * (1 + _LAG) else reported

    def _lost_to_faults(self, iterations: list[ev.Iteration]) -> int:
        times = [iteration.t for iteration in iterations]
        faults = (fault for fault in self._history.of(ev.Fault) if not fault.nature.passes)
        spoiled = {(fault.worker, bisect_right(times, fault.t)) for fault in faults}
        return sum(
            r.steps for r in self._reports if r.t <= times[-1] and (r.worker, bisect_right(times, r.t)) in spoiled
        )

    def _from_resets(self) -> int:
        """A run of format 1 has no counts, but each reset says how far its life had come."""
        ends: Counter[object] = Counter()
        for key, life in self._history.lives.items():
            for event in life.events:
                ends[key] = max(
                    ends[key], event.position if isinstance(event, ev.Reset) else getattr(event, "produced", 0)
                )
        return ends.total()

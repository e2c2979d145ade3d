"""Where one changed reward went: a lane for each env, a cell for each step, and the ends of the episodes."""

from typing import NamedTuple

import msgspec

from harness.checks.audit.common import reached_by
from harness.checks.audit.credit_stays_in_episode import leaking, leaking_reward
from harness.checks.audit.rewards_aligned import clearest_reward, misplaces
from harness.history.audit_events import Place, TapeEpisode
from harness.history.audit_format_2 import CreditTraced, TapeLaid
from harness.history.journals import RunDirError
from harness.history.model import History, MissingTwin
from harness.measures import NoSubject, Unmeasurable
from harness.measures.audit.credit import Credit, clearest_first, traced_credit
from harness.measures.audit.frozen.credit import CreditTrace

LEFT, TOP, LANE, CELL = 56, 30, 46, 13
_CELLS, _CELLS_AFTER, _MOST_LANES = 70, 20, 8


class Cell(NamedTuple):
    x: int
    title: str
    share: float
    stray: bool  # credit that should not be there
    changed: bool


class LaneLabel(NamedTuple):
    x: int
    text: str


class EnvLane(NamedTuple):
    env: int
    y: int
    cells: list[Cell]
    ends: list[LaneLabel]  # each in the place of a final observation
    labels: list[LaneLabel]


class CreditMap:
    def __init__(self, trace: CreditTrace, reward: Place, episodes: list[TapeEpisode]) -> None:
        self.reward, self.head, self.decay = reward, trace.head, trace.decay
        reached = set(reached_by(trace, reward))
        self._shares = {credit.place: credit.share for credit in trace.reached if credit.place in reached}
        self._whole_episode = trace.whole_episode
        starts = {(episode.env, episode.episode): episode.start for episode in episodes}

        def moment(place: Place) -> int:
            return starts.get((place.env, place.episode), 0) + place.step - 1

        envs = sorted({episode.env for episode in episodes}, key=lambda env: abs(env - reward.env))
        envs.sort(key=lambda env: env != reward.env and all(place.env != env for place in reached))
        self.lanes = []
        for env in sorted(envs[:_MOST_LANES]):
            # Credit may land at quite another time in another env, so each lane has its own window.
            own = [moment(place) for place in reached if place.env == env != reward.env]
            first = max(0, max(own, default=moment(reward)) + _CELLS_AFTER - _CELLS)
            self.lanes.append(self._lane(env, first, [episode for episode in episodes if episode.env == env]))
        self.bottom = TOP + LANE * len(self.lanes)
        self.hidden = len(reached) - sum(cell.share > 0 for lane in self.lanes for cell in lane.cells)

    def _lane(self, env: int, first: int, episodes: list[TapeEpisode]) -> EnvLane:
        lane = EnvLane(env, TOP + LANE * len(self.lanes), [], [], [])
        for episode in episodes:
            for step in range(1, episode.steps + 2):
                if not 0 <= (column := episode.start + step - 1 - first) < _CELLS:
                    continue
                x = LEFT + CELL * column
                if step <= episode.steps:
                    lane.cells.append(self._cell(x, Place(env, episode.episode, step)))
                elif episode.end:
                    lane.ends.append(LaneLabel(x, episode.end))
                if (step == 1 or column == 0) and step < episode.steps - 4 and column < _CELLS - 5:
                    lane.labels.append(LaneLabel(x, f"episode {episode.episode}"))
        return lane

    def _cell(self, x: int, place: Place) -> Cell:
        share, reward = self._shares.get(place, 0.0), self.reward
        in_episode = (place.env, place.episode) == (reward.env, reward.episode)
        stray = not in_episode or (place.step > reward.step and not self._whole_episode)
        return Cell(x, f"{place}: credit {share:.3g}", share, stray, place == reward)


def credit_map(history: History) -> CreditMap | None:
    """Of the reward that a failure names, or else of one that shows the decay."""
    if history.scenario.trial != "audit":
        return None
    try:
        credit = _credit_of_format_2(history) or traced_credit(history)
    except (NoSubject, Unmeasurable, MissingTwin, RunDirError):  # the checks say why
        return None
    if not credit.middle:
        return None
    if trace := next(filter(misplaces, credit.middle), None):
        return CreditMap(trace, clearest_reward(trace), credit.episodes)
    if trace := leaking(credit):
        return CreditMap(trace, leaking_reward(credit, trace), credit.episodes)
    return CreditMap(credit.middle[0], clearest_reward(credit.middle[0]), credit.episodes)


def _credit_of_format_2(history: History) -> Credit | None:
    if not (laid := history.last(TapeLaid)):
        return None
    traces = []
    for event in history.of(CreditTraced):
        fields = msgspec.to_builtins(event) | {"own_share": None if event.own is None else float(event.own)}
        traces.append(msgspec.convert(fields, CreditTrace))
    return Credit(clearest_first(traces), laid.episodes)

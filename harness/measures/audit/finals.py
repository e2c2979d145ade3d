"""Final observations that were trained on like a step."""

from dataclasses import dataclass

import numpy as np

from harness.history.audit_events import Place
from harness.history.model import History
from harness.history.recordings import ENDS
from harness.measures import measure, tolerances
from harness.measures.audit.episode_ends import base_with_whole_episodes
from harness.measures.audit.frozen.bootstrapping import ends_experiment
from harness.measures.audit.frozen.rewards import reward_paths


@dataclass(frozen=True)
class Finals:
    trained: list[Place]
    ends_seen: int  # the last steps of episodes that were trained on
    line: str


@measure
def final_observations(history: History) -> Finals:
    """No action follows a final observation, so it has no gradient, unless a value target is not detached.

    Then the final observation of a truncation rightly has one. So in a value it counts only if a termination's does
    too, or if it has a target of its own.
    """
    base = base_with_whole_episodes(history)
    rows, paths = base.rows, reward_paths(base)
    has_own_target = ends_experiment(base).final_is_a_step()
    trained, line = np.zeros(len(rows), bool), ""
    for head in paths.heads:
        sizes = np.abs(head.gather(base.calls, "head", len(base.calls))).max(1)
        with_gradient = head.row[(head.row >= 0) & (sizes > tolerances.GRADIENT_ROUNDING * sizes.max())]
        final = with_gradient[rows.end[with_gradient] != 0]
        if len(final) and (head.is_policy or has_own_target or ENDS["termination"] in rows.end[final]):
            trained[final], line = True, head.line
    last_steps = np.concatenate([rows.last_steps(end) for end in ENDS])
    places = [rows.place(row, paths.coverage.envs) for row in np.flatnonzero(trained).tolist()]
    return Finals(places, int(paths.coverage.trained[last_steps].sum()), line)

"""A critic that is given the action has it among its inputs."""

import numpy as np

from harness.history.audit_events import ActionsDeclared
from harness.history.recordings import Array, Rows
from harness.measures import tolerances
from harness.measures.audit import correlation
from harness.measures.audit.acting.steered import acting_envs
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.learning import roles
from harness.measures.audit.learning.actions.credited import Credited, is_noisy, other_steps
from harness.measures.audit.learning.replay import far_names, far_twin
from harness.measures.audit.learning.roles import Taken


def by_inputs(base: BaseTwin, space: ActionsDeclared, taken: Taken) -> Credited | None:
    """The base may have only the steps of a warm-up, so the later ones of the far twin are judged too."""
    if space.kind != "continuous" or roles.policy_changes(base):
        return None
    if not any(pull.follows_a_use for pull in base.repeat().pulls):  # no critic judges an actor's action
        return None
    head, found = reward_paths(base).heads[0], []
    parts = [_inputs_beside(base.calls[call].named("input"), head.entry)[pairs] for call, pairs in head.pairs.items()]
    if len({part.shape[1] for part in parts}) == 1:
        found.append(_compare_inputs(base.rows, acting_envs(base), head.row, np.concatenate(parts), taken, head.line))
    if far := far_twin(base):
        loss = base.calls[head.call[0]].loss
        named = {
            call: rows for call, rows in far_names(base).get(head.entry, {}).items() if far.calls[call].loss == loss
        }
        if named:
            rows = np.concatenate(list(named.values()))
            columns = np.concatenate([_inputs_beside(far.calls[call].named("input"), head.entry) for call in named])
            later = far.rows.t[rows] > far.calls[0].t
            far_taken = roles.actions_taken(far.rows, far)
            found.append(
                _compare_inputs(far.rows, acting_envs(base), rows[later], columns[later], far_taken, head.line)
            )
    judged = [each for each in found if each]
    return next((each for each in judged if each.instead), judged[0] if judged else None)


def _inputs_beside(inputs: dict[str, Array], entry: str) -> Array:
    """With those of each other entry that has as many samples, since the action may join at a later layer."""
    return np.concatenate([each for each in inputs.values() if len(each) == len(inputs[entry])], axis=1)


def _compare_inputs(
    tape: Rows, envs: list[int], rows: Array, columns: Array, taken: Taken, line: str
) -> Credited | None:
    known = taken.has(rows)
    rows, first = np.unique(rows[known], return_index=True)
    columns = columns[known][first].astype(float)
    if len(rows) < tolerances.FEWEST_CORRELATED:
        return None
    if _is_an_input(columns, taken, rows):
        return Credited(len(rows), line)
    for instead, others in other_steps(tape, rows, envs):
        if _is_an_input(columns, taken, others):
            return Credited(len(rows), line, instead, example=tape.place(rows[-1], np.array(envs)))
    if is_noisy(taken, rows) and correlation.share_of_noise(columns, taken.level[rows]).max() < tolerances.NOISELESS:
        return Credited(len(rows), line, "the policy without its noise", example=tape.place(rows[-1], np.array(envs)))
    return None


def _is_an_input(columns: Array, taken: Taken, rows: Array) -> bool:
    """Some column never falls where some number of these rows' actions rises."""
    known = taken.has(rows)
    columns, actions = columns[known], taken.values[rows[known]]
    close = correlation.correlations(columns, actions) > 1 - tolerances.BETTER_CORRELATION
    for place, dimension in np.argwhere(close).tolist():
        column = columns[np.lexsort((columns[:, place], actions[:, dimension])), place]
        falls = np.diff(column) < -tolerances.ACTION_ROUNDING * np.ptp(column)
        if falls.mean() <= 1 - tolerances.SAMPLES_IN_A_PATTERN:
            return True
    return False

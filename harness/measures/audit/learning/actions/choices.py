"""A discrete action is the output that stands out in its sample's gradient."""

import numpy as np

from harness.history.audit_events import ActionsDeclared
from harness.history.recordings import Array
from harness.measures import tolerances
from harness.measures.audit.acting.steered import acting_envs
from harness.measures.audit.frozen.base import BaseTwin
from harness.measures.audit.frozen.heads import Head
from harness.measures.audit.frozen.rewards import reward_paths
from harness.measures.audit.learning import roles
from harness.measures.audit.learning.actions.credited import Credited, other_steps
from harness.measures.audit.learning.actions.directions import by_directions
from harness.measures.audit.learning.roles import Taken


def by_choices(base: BaseTwin, space: ActionsDeclared, taken: Taken) -> Credited | None:
    if space.agents > 1 or (space.kind == "other" and space.size > 1):
        return None
    found = []
    for change in roles.trained_changes(base):
        head = change.head
        if (choices := _credited_choices(base, head, space)) is not None:
            known = (choices >= 0) & taken.has(head.row)
            rows, first = np.unique(head.row[known], return_index=True)
            # Several samples of one row may be agents, or the heads of an ensemble.
            is_single = len(np.unique(np.column_stack([head.row, choices])[known], axis=0)) == len(rows)
            if len(rows) >= tolerances.FEWEST_CORRELATED and (is_single or space.kind == "discrete"):
                chosen = (rows, choices[known][first]) if is_single else (head.row[known], choices[known])
                found.append(_compare_choices(base, head, *chosen, taken))
    # Another head may choose something else, such as an option.
    judged = next((each for each in found if not each.instead), found[0] if found else None)
    if judged and judged.instead == "no step" and roles.policy_changes(base):
        # A large bonus for entropy can turn a policy's gradient round, and yet leaves it in step with the action.
        in_step = by_directions(base, space, taken)
        return in_step if in_step and not in_step.instead else judged
    return judged


def _credited_choices(base: BaseTwin, head: Head, space: ActionsDeclared) -> Array | None:
    """For each sample, the output that it credits, or -1. None if the head's gradients have no known pattern."""
    columns, plain = head.recorded(base.calls, "columns"), roles.plain_gradients(base, head)
    if columns is None or plain is None:
        return None
    first, last, peak, plain_peak, _ = columns.astype(int).T
    counting, width, choices = roles.has_gradient(base, head), head.width(base.calls), space.choices

    def holds(pattern: Array) -> bool:
        return bool(counting.any() and pattern[counting].mean() >= tolerances.SAMPLES_IN_A_PATTERN)

    if width > 1 and holds(first == last) and (space.kind == "discrete" or width > 2 * space.size):
        return np.where(counting & (first == last), first, -1)
    if space.kind != "discrete" or choices < 2:
        return None
    if any(change.head is head for change in roles.policy_changes(base)):
        if width not in (choices, choices + 1):
            return None
        if choices == 2:
            return np.where(plain[:, 0] != plain[:, 1], plain[:, 0] < plain[:, 1], -1)
        own = np.abs(plain[:, :choices]).argmax(1) if choices <= plain.shape[1] else plain_peak
        # With two legal actions, both get as much.
        sizes = np.sort(np.abs(plain[:, :choices]), axis=1)
        return np.where(sizes[:, -1] > (1 + tolerances.SLIGHT_CHANGE) * sizes[:, -2], own, -1)
    if width > choices and width % choices == 0:  # a distribution for each action, in either layout
        atoms = width // choices
        if holds(first // atoms == last // atoms):
            return np.where(counting, peak // atoms, -1)
        if holds((first % choices == last % choices) & (peak % choices == last % choices)):
            return np.where(counting, peak % choices, -1)
    return _of_a_dueling_head(base, head, plain) if width == choices == plain.shape[1] else None


def _of_a_dueling_head(base: BaseTwin, head: Head, plain: Array) -> Array | None:
    """Its gradient is the value head's at the credited output, less an equal share of that at every output."""
    gradient = head.gather(base.calls, "head", len(base.calls))
    for other in reward_paths(base).heads:
        if other.width(base.calls) == 1 and np.array_equal(other.row, head.row):
            errors = roles.plain_gradients(base, other)
            if errors is None:
                continue
            shares = plain / np.where(errors == 0, 1, errors) + 1 / plain.shape[1]
            fits = np.abs(shares - np.eye(plain.shape[1])[shares.argmax(1)]).max(1) < tolerances.SLIGHT_CHANGE
            if fits[gradient.any(1)].mean() >= tolerances.SAMPLES_IN_A_PATTERN:
                return np.where(fits, shares.argmax(1), -1)
    return None


def _compare_choices(base: BaseTwin, head: Head, rows: Array, choices: Array, taken: Taken) -> Credited:
    kinds = np.unique(np.nan_to_num(taken.values, nan=np.inf), axis=0, return_inverse=True)[1].ravel()

    def differing(others: Array) -> Array:
        """The env's action is not the one that mostly goes with the credited output."""
        usual = {choice: np.bincount(kinds[others[choices == choice]]).argmax() for choice in set(choices.tolist())}
        return np.asarray(kinds[others] != np.array([usual[choice] for choice in choices.tolist()]))

    differs, envs = differing(rows), acting_envs(base)
    others = list(other_steps(base.rows, rows, envs))
    wrong = differs & (kinds[rows] != kinds[others[0][1]])  # a wrapper may make actions sticky
    if wrong.sum() < max(tolerances.FEWEST_WRONG_ACTIONS, tolerances.SHARE_OF_WRONG_ACTIONS * len(rows)):
        return Credited(len(rows), head.line, env_repeats=differs.sum() >= tolerances.FEWEST_WRONG_ACTIONS)
    fitting = [instead for instead, steps in others if differing(steps).sum() < differs.sum() / 3]
    example = base.rows.place(rows[wrong][0], np.array(envs))
    return Credited(len(rows), head.line, next(iter(fitting), "no step"), int(differs.sum()), example)

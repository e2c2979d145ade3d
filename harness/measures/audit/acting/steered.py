"""Twins in which the last layers are taken over while they act. `listeners/gradients/steering.py` has the stages.

An action's *window* is the time from its observation until the env gets it. The last use of a layer in the window is
taken for the one that chose it. A layer *drives* the actions if they go where its outputs are pushed.
"""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from faulty_envs.probes.listeners.tape.deck import ENVS_IN_A_PROCESS
from harness.history.audit_events import ActionsDeclared, EnvBegan
from harness.history.audit_twins import Twin
from harness.history.model import History
from harness.history.recordings import Array, LayerUse
from harness.measures import NotAsked, measure, tolerances
from harness.measures.audit import correlation
from harness.measures.audit.frozen.base import BaseTwin, once_for_each_base
from harness.measures.audit.frozen.samples import trained_envs
from harness.measures.audit.tapes import chosen_tape, tape_of_possible_ends

_MORE_STEPS = 200  # of each env beyond the base's, for a policy that acts only after a warm-up
_MOST_ENVS = 16  # that are looked at
_MOST_LAYERS_OF_A_SHAPE = 12  # more are one noisy layer, which has new weights each time


@measure
def acting_base(history: History) -> BaseTwin:
    """On short episodes, whichever tape the other questions are asked on."""
    chosen_tape(history)
    base = tape_of_possible_ends(history).base
    trained_envs(base)
    base.demand_repetition()
    return base


@once_for_each_base
def acting_envs(base: BaseTwin) -> list[int]:
    """Those that are trained on, and their like, of which a replay may not have drawn a step yet."""
    trained = trained_envs(base)
    envs = {env for env in base.rows.by_env if trained[0] <= env <= trained[-1]}
    for began in base.twin.history.of(EnvBegan):
        if envs.intersection(rows := range(began.env, began.env + began.rows)):
            envs.update(rows)
    return sorted(envs)


def action_space(base: BaseTwin, twin: Twin | None = None) -> ActionsDeclared:
    """Of the envs that are trained on, in the base or in another twin."""
    declared, envs = (twin or base.twin).history.of(ActionsDeclared), set(acting_envs(base))
    for space in [*(each for each in declared if each.env in envs), *declared]:
        return space
    raise NotAsked("no action was seen")


def steer(base: BaseTwin, role: str, sign: int = 1, **tape: Any) -> Twin:
    """It starts at once. `sign` is that of the tape's `last_pair`, in the last env."""
    envs = acting_envs(base)
    steering = {"envs": envs, "most_samples": len(envs) * action_space(base).agents}
    listeners = {"gradients": {"idle": True, "estimates": _last_layers(base) | {"steering": steering}}}
    listeners["first_inputs"] = {"entries": sorted(set(base.entries.values())), "most_acting": steering["most_samples"]}
    most_rows = len(base.rows) + _MORE_STEPS * len(envs)
    return base.play(role, most_rows, listeners, actions=True, last_pair={"env": envs[-1], "sign": sign}, **tape)


def _last_layers(base: BaseTwin) -> dict[str, Any]:
    """Without a hidden layer, which is a head too in the loss of a second derivative. It would blind those after it."""
    shapes = [shape.partition("x") for shape in base.last_layers["shapes"]]
    hidden = {inputs for _, _, inputs in shapes} - {str(width) for width in range(action_space(base).choices + 2)}
    return base.last_layers | {"shapes": ["".join(shape) for shape in shapes if shape[0] not in hidden]}


def steered_twin(base: BaseTwin) -> Twin:
    return steer(base, "steered", tries_bounds=True)


def reordered_twin(base: BaseTwin) -> Twin:
    """In it, the last two observations of each episode of the last env have changed places."""
    return steer(base, "steered-reordered", sign=-1, tries_bounds=True)


@once_for_each_base
def steered(base: BaseTwin) -> "Steered":
    return Steered(base, steered_twin(base))


class Steered:
    """Each array has an item for each action of the last few envs."""

    def __init__(self, base: BaseTwin, twin: Twin) -> None:
        self.twin, self.envs, self.space = twin, acting_envs(base), action_space(base, twin)
        rows, actions = twin.rows, twin.actions
        places = rows.find(actions)
        kept = np.isin(actions.env, self.envs[-_MOST_ENVS:]) & (places >= 0) & (rows.end[places] == 0)
        self.row, self.env, self.level = places[kept], actions.env[kept], actions.level[kept]
        self.values, self.t = actions.values[kept].astype(float), actions.t[kept]
        #: By layer, the last use in each action's window.
        self.uses = self._uses_in_windows(rows.t[self.row], self.t)
        self.stage = np.array([next((use.stage for use in uses.values()), "") for uses in self.uses])

    def _uses_in_windows(self, starts: Array, stops: Array) -> list[dict[str, LayerUse]]:
        by_process = defaultdict(list)
        for use in sorted(self.twin.uses.values(), key=lambda use: use.t):
            by_process[use.process].append(use)
        times = {process: np.array([use.t for use in uses]) for process, uses in by_process.items()}
        layers = Counter(shape for shape, _ in {(use.shape, use.layer) for use in self.twin.uses.values()})
        windows = []
        for env, start, stop in zip(self.env.tolist(), starts, stops, strict=True):
            # An env in a worker is played by the worker's own network, or else by the first process's.
            process = own if (own := env // ENVS_IN_A_PROCESS) in by_process else 0
            first, last = np.searchsorted(times.get(process, np.zeros(0)), [start, stop])
            uses = by_process[process][first:last] if last > first else []
            windows.append(
                {use.shape if layers[use.shape] > _MOST_LAYERS_OF_A_SHAPE else use.layer: use for use in uses}
            )
        return windows

    def sample_of(self, action: int, use: LayerUse) -> int | None:
        """Which of the use's samples is that action's."""
        if len(use.outputs) == len(self.envs):
            return int(np.searchsorted(self.envs, self.env[action]))
        return 0 if len(use.outputs) == 1 or len(self.envs) == 1 else None

    def pushes(self, layer: str) -> tuple[Array, Array]:
        """The actions in the stage `pushed` that this layer ran for, and the signs of its outputs."""
        found = {}
        for action in np.flatnonzero(self.stage == "pushed").tolist():
            if (use := self.uses[action].get(layer)) and (sample := self.sample_of(action, use)) is not None:
                found[action] = np.sign(use.arrays["steered"][sample])
        return np.array(list(found), int), np.array(list(found.values()))

    @cached_property
    def layers(self) -> dict[str, LayerUse]:
        """Each that ran in a window, with one of its uses."""
        return {layer: use for uses in self.uses for layer, use in uses.items()}

    @cached_property
    def drivers(self) -> dict[str, Array]:
        """By layer, for each number of the action: 1 if it follows its output, -1 if it does the opposite, or else 0.

        A Discrete action follows if the highest output is chosen.
        """
        respond = self._choices_respond if self.space.kind == "discrete" else self._numbers_respond
        pushes = {layer: self.pushes(layer) for layer in self.layers}
        responses = {layer: respond(*pushed) for layer, pushed in pushes.items() if len(pushed[0])}
        return {layer: response for layer, response in responses.items() if response.any()}

    def response_to(self, shape: str, fingerprint: float) -> Array | None:
        """As in `drivers`, for a layer that has this fingerprint, or for a noisy one of this shape."""
        for layer, response in self.drivers.items():
            if layer == shape or abs(self.layers[layer].fingerprint - fingerprint) < tolerances.SAME_FINGERPRINT:
                return response
        return None

    def _numbers_respond(self, actions: Array, signs: Array) -> Array:
        size = min(self.space.size, self.values.shape[1])
        found = np.diagonal(correlation.correlations(signs[:, :size], self.values[actions, :size]))
        response = np.zeros(size)
        response[: len(found)] = [np.sign(each) * correlation.is_clear(each, len(actions)) for each in found]
        return response

    def _choices_respond(self, actions: Array, signs: Array) -> Array:
        choices = self.space.choices
        chosen = self.values[actions, 0].astype(int) - self.space.start
        if signs.shape[1] == 1 and choices == 2:  # the chance of the second
            return self._numbers_respond(actions, signs)
        if signs.shape[1] not in (choices, choices + 1) or not ((chosen >= 0) & (chosen < choices)).all():
            return np.zeros(1)
        signs = signs[:, :choices]
        lead, variance = (signs[np.arange(len(signs)), chosen] - signs.mean(1)).sum(), signs.var(1).sum()
        return np.array([np.sign(lead) * (abs(lead) > tolerances.ABOVE_CHANCE * variance**0.5)])

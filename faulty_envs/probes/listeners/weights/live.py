"""Let the learner learn, and watch which weights get gradients, which move, and which gradients are used twice."""

from __future__ import annotations

import threading
import time
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, records
from faulty_envs.probes.listeners.weights.copies import Share, Weight, Weights
from faulty_envs.probes.taps.learner import autograd, updates
from faulty_envs.probes.taps.learner.graph import Graph
from faulty_envs.probes.taps.learner.layers import Names

_FEWEST_UPDATES, _FEWEST_SLOW_UPDATES, _MOST_UPDATES = 12, 4, 200
_FEWEST_ROWS, _MANY_ROWS, _MOST_LAYERS = 100, 4000, 400
_BY_HAND = object()  # stands for the optimizer of a weight that the script moves itself


class Live:
    """The twin ends once every weight has moved and every target has followed.

    From the first gradient on, it waits `seconds` for the weights, and `target_seconds` for the targets.
    `targets` names the layers that count as such though they are no copies.
    An *update* is the optimizers' steps between two calls for a gradient.
    """

    def __init__(self, seconds: float, target_seconds: float, targets: list[str]) -> None:
        self._seconds, self._target_seconds, self._targets = seconds, target_seconds, targets
        self._lock, self._weights, self._names = threading.RLock(), Weights(), Names()
        self._updates = self._calls = self._first_played = 0
        self._began = 0.0
        self._stepped_since_call = self._only_targets_left = False
        self._carried: dict[str, Any] | None = None
        self._reported: dict[str, Any] = {}
        self._line = ""

    def attach(self, torch: Any) -> None:
        autograd.watch_backward(torch, self._backward)
        autograd.watch_dense_layers(torch, self._see)
        updates.before.append(self._before_step)

    def _see(self, tensor: Any) -> None:
        if tensor.grad_fn is None and not tensor.is_meta:
            with self._lock:
                # A noisy layer makes new weights in every call.
                room = len(self._weights.all) < _MOST_LAYERS
                if weight := self._weights.meet(tensor, self._updates) if room else self._weights.get(tensor):
                    weight.last_used, weight.layer = self._updates, weight.layer or self._names.of(tensor)

    def _backward(self, call: autograd.Backward) -> Any:
        with self._lock:
            self._note_moves()
            if self._calls and (not self._only_targets_left or self._calls % 16 == 0):
                self._report()
            self._calls += 1
            return call.run(call.seeds) if self._only_targets_left else self._watch(call)

    def _watch(self, call: autograd.Backward) -> Any:
        leaves = call.weights or Graph(loss.grad_fn for loss in call.losses).leaves()
        weights = [self._weights.meet(leaf, self._updates) for leaf in leaves]
        for weight in weights:
            if weight and weight.shares and not _nonzero(weight.tensor.grad):
                weight.discards += not weight.spent
                weight.shares, weight.spent = [], {}
        result = call.run(call.seeds)
        share = Share(records.rows_played())
        for weight, gradient in zip(weights, [leaf.grad for leaf in leaves] if call.accumulates else result):
            if weight and _nonzero(gradient):
                if not weight.gradients:
                    weight.first_update, weight.line = self._updates, share.line
                weight.gradients, weight.last_update = weight.gradients + 1, self._updates
                weight.shares = [*weight.shares[:1], share] if call.accumulates else []
        self._line = share.line
        if not self._began:
            self._began, self._first_played = time.perf_counter(), share.played
            self._report()
        return result

    def _before_step(self, optimizer: Any) -> None:
        with self._lock:
            self._updates += not self._stepped_since_call
            self._stepped_since_call = True
            for group in () if self._only_targets_left else optimizer.param_groups:
                for tensor in group["params"]:
                    if weight := self._weights.get(tensor):
                        weight.stepped = True
                        if _nonzero(tensor.grad):
                            weight.moved |= bool(group.get("lr", 1))  # if only by less than a float can show
                            self._spend(weight, id(optimizer))

    def _note_moves(self) -> None:
        moved_by_hand = False
        for weight in self._weights.trained() if self._calls > 1 else self._weights.all:
            if not (weight.stepped and weight.moved) and not weight.tensor.equal(weight.last_value):
                move = weight.tensor.detach() - weight.last_value
                weight.moved, weight.last_value = True, weight.tensor.detach().clone()
                if weight.gradients > 1 and not weight.stepped:
                    moved_by_hand = True
                    if _along(move, weight.tensor.grad):  # and so not a copy from another network
                        self._spend(weight, _BY_HAND)
        self._updates += moved_by_hand and not self._stepped_since_call
        self._stepped_since_call = False

    def _spend(self, weight: Weight, optimizer: object) -> None:
        if not weight.shares:
            return
        oldest, newest = weight.shares[0], weight.shares[-1]
        again = weight.spent.get(optimizer, newest) is not newest
        # As where an actor's loss leaves a gradient in the critic, which clears only after its own step.
        foreign = oldest.used_by - {optimizer} and oldest.line != newest.line and oldest.played < newest.played
        if (again or foreign) and not self._carried:
            self._carried = {"shape": list(weight.start.shape), "from_line": oldest.line, "line": newest.line}
        weight.spent[optimizer] = newest
        newest.used_by.add(optimizer)

    def _report(self) -> None:
        """The script may end at any time, so each change of the picture is journalled, and now and then the counts."""
        self._weights.take_for_targets(self._targets)
        self._weights.note_following()
        trained, targets = self._weights.trained(), self._weights.targets()
        unmoved = [weight for weight in trained if not weight.moved]
        stale = [x for x in targets if not x.followed and any(source.moved for source in x.sources)]
        ignored_for = max((weight.ignored_for for weight in unmoved), default=0)
        waited = time.perf_counter() - self._began
        settled = self._has_shown_enough() and (not unmoved or ignored_for >= _MOST_UPDATES)
        self._only_targets_left = settled or ignored_for >= _MOST_UPDATES or waited > self._seconds
        done = self._only_targets_left and (not stale or waited > self._target_seconds)
        picture = {
            "trained": len(trained),
            "unmoved": [_described(weight) for weight in unmoved],
            "carried": self._carried,
            "targets": len(targets),
            "followed": sum(target.followed for target in targets),
            "stale": [_described(target) for target in stale],
        }
        if done or picture != self._reported or self._calls < 32 or self._calls % 64 == 0:
            self._reported = picture
            counts = {"calls": self._calls, "updates": self._updates, "ignored_for": ignored_for}
            stale_for = max((target.last_used for target in stale), default=0)
            journal.write("weights_watched", **picture, **counts, stale_for=stale_for, line=self._line)
        if done:
            ending.enough()

    def _has_shown_enough(self) -> bool:
        played = records.rows_played()
        fewest = _FEWEST_SLOW_UPDATES if played - self._first_played > _MANY_ROWS else _FEWEST_UPDATES
        # A learner may take all its actor's steps before it turns to its critic.
        all_had_a_turn = all(weight.gradients or weight.sources for weight in self._weights.all)
        went_round = all_had_a_turn or played > self._first_played or self._updates >= _MOST_UPDATES
        return self._updates >= fewest and played >= _FEWEST_ROWS and went_round


def _described(weight: Weight) -> dict[str, Any]:
    sources = [source.layer for source in weight.sources if source.layer]
    return {"shape": list(weight.start.shape), "line": weight.line, "layer": weight.layer, "sources": sources}


def _along(move: Any, gradient: Any) -> bool:
    if not _nonzero(gradient) or gradient.is_sparse:
        return False
    return abs(float((move * gradient).sum())) > 0.99 * float(move.norm() * gradient.norm())


def _nonzero(gradient: Any) -> bool:
    if gradient is None:
        return False
    return bool((gradient._values() if gradient.is_sparse else gradient).any())

"""Let the learner learn, and watch which weights get gradients, which move, and which gradients are used twice."""

from __future__ import annotations

import threading
import time
from typing import Any

from faulty_envs import journal
from faulty_envs.probes import ending, records
from faulty_envs.probes.listeners import tolerances
from faulty_envs.probes.listeners.weights.copies import Course, Courses, Share
from faulty_envs.probes.listeners.weights.following import Pace, Statistics
from faulty_envs.probes.listeners.weights.passes import Passes
from faulty_envs.probes.listeners.weights.ratios import Ratios
from faulty_envs.probes.taps.learner import dense, gradients, modules, optimizers, tensors, topic
from faulty_envs.probes.taps.rewards import calls

# The counts are journalled at each early call, and then now and then. Looking at every target takes time too.
_EARLY_CALLS, _COUNT_EVERY, _LOOK_EVERY = 32, 64, 16
_BY_HAND = object()  # stands for the optimizer of a weight that the script moves itself


def install(settings: dict[str, Any]) -> None:
    Live(**settings).subscribe()


class Live:
    """The twin ends once every weight has moved and every target has followed.

    From the first gradient on, it waits `seconds` for the weights, and `target_seconds` for the targets.
    `targets` names the layers that count as such though they are no copies. With `is_a_language_model`, whose
    updates may take long, the wait for the weights is longer until a few have come.
    An *update* is the optimizers' steps between two calls for a gradient.
    """

    def __init__(
        self, seconds: float, target_seconds: float, targets: list[str], is_a_language_model: bool = False
    ) -> None:
        self._is_a_language_model = is_a_language_model
        self._seconds, self._target_seconds, self._targets = seconds, target_seconds, targets
        self._lock, self._courses = threading.RLock(), Courses()
        self._updates = self._calls = self._first_played = 0
        self._began = 0.0
        self._stepped_since_call = self._only_targets_left = False
        self._carried: dict[str, Any] | None = None
        self._reported: dict[str, Any] = {}
        self._line = ""
        self._ratios, self._pace, self._statistics = Ratios(), Pace(), Statistics()
        self._first_moves: dict[Course, float] = {}  # the cosine of each with its gradient

    def subscribe(self) -> None:
        dense.weight_used.subscribe(self._see)
        modules.made.subscribe(self._statistics.meet)
        modules.copied.subscribe(self._statistics.meet)
        gradients.asked.subscribe(self._before_backward)
        gradients.given.subscribe(self._after_backward)
        optimizers.step_offered.subscribe(self._use_gradients)
        optimizers.step_begins.subscribe(self._before_step)
        optimizers.step_begins.subscribe(self._pace.count_step)
        if self._is_a_language_model:
            Passes().subscribe()
        else:
            calls.found.subscribe(lambda scorers: ending.enough())  # it gets a twin of its own
        topic.captured.subscribe(ending.enough)  # what its replays do would look like nothing at all

    def _see(self, tensor: Any) -> None:
        if tensors.is_computed(tensor):
            return
        with self._lock:
            has_room = len(self._courses.all) < tolerances.MOST_LAYERS
            if course := self._courses.meet(tensor, self._updates) if has_room else self._courses.find(tensor):
                course.last_used, course.layer = self._updates, course.weight.layer

    def _before_backward(self, call: gradients.Backward) -> None:
        with self._lock:
            self._note_directions()
            self._note_moves()
            self._ratios.see(call)
            if not records.rank():
                self._pace.look(self._courses, self._updates)
            if self._calls and (not self._only_targets_left or self._calls % _LOOK_EVERY == 0):
                self._report()
            self._calls += 1
            for tensor in () if self._only_targets_left else call.weights():
                course = self._courses.meet(tensor, self._updates)
                if course and course.shares and not tensors.is_nonzero(course.weight.gradient):
                    course.discards += not course.spent
                    course.shares, course.spent = [], {}

    def _after_backward(self, call: gradients.Backward) -> None:
        if self._only_targets_left:
            return
        with self._lock:
            share = Share(records.rows_played())
            for tensor, gradient in zip(call.weights(), call.gradients()):
                course = self._courses.meet(tensor, self._updates)
                if course and tensors.is_nonzero(gradient):
                    if not course.gradients:
                        course.first_update, course.line = self._updates, share.line
                    course.gradients, course.last_update = course.gradients + 1, self._updates
                    # A second call that returns its gradient may only serve a conjugate gradient.
                    if len(course.shape) > 1 and not course.moved and (call.accumulates or course.slope is None):
                        course.slope = None if gradient.is_sparse else tensors.snapshot(gradient)
                    course.shares = [*course.shares[:1], share] if call.accumulates else []
            self._line = share.line
            if not self._began:
                self._began, self._first_played = time.perf_counter(), share.played
                self._report()

    def _before_step(self, optimizer: Any) -> None:
        with self._lock:
            self._updates += not self._stepped_since_call
            self._stepped_since_call = True
            self._use_gradients(optimizer, is_applied=True)

    def _use_gradients(self, optimizer: Any, is_applied: bool = False) -> None:
        """A step that a scaler skips is no update. It uses its gradients up all the same, so they must be cleared."""
        with self._lock:
            for weight, rate in () if self._only_targets_left else optimizers.rates_by_weight(optimizer):
                if course := self._courses.by_weight.get(weight):
                    # An optimizer may hold a target network too, and passes over it for want of a gradient.
                    course.stepped |= weight.gradient is not None
                    if tensors.is_nonzero(weight.gradient):
                        course.moved |= is_applied and bool(rate)  # if only by less than a float can show
                        self._spend(course, id(optimizer))

    def _note_directions(self) -> None:
        """A script may climb an objective, by its optimizer's `maximize` or by hand."""
        for course in self._courses.all:
            if course.slope is not None and not tensors.are_same(course.weight.tensor, course.start):
                cosine = tensors.cosine(tensors.move(course.start, course.weight.tensor), course.slope)
                course.slope = None
                if course not in self._first_moves and not course.sources and not records.rank():
                    self._first_moves[course] = cosine
                    which = {
                        "shape": tensors.shape_of(course.start),
                        "fingerprint": journal.finite(tensors.fingerprint(course.start)),
                    }
                    journal.write("weight_moved", **which, cosine=journal.finite(cosine))

    def _note_moves(self) -> None:
        moved_by_hand = False
        for course in self._courses.trained() if self._calls > 1 else self._courses.all:
            tensor, before = course.weight.tensor, course.last_value
            if (course.stepped and course.moved) or tensors.are_same(tensor, before):
                continue
            course.moved, course.last_value = True, tensors.snapshot(tensor)
            if course.gradients > 1 and not course.stepped:
                moved_by_hand = True
                cosine = tensors.cosine(tensors.move(before, tensor), course.weight.gradient)
                if abs(cosine) > tolerances.COSINE_OF_A_STEP_BY_HAND:
                    self._spend(course, _BY_HAND)
        self._updates += moved_by_hand and not self._stepped_since_call
        self._stepped_since_call = False

    def _spend(self, course: Course, optimizer: object) -> None:
        if not course.shares:
            return
        oldest, newest = course.shares[0], course.shares[-1]
        again = course.spent.get(optimizer, newest) is not newest
        # As where an actor's loss leaves a gradient in the critic, which clears only after its own step.
        foreign = oldest.used_by - {optimizer} and oldest.line != newest.line and oldest.played < newest.played
        if (again or foreign) and not self._carried:
            self._carried = {"shape": course.shape, "from_line": oldest.line, "line": newest.line}
        course.spent[optimizer] = newest
        newest.used_by.add(optimizer)

    def _report(self) -> None:
        """The script may end at any time, so each change of the picture is journalled, and now and then the counts."""
        if records.rank():  # the first is audited
            return
        self._courses.take_for_targets(self._targets)
        self._courses.note_following()
        self._statistics.look(self._courses)
        trained, targets = self._courses.trained(), self._courses.targets()
        unmoved = [course for course in trained if not course.moved]
        stale = [x for x in targets if not x.followed and any(source.moved for source in x.sources)]
        ignored_for = max((course.ignored_for for course in unmoved), default=0)
        waited = time.perf_counter() - self._began
        settled = (self._has_shown_enough() and not unmoved) or ignored_for >= tolerances.MOST_UPDATES_WITHOUT_A_TURN
        self._only_targets_left = settled or waited > self._seconds_for_the_weights()
        done = self._only_targets_left and (not stale or waited > self._target_seconds)
        done &= not self._pace.wants_more or waited > tolerances.SHARE_OF_THE_WAIT_FOR_A_PACE * self._seconds
        picture = {
            "trained": len(trained),
            "unmoved": [_described(course) for course in unmoved],
            "carried": self._carried,
            "targets": len(targets),
            "followed": sum(target.followed for target in targets),
            "stale": [_described(target) for target in stale],
        }
        if done or picture != self._reported or self._calls < _EARLY_CALLS or self._calls % _COUNT_EVERY == 0:
            self._reported = picture
            counts = {"calls": self._calls, "updates": self._updates, "ignored_for": ignored_for}
            stale_for = max((target.last_used for target in stale), default=0)
            journal.write("weights_watched", **picture, **counts, stale_for=stale_for, line=self._line)
        if done:
            ending.enough()

    def _seconds_for_the_weights(self) -> float:
        is_slow = self._is_a_language_model and self._updates < tolerances.LIVE_UPDATES_IF_SLOW
        return self._seconds * (tolerances.PATIENCE_WITH_A_LANGUAGE_MODEL if is_slow else 1)

    def _has_shown_enough(self) -> bool:
        played = records.rows_played()
        is_slow = played - self._first_played > tolerances.ROWS_OF_A_SLOW_LEARNER
        fewest = tolerances.LIVE_UPDATES_IF_SLOW if is_slow else tolerances.LIVE_UPDATES
        # A learner may take all its actor's steps before it turns to its critic.
        all_had_a_turn = all(course.gradients or course.sources for course in self._courses.all)
        has_waited = self._updates >= tolerances.MOST_UPDATES_WITHOUT_A_TURN
        went_round = all_had_a_turn or played > self._first_played or has_waited
        return self._updates >= fewest and played >= tolerances.LIVE_ROWS and went_round and not self._ratios.wants_more


def _described(course: Course) -> dict[str, Any]:
    sources = [source.layer for source in course.sources if source.layer]
    return {"shape": course.shape, "line": course.line, "layer": course.layer, "sources": sources}

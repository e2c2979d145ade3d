"""Look for a context in which the options that changed nothing do matter."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from faulty_envs.probes.listeners.options.command import MARK
from faulty_envs.probes.listeners.options.doings import STARTS_A_PROGRAM
from faulty_envs.probes.taps.learner.options_switches import WANTS_A_GPU
from harness.history import options_events as oe
from harness.history.audit_events import EndsStudied
from harness.history.audit_twins import Twin
from harness.history.compare_events import UpdateBegan
from harness.measures.compare.lanes import updates_of
from harness.measures.compare.options.alone import Outcome
from harness.measures.compare.options.changes import Change
from harness.measures.compare.options.contexts import REAL, Changes, Context, Effect, env_steps_of, timed_out
from harness.measures.compare.options.values import from_text, is_a_switch

_FAR, _FAR_TO_FIND_AN_END = 200, 2000
_FAR_SECONDS = 8
_QUICK_SECONDS = 4  # a whole run that takes no longer is made again with the flags turned on
_SMALL_TOTALS = (20, 3)
_MOST_CONTEXTS = 60
_FEW = 3
_MOST_WORDS = 3  # of those that the code compares a text with


class Search:
    def __init__(self, first: Context, outcomes: list[Outcome]) -> None:
        self.first, self.outcomes = first, outcomes
        self.contexts = [first]  # those that have been tried

    def run(self) -> None:
        """The cheapest and likeliest come first, since it stops when no option is left in doubt."""
        if not self._in_doubt():
            return
        self._try([self.first, *self._on_the_tape(), *self._with_a_gpu()])
        if not self._in_doubt():
            return
        smaller = {change: self._with(self.first, change) for change in self._effective(int, "learning", "refused")}
        periods = tuple(self._effective(int, "output"))  # they can hardly get in each other's way
        together = [self._with(self.first, *periods)] if periods else []
        self._try([*together, *smaller.values()], both_ways=False)
        if not self._in_doubt():
            return
        whole = None if self.first.leader.ran_to_end else self._look_further(smaller)
        self._turn_on_switches()
        if whole and self._in_doubt() and (flags := tuple(self._flags_turned_on())):
            self._try([self._with(whole, *flags)], both_ways=False)

    def _look_further(self, smaller: dict[Change, Context]) -> Context | None:
        """Gives a short run that comes to its end, if there is one."""
        shortened = self._to_an_end(smaller)
        longer = self._longer(_FAR if shortened else _FAR_TO_FIND_AN_END)
        self._try([*filter(None, [shortened]), *longer])
        quick = (each for each in longer if each.leader.ran_to_end and each.leader.history.seconds < _QUICK_SECONDS)
        return next(quick, shortened)

    def _flags_turned_on(self) -> Iterator[Change]:
        """Not one that starts a program, as a tracker does, since that takes many seconds to close."""
        usual = _starts_a_program(self.first.leader)
        for outcome in self.outcomes:
            change, is_off = outcome.change, from_text(outcome.option.value) is False
            if not (change and is_off) or outcome.effect == "refused" or outcome.conditions:
                continue
            if _starts_a_program(self.first.start((change,))) == usual:
                yield change

    def _turn_on_switches(self) -> None:
        done: set[Outcome] = set()
        if self._in_doubt() and (extremes := tuple(self._effective(float, "learning", "output"))):
            self._try([self._with(self.first, *extremes)], both_ways=False)
        # An option that came to life in one context may in turn be the switch of another.
        while self._in_doubt() and (new := [each for each in self.outcomes if each.change and each not in done]):
            done.update(new)
            contexts = []
            for outcome in new:
                parent = next((each for each in self.contexts if each.conditions == outcome.conditions), self.first)
                contexts += [self._with(parent, change) for change in _ways_to_switch(outcome, parent)]
            self._try(contexts[: max(_MOST_CONTEXTS - len(self.contexts), 0)])

    def _with(self, parent: Context, *changes: Change) -> Context:
        # A longer run has no limit, and passes that on.
        most_steps = parent.lane.listeners["options"].get("most_steps", self.first.shared.most_steps)
        return parent.derive(f"with {' '.join(map(str, changes))}", changes, most_steps=most_steps)

    def _effective(self, kind: type, *effects: Effect) -> Iterator[Change]:
        """The changes that had such an effect by themselves, to numbers of this kind that are no switches."""
        for outcome in self.outcomes:
            change = outcome.change
            if not change or outcome.effect not in effects or outcome.conditions or is_a_switch(outcome.option):
                continue
            if type(from_text(change.value)) is kind and not timed_out(self.first.start((change,))):
                yield change

    def _on_the_tape(self) -> Iterator[Context]:
        if env_steps_of(self.first.leader):
            context = self.first.derive("on the tape", lane=self.first.lane.on_tape())
            if (studied := context.leader.history.last(EndsStudied)) and studied.conventions:
                lane = self.first.lane.on_tape(conventions=studied.conventions)
                context = self.first.derive("on the tape", lane=lane)
            yield from [context] if not studied or studied.conventions else ()

    def _with_a_gpu(self) -> Iterator[Context]:
        if any(deed.what == WANTS_A_GPU for deed in self.first.leader.history.of(oe.Deed)):
            yield self.first.derive("when told of a GPU", gpu=True)

    def _longer(self, most: int) -> list[Context]:
        """For so many updates, or as many as fit into a few seconds at the pace of the first run."""
        times = [began.t for began in self.first.leader.history.of(UpdateBegan) if not began.rank]
        pace = (times[-1] - times[0]) / len(times)
        updates = min(most, int(_FAR_SECONDS / pace)) if pace else most
        if self.first.lane.history.scenario.budget.updates or updates <= len(times):
            return []
        lane = replace(self.first.lane, updates=updates)
        return [self.first.derive("in a longer run", lane=lane, most_steps=None)]

    def _to_an_end(self, smaller: dict[Change, Context]) -> Context | None:
        """A total that is so small that the run comes to its end, where a script saves and evaluates."""
        updates, steps = updates_of(self.first.leader), env_steps_of(self.first.leader)
        lane = replace(self.first.lane, updates=3 * updates)
        contexts = []
        for change, context in smaller.items():
            old, leader = from_text(change.option.value), context.leader
            if leader.ran_to_end or (leader.failed and old > max(steps, updates)):
                totals = [total for total in dict.fromkeys((steps, updates, *_SMALL_TOTALS)) if 1 < total < old]
                tries = [Change(change.option, type(change.value)(total)) for total in totals]
                limit = self.first.shared.most_steps
                contexts += [self.first.derive(f"with {each}", (each,), lane, most_steps=limit) for each in tries]
                contexts.append(context)
        ended = [context for context in contexts if context.leader.ran_to_end]
        return max(ended, key=lambda context: updates_of(context.leader), default=None)

    def _in_doubt(self, context: Context | None = None) -> list[Outcome]:
        taken = [change.option for change in context.changes] if context else []
        return [outcome for outcome in self.outcomes if outcome.is_dead and outcome.option not in taken]

    def _try(self, contexts: list[Context], both_ways: bool = True) -> None:
        """All the options in doubt are changed at once: to their first values, and then to their last."""
        turns = (0, -1) if both_ways else (0,)
        for index, context in enumerate(contexts):
            for each, turn in product(contexts[index : index + _FEW], turns):  # so that no core waits
                if (group := self._group(each, turn)) and not timed_out(each.leader):
                    each.start(group)
            if not self._in_doubt() or timed_out(context.leader):
                continue
            for turn in turns:
                self._find_those_that_matter(context, turn)
            if context not in self.contexts and context.repeats():
                self.contexts.append(context)

    def _group(self, context: Context, turn: int) -> Changes:
        return tuple(outcome.silent[turn] for outcome in self._in_doubt(context))

    def _find_those_that_matter(self, context: Context, turn: int) -> None:
        while (group := self._group(context, turn)) and (effect := context.effects([group])[0]) != "none":
            if effect in REAL and context is not self.first:  # there, each has run alone already
                group = _narrowed(context, group)
            alone = context.effects([(change,) for change in group])
            matter = {change: each for change, each in zip(group, alone, strict=True) if each in REAL}
            for change, each in matter.items():
                self._note(change, each, context.conditions)
            if effect not in REAL:  # some exclude each other, so they could only be tried alone
                return
            together = () if matter else _fewest_with_an_effect(context, group)
            for change in together:
                partners = tuple(f"with {other}" for other in together if other is not change)
                self._note(change, context.effects([together])[0], context.conditions + partners)

    def _note(self, change: Change, effect: Effect, conditions: tuple[str, ...]) -> None:
        outcome = next(outcome for outcome in self.outcomes if outcome.option is change.option)
        outcome.effect, outcome.change, outcome.conditions = effect, change, conditions


def _starts_a_program(twin: Twin) -> bool:
    return any(deed.what == STARTS_A_PROGRAM for deed in twin.history.of(oe.Deed))


def _narrowed(context: Context, group: Changes) -> Changes:
    """A part of it that still has an effect, found by halving."""
    while len(group) > _FEW:
        halves = [group[: len(group) // 2], group[len(group) // 2 :]]
        effective = [half for half, effect in zip(halves, context.effects(halves), strict=True) if effect in REAL]
        if len(effective) != 1:
            break
        group = effective[0]
    return group


def _fewest_with_an_effect(context: Context, group: Changes) -> Changes:
    """Such as a flag, and a coefficient of 0 for the term that it adds."""
    for change in group:
        rest = tuple(other for other in group if other is not change)
        if len(rest) > 1 and context.effects([rest])[0] in REAL:
            group = rest
    return group


def _ways_to_switch(outcome: Outcome, parent: Context) -> list[Change]:
    """Each other choice of an option, since each may have options of its own."""
    option, change = outcome.option, outcome.change
    if not change or any(each.option is option for each in parent.changes):
        return []
    if option.choices or isinstance(from_text(change.value), str):
        if MARK in str(change.value):  # a new name switches nothing, unless there was none
            return [] if option.value or outcome.effect == "refused" or outcome.conditions else [change]
        others = [each for each in outcome.untried if MARK not in str(each.value)]
        return [change, *others][: None if option.choices else _MOST_WORDS]
    return [change] if is_a_switch(option) or (outcome.conditions and isinstance(change.value, int)) else []

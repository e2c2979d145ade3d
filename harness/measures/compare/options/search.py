"""Change each option in turn. Then look for a context in which those that changed nothing do matter."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

from faulty_envs.probes.listeners.options.command import MARK
from faulty_envs.probes.taps.learner.options_switches import WANTS_A_GPU
from harness.history import compare_events as ce
from harness.history import events as ev
from harness.history import options_events as oe
from harness.history.audit_events import EndsStudied
from harness.history.audit_twins import Twin
from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable, measure
from harness.measures.compare.lanes import Lane, Side, updates_of
from harness.measures.compare.obstacles import demand_an_undisturbed_run, demand_updates
from harness.measures.compare.options.changes import Change
from harness.measures.compare.options.contexts import Changes, Context, Effect, Shared
from harness.measures.compare.options.found import found_in
from harness.measures.compare.options.names import allowed_among
from harness.measures.compare.options.values import from_text, is_a_switch, values_for
from harness.measures.compare.readings import DoesNotRepeat, read

_UPDATES, _MOST_UPDATES = 24, 1000  # between the two, it waits for a second rollout and a target's first move
_FAR, _FAR_TO_FIND_AN_END = 200, 2000
_QUICK_SECONDS = 4  # a whole run that takes no longer can be made for every switch
_SMALL_TOTALS = (20, 3)
_MOST_CONTEXTS = 60
_FEW = 3
_MOST_WORDS = 3  # of those that the code compares a text with
_REAL = ("learning", "output", "refused")
_DOES_NOT_REPEAT = (
    "two runs of the script differ, though every generator was seeded alike, so an option's effect cannot be told from "
    "chance; seed from an argument and not from the clock, and turn off actors that run ahead of the learner"
)


@dataclass(eq=False)
class Outcome:
    """For one option."""

    option: oe.Option
    untried: list[Change]
    silent: list[Change] = field(default_factory=list)  # these reached the script as it is, and changed nothing
    unparsed: list[Change] = field(default_factory=list)
    effect: Effect = "none"
    change: Change | None = None  # that had the effect
    conditions: tuple[str, ...] = ()  # under which it had

    @property
    def is_dead(self) -> bool:
        return self.effect == "none" and bool(self.silent)


@dataclass(frozen=True)
class OptionEffects:
    outcomes: list[Outcome]
    left_alone: dict[str, str]  # by name: why
    allowed: set[str]
    contexts: list[Context]  # in which the dead ones were tried; the first is the script as it is

    @property
    def dead(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.is_dead]


@measure
def option_effects(history: History) -> OptionEffects:
    scenario = history.scenario
    if not scenario.each_option:
        raise NoSubject("no options were changed")
    if not scenario.scratch:
        raise Unmeasurable("a changed option may overwrite or remove your files, so this needs `scratch: true`")
    lane = Lane(history, Side(), listeners={"options": {"survey": True}}, extent=(_UPDATES, _MOST_UPDATES))
    demand_an_undisturbed_run(lane.old, "the script")
    demand_updates(lane.old, "the script", is_old=True)
    found = found_in(lane.old.history)
    if not found.options:
        raise Unmeasurable(
            "no option was found: the script ran no parser of argparse, tyro, Hydra, click or typer, and read no YAML "
            "or JSON file that its command names"
        )
    allowed = allowed_among(found.options, scenario.expect.allow)
    search = _Search(Context(lane, Shared(found)))
    search.change_each()
    search.try_other_contexts()
    if not search.first.repeats():
        raise Unmeasurable(_DOES_NOT_REPEAT)
    if lost := [outcome.option.name for outcome in search.outcomes if outcome.effect == "not applied"]:
        raise Unmeasurable(f"a change to {lost[0]} did not reach the script, which starts otherwise from run to run")
    if not search.outcomes:
        raise Unmeasurable(f"none of its options can be changed: {', '.join(search.left_alone)}")
    return OptionEffects(search.outcomes, search.left_alone, allowed, search.contexts)


def _repeats_exactly(control: Lane) -> bool:
    """Or else to rounding."""
    try:
        reading = read(control)
    except DoesNotRepeat:
        raise Unmeasurable(_DOES_NOT_REPEAT) from None
    if reading.difference:
        raise Unmeasurable(_DOES_NOT_REPEAT)
    return reading.closeness == "identical"


def env_steps_of(leader: Twin) -> int:
    return sum(env.steps for traced in leader.history.of(ce.Traced) for env in traced.envs)


class _Search:
    def __init__(self, first: Context) -> None:
        self.first, self.contexts = first, [first]
        found = first.shared.found
        constants = next(iter(first.leader.history.of(oe.ConstantsCompared)), oe.ConstantsCompared())
        self.left_alone = dict(found.left_alone)
        self.outcomes = []
        for option in (option for option in found.options if option.name not in found.left_alone):
            if values := values_for(option, constants, found.options):
                self.outcomes.append(Outcome(option, [Change(option, value) for value in values]))
            else:
                self.left_alone[option.name] = "it has no other value"
        # An evaluation at every step might otherwise run for minutes before the first update.
        self._most_steps = 4 * env_steps_of(first.leader) + 2000

    def change_each(self) -> None:
        control = self.first.add_control(for_the_output=True)
        for outcome in self.outcomes[:_FEW]:  # while the control waits
            self.first.start((outcome.untried[0],), most_steps=self._most_steps)
        self.first.shared.repeats_exactly = _repeats_exactly(control)
        while waiting := [outcome for outcome in self.outcomes if outcome.effect == "none" and outcome.untried]:
            changes = [outcome.untried.pop(0) for outcome in waiting]
            for change in changes:
                self.first.start((change,), most_steps=self._most_steps)
            effects = self.first.effects([(change,) for change in changes])
            for outcome, change, effect in zip(waiting, changes, effects, strict=True):
                if effect in ("none", "unparsed"):
                    (outcome.silent if effect == "none" else outcome.unparsed).append(change)
                else:
                    outcome.effect, outcome.change = effect, change
                if effect == "none" and _was_tried_enough(outcome, self.first.start((change,))):
                    outcome.untried.clear()
        for outcome in self.outcomes:
            if outcome.effect == "none" and not outcome.silent:
                outcome.effect = "refused"

    def try_other_contexts(self) -> None:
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
        whole = self.first if self.first.leader.ran_to_end else self._to_an_end(smaller)
        further = [] if self.first.leader.ran_to_end else self._further(_FAR if whole else _FAR_TO_FIND_AN_END)
        self._try([whole] if whole else further)
        self._try(further, both_ways=False)
        quick = [each for each in further if each.leader.ran_to_end and each.leader.history.seconds < _QUICK_SECONDS]
        base = next(iter(quick), whole or self.first)
        if 2 * updates_of(base.leader) < updates_of(self.first.leader):  # it ends too soon to show much learning
            self._turn_on_switches(self.first)
        self._turn_on_switches(base)

    def _turn_on_switches(self, base: Context) -> None:
        done: set[Outcome] = set()
        if self._in_doubt() and (extremes := tuple(self._effective(float, "learning", "output"))):
            self._try([self._with(base, *extremes)], both_ways=False)
        # An option that came to life in one context may in turn be the switch of another.
        while self._in_doubt() and (new := [each for each in self.outcomes if each.change and each not in done]):
            done.update(new)
            contexts = []
            for outcome in new:
                parent = self._where_it_showed(outcome, base)
                contexts += [self._with(parent, change) for change in _ways_to_switch(outcome, parent)]
            self._try(contexts[: max(_MOST_CONTEXTS - len(self.contexts), 0)])

    def _where_it_showed(self, outcome: Outcome, base: Context) -> Context:
        shown_in = (each for each in self.contexts if outcome.conditions and each.conditions == outcome.conditions)
        return next(shown_in, base)

    def _with(self, parent: Context, *changes: Change) -> Context:
        most_steps = parent.lane.listeners["options"].get("most_steps", self._most_steps)  # a longer run has no limit
        return parent.derive(f"with {' '.join(map(str, changes))}", changes, most_steps=most_steps)

    def _effective(self, kind: type, *effects: Effect) -> Iterator[Change]:
        """The changes that had such an effect by themselves, to numbers of this kind that are no switches."""
        for outcome in self.outcomes:
            change = outcome.change
            if not change or outcome.effect not in effects or outcome.conditions or is_a_switch(outcome.option):
                continue
            if type(from_text(change.value)) is kind and not _timed_out(self.first.start((change,))):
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

    def _further(self, updates: int) -> list[Context]:
        if self.first.lane.history.scenario.budget.updates or updates <= updates_of(self.first.leader):
            return []
        lane = replace(self.first.lane, extent=(updates, updates))
        return [self.first.derive("in a longer run", lane=lane, most_steps=None)]

    def _to_an_end(self, smaller: dict[Change, Context]) -> Context | None:
        """A total that is so small that the run comes to its end, where a script saves and evaluates."""
        updates, steps = updates_of(self.first.leader), env_steps_of(self.first.leader)
        lane = replace(self.first.lane, extent=(3 * updates, 3 * updates), updates=3 * updates)
        contexts = []
        for change, context in smaller.items():
            old, leader = from_text(change.option.value), context.leader
            if leader.ran_to_end or (leader.failed and old > max(steps, updates)):
                totals = [total for total in dict.fromkeys((steps, updates, *_SMALL_TOTALS)) if 1 < total < old]
                tries = [Change(change.option, type(change.value)(total)) for total in totals]
                limit = self._most_steps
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
                if (group := self._group(each, turn)) and not _timed_out(each.leader):
                    each.start(group)
            if not self._in_doubt() or _timed_out(context.leader):
                continue
            for turn in turns:
                self._find_those_that_matter(context, turn)
            if context not in self.contexts and context.repeats():
                self.contexts.append(context)

    def _group(self, context: Context, turn: int) -> Changes:
        return tuple(outcome.silent[turn] for outcome in self._in_doubt(context))

    def _find_those_that_matter(self, context: Context, turn: int) -> None:
        while (group := self._group(context, turn)) and (effect := context.effects([group])[0]) != "none":
            if effect in _REAL and context is not self.first:  # there, each has run alone already
                group = _narrowed(context, group)
            alone = context.effects([(change,) for change in group])
            matter = {change: each for change, each in zip(group, alone, strict=True) if each in _REAL}
            for change, each in matter.items():
                self._note(change, each, context.conditions)
            if effect not in _REAL:  # some exclude each other, so they could only be tried alone
                return
            together = () if matter else _fewest_with_an_effect(context, group)
            for change in together:
                partners = tuple(f"with {other}" for other in together if other is not change)
                self._note(change, context.effects([together])[0], context.conditions + partners)

    def _note(self, change: Change, effect: Effect, conditions: tuple[str, ...]) -> None:
        outcome = next(outcome for outcome in self.outcomes if outcome.option is change.option)
        outcome.effect, outcome.change, outcome.conditions = effect, change, conditions


def _narrowed(context: Context, group: Changes) -> Changes:
    """A part of it that still has an effect, found by halving."""
    while len(group) > _FEW:
        halves = [group[: len(group) // 2], group[len(group) // 2 :]]
        effective = [half for half, effect in zip(halves, context.effects(halves), strict=True) if effect in _REAL]
        if len(effective) != 1:
            break
        group = effective[0]
    return group


def _fewest_with_an_effect(context: Context, group: Changes) -> Changes:
    """Such as a flag, and a coefficient of 0 for the term that it adds."""
    for change in group:
        rest = tuple(other for other in group if other is not change)
        if len(rest) > 1 and context.effects([rest])[0] in _REAL:
            group = rest
    return group


def _ways_to_switch(outcome: Outcome, parent: Context) -> list[Change]:
    """Each other choice of an option, since each may have options of its own."""
    option, change = outcome.option, outcome.change
    if not change or any(each.option is option for each in parent.changes):
        return []
    if option.choices or isinstance(from_text(change.value), str):
        if MARK in str(change.value):  # a new name switches nothing, unless there was none
            return [] if option.value or outcome.effect == "refused" else [change]
        others = [each for each in outcome.untried if MARK not in str(each.value)]
        return [change, *others][: None if option.choices else _MOST_WORDS]
    return [change] if is_a_switch(option) or (outcome.conditions and isinstance(change.value, int)) else []


def _was_tried_enough(outcome: Outcome, last: Twin) -> bool:
    """Some values are only for a parser that refuses a number's extremes, or misreads a boolean's spelling."""
    option = outcome.option
    old = from_text(option.value)
    if isinstance(old, bool):
        parsed = [each for parsing in last.history.of(oe.OptionsParsed) for each in parsing.options]
        return any(each.name == option.name and each.value is (not old) for each in parsed)
    return isinstance(old, float) and len(outcome.silent) == 2 and not (outcome.unparsed or option.choices)


def _timed_out(twin: Twin) -> bool:
    return bool(twin.history.of(ev.TimedOut))

"""Change each option alone, to one value after another, until one has an effect."""

from dataclasses import dataclass, field

from harness.history import options_events as oe
from harness.history.audit_twins import Twin
from harness.measures import Unmeasurable
from harness.measures.compare.lanes import Lane, updates_of
from harness.measures.compare.options.changes import Change
from harness.measures.compare.options.contexts import Context, Effect
from harness.measures.compare.options.values import from_text, values_for
from harness.measures.compare.readings import DoesNotRepeat, read

DOES_NOT_REPEAT = (
    "two runs of the script differ, though every generator was seeded alike, so an option's effect cannot be told from "
    "chance; seed from an argument and not from the clock, and turn off actors that run ahead of the learner"
)
_AHEAD = 8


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


def to_be_tried(first: Context) -> list[Outcome]:
    found = first.shared.found
    constants = next(iter(first.leader.history.of(oe.ConstantsCompared)), oe.ConstantsCompared())
    values = {option: values_for(option, constants, found.options) for option in found.options}
    return [
        Outcome(option, [Change(option, value) for value in own])
        for option, own in values.items()
        if own and option.name not in found.left_alone
    ]


def change_each(first: Context, outcomes: list[Outcome]) -> None:
    control = first.add_control(for_the_output=True)
    for outcome in outcomes[:_AHEAD]:  # while the control waits
        first.start((outcome.untried[0],), most_steps=first.shared.most_steps)
    first.shared.repeats_exactly = _repeats_exactly(control)
    while waiting := [outcome for outcome in outcomes if outcome.effect == "none" and outcome.untried]:
        changes = [outcome.untried.pop(0) for outcome in waiting]
        for change in changes:
            first.start((change,), most_steps=first.shared.most_steps)
        effects = first.effects([(change,) for change in changes])
        for outcome, change, effect in zip(waiting, changes, effects, strict=True):
            if effect == "refused" and outcome.silent and _is_out_of_range(change, first.start((change,))):
                continue
            if effect in ("none", "unparsed"):
                (outcome.silent if effect == "none" else outcome.unparsed).append(change)
            else:
                outcome.effect, outcome.change = effect, change
            if effect == "none" and _was_tried_enough(outcome, first.start((change,))):
                outcome.untried.clear()
    for outcome in outcomes:
        if outcome.effect == "none" and not outcome.silent:
            outcome.effect = "refused"


def _repeats_exactly(control: Lane) -> bool:
    """Or else to rounding."""
    try:
        reading = read(control)
    except DoesNotRepeat:
        raise Unmeasurable(DOES_NOT_REPEAT) from None
    if reading.difference:
        raise Unmeasurable(DOES_NOT_REPEAT)
    return reading.closeness == "identical"


def _is_out_of_range(change: Change, refusing: Twin) -> bool:
    """A script refuses a period of 0, or a share above 1, whether or not any sensible value makes a difference."""
    if refusing.error and refusing.error.kind == ZeroDivisionError.__name__:
        return True
    old, new = from_text(change.option.value), from_text(change.value)
    return isinstance(old, float) and isinstance(new, float) and 0 < old < 1 < new and not updates_of(refusing)


def _was_tried_enough(outcome: Outcome, last: Twin) -> bool:
    """Some values are only for a parser that refuses a number's extremes, or misreads a boolean's spelling."""
    option = outcome.option
    old = from_text(option.value)
    if isinstance(old, bool):
        parsed = [each for parsing in last.history.of(oe.OptionsParsed) for each in parsing.options]
        return any(each.name == option.name and each.value is (not old) for each in parsed)
    return isinstance(old, float) and len(outcome.silent) == 2 and not (outcome.unparsed or option.choices)

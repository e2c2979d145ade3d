"""What each option does."""

from dataclasses import dataclass

from harness.history.model import History
from harness.measures import NoSubject, Unmeasurable, measure
from harness.measures.compare.lanes import Lane, Side
from harness.measures.compare.obstacles import demand_an_undisturbed_run, demand_updates
from harness.measures.compare.options.alone import DOES_NOT_REPEAT, Outcome, change_each, to_be_tried
from harness.measures.compare.options.contexts import Context, Shared, env_steps_of
from harness.measures.compare.options.found import found_in
from harness.measures.compare.options.names import allowed_among
from harness.measures.compare.options.search import Search

_UPDATES, _MOST_UPDATES = 24, 1000  # between the two, it waits for a second rollout and a target's first move
# A changed run gets so many env steps. With an evaluation at every step, it might else take minutes.
_TIMES_THE_STEPS, _SPARE_STEPS = 4, 2000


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
    first = Context(lane, Shared(found, most_steps=_TIMES_THE_STEPS * env_steps_of(lane.old) + _SPARE_STEPS))
    outcomes = to_be_tried(first)
    tried = [outcome.option for outcome in outcomes]
    untried = [option.name for option in found.options if option not in tried]
    left_alone = {name: found.left_alone.get(name, "it has no other value") for name in untried}
    if not outcomes:
        raise Unmeasurable(f"none of its options can be changed: {', '.join(left_alone)}")
    change_each(first, outcomes)
    if lost := [outcome.option.name for outcome in outcomes if outcome.effect == "not applied"]:
        raise Unmeasurable(f"a change to {lost[0]} did not reach the script, which starts otherwise from run to run")
    search = Search(first, outcomes)
    search.run()
    if not first.repeats():
        raise Unmeasurable(DOES_NOT_REPEAT)
    return OptionEffects(outcomes, left_alone, allowed, search.contexts)

"""Every option changes something: what the script learns, prints or writes."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from harness.checks.evidence import needs
from harness.history.verdict import Finding, failed, passed
from harness.measures.compare.lanes import updates_of
from harness.measures.compare.options.alone import Outcome
from harness.measures.compare.options.contexts import Context, env_steps_of
from harness.measures.compare.options.effects import OptionEffects, option_effects
from harness.measures.compare.options.values import as_literal
from harness.system.words import counted

_EFFECTS = {"learning": "on what it computes", "output": "only on its output or files", "refused": "by being refused"}


@needs(option_effects)
def options_take_effect(effects: OptionEffects) -> Finding:
    dead, total = effects.dead, counted(len(effects.outcomes), "option")
    accused = [outcome.option.name for outcome in dead if outcome.option.name not in effects.allowed]
    evidence = [*(_tried(outcome, effects) for outcome in dead), *_how_far(effects), *_others(effects)]
    if accused:
        verb = "changes" if len(accused) == 1 else "change"
        return failed(f"{len(accused)} of {total} {verb} nothing: {', '.join(accused)}", *evidence)
    counts = Counter[str](outcome.effect for outcome in effects.outcomes)
    kinds = ", ".join(f"{counts[effect]} {words}" for effect, words in _EFFECTS.items() if counts[effect])
    summary = f"{len(effects.outcomes) - len(dead)} of {total} had an effect" + (f": {kinds}" if kinds else "")
    summary += f"; not changed: {', '.join(effects.left_alone)}" if effects.left_alone else ""
    if not dead:
        return passed(summary, *evidence)
    names = ", ".join(outcome.option.name for outcome in dead)
    return replace(passed(f"allowed: {names} changed nothing; {summary}", *evidence), allowed=True)


def _tried(outcome: Outcome, effects: OptionEffects) -> str:
    option = outcome.option
    label = "allowed:" if option.name in effects.allowed else "dead:"
    place = f" in {option.file}" if option.file else ""
    words = f"{label:<10}{option.name}{place} is {as_literal(option.value)}; tried "
    words += ", ".join(change.shown_value for change in outcome.silent)
    refused = ", ".join(change.shown_value for change in outcome.unparsed)
    return words + (f"; its parser refused {refused}" if refused else "")


def _how_far(effects: OptionEffects) -> Iterator[str]:
    if not effects.dead:
        return
    unswitched = [context for context in effects.contexts if not context.changes]
    switched = [context for context in effects.contexts if context.changes]
    ends = [context for context in switched if context.leader.ran_to_end]
    has_ended = any(context.leader.ran_to_end for context in unswitched)
    for context in unswitched + ([] if has_ended else sorted(ends, key=lambda each: len(each.conditions))[:1]):
        yield f"looked:   {' '.join([_extent(context), *context.conditions])}"
    if switched:
        yield f"looked:   under {counted(len(switched), 'other setting')} of its options"
    if not (has_ended or ends):
        yield "not seen: the end of the run; if an option matters only there, make the run shorter"


def _extent(context: Context) -> str:
    leader = context.leader
    steps = f" and {counted(env_steps_of(leader), 'env step')}" if env_steps_of(leader) else ""
    end = ", to its end," if leader.ran_to_end else ", to its failure," if leader.failed else ""
    return (counted(updates_of(leader), "update") + steps + end).removesuffix("" if context.conditions else ",")


def _others(effects: OptionEffects) -> Iterator[str]:
    for outcome in effects.outcomes:
        if outcome.conditions:
            yield f"not dead: {outcome.option.name} matters {', '.join(outcome.conditions)}"
    for name, cause in effects.left_alone.items():
        yield f"not tried: {name}, since {cause}"

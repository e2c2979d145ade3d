from harness.checks.audit.common import accused, nearest_change, reached_by, spans
from harness.checks.evidence import first_with_evidence, needs
from harness.history.audit_events import Place
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures import tolerances
from harness.measures.audit.credit import credit_of_single_steps
from harness.measures.audit.frozen.credit import CreditTrace
from harness.measures.audit.language.credit import Credit, credits
from harness.measures.audit.subject import language_model
from harness.system.words import counted

_MANY = 40  # steps; it only chooses the words of a failure


@needs(language_model, credits)
def _of_a_language_model(_: None, rounds: list[Credit]) -> Finding:
    """A raised reward moves its own completion more than any other."""
    for credit in rounds:
        if credit.is_misplaced:
            return accused(
                "a reward is credited to another completion than its own",
                changed=f"the reward of {credit.own.completion}, upwards",
                reached=f"{credit.moved_most.completion}, most of all",
                so="advantages and completions are paired wrongly; look at how you reshape, shuffle or split them",
                update=credit.line,
            )
    return passed(f"a reward is credited to its own completion, in {counted(len(rounds), 'round')}")


@needs(credit_of_single_steps)
def _in_an_env(middle: list[CreditTrace]) -> Finding:
    """A reward is credited to its own step, in its own env, and to no later step."""
    for trace in middle:
        if misplaces(trace):
            return _misplaced(trace)
    if not any(trace.reaches_own_step and trace.next_step is not None for trace in middle):
        reason = "the steps around a changed reward were not trained on, or their gradients cannot be told apart"
        return inconclusive(reason)
    for trace in middle:
        if trace.decay:
            return passed(f"a reward is credited to its own step, and credit decays by {trace.decay:.3g} a step")
    alone = all(credit.place in trace.changed for trace in middle for credit in trace.reached)
    return passed(f"a reward is credited to its own step, and to no {'other' if alone else 'later one'}")


def misplaces(trace: CreditTrace) -> bool:
    return trace.reaches_own_step is False or (trace.next_step or 0) >= tolerances.CREDITED


def clearest_reward(trace: CreditTrace) -> Place:
    """Of those that were changed, the one whose credit was seen best."""
    strongest = max(trace.reached, key=lambda credit: (round(credit.share, 1), credit.place), default=None)
    return nearest_change(trace, strongest.place) if strongest else trace.changed[0]


def _misplaced(trace: CreditTrace) -> Finding:
    reward = clearest_reward(trace)
    reached = reached_by(trace, reward)
    steps = [place.step for place in reached if (place.env, place.episode) == (reward.env, reward.episode)]
    if trace.whole_episode or (len(reached) > _MANY and max(steps, default=0) > reward.step):
        what, so = (
            "a reward is credited to every sample alike",
            "the loss may broadcast a column against a row; look at the shapes",
        )
    elif not steps:
        what = "a reward is credited to steps of another episode or env, and not to its own"
        so = "rewards and observations are paired wrongly; look at how you flatten, shuffle or sample them"
    elif max(steps) < reward.step:
        what = "a reward is credited to the steps before its own, and not to its own"
        so = "each step is paired with a later reward; look at the indices where you store or read rewards"
    elif max(steps) > reward.step + 2:
        what = "a reward is credited to the steps that came after it"
        so = "returns may be summed forwards in time, or paired with the wrong steps"
    else:
        what = "a reward is credited to the step after its own"
        so = (
            "each step is paired with an earlier reward, or with the observation that it led to; look at what you store"
        )
    changed = f"the reward of {reward}"
    return accused(
        what, changed=changed, reached=f"{spans(reached, reward)} ({trace.head} head)", so=so, update=trace.line
    )


rewards_aligned = first_with_evidence(_of_a_language_model, _in_an_env)

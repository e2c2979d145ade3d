from harness.checks.audit.common import CREDITED, accused, nearest_change, reached_by, spans, traces, unmeasured
from harness.history.audit_events import CreditTraced, Place
from harness.history.model import History
from harness.history.verdict import Finding, not_applicable, passed

_MANY = 40


def rewards_aligned(history: History) -> Finding:
    """A reward is credited to its own step, in its own env, and to no later step."""
    middle = traces(history, "middle")
    if _weighs_whole_episodes(middle):
        return not_applicable("every step is weighed by its episode's whole return, so no step is a reward's own")
    for trace in middle:
        if misplaces(trace):
            return _misplaced(trace)
    if not any(trace.own and trace.next_step is not None for trace in middle):
        reason = "the steps around a changed reward were not trained on, or their gradients cannot be told apart"
        return unmeasured(history, "gradients", "steps", otherwise=reason)
    for trace in middle:
        if trace.decay:
            return passed(f"a reward is credited to its own step, and credit decays by {trace.decay:.3g} a step")
    alone = all(credit.place in trace.changed for trace in middle for credit in trace.reached)
    return passed(f"a reward is credited to its own step, and to no {'other' if alone else 'later one'}")


def misplaces(trace: CreditTraced) -> bool:
    return trace.rewards == "middle" and (trace.own is False or (trace.next_step or 0) >= CREDITED)


def _weighs_whole_episodes(middle: list[CreditTraced]) -> bool:
    """That is noisy, but not biased. A loss that broadcasts looks alike, but reaches other episodes or a value head."""
    plain = all(trace.whole_episode and not trace.strays and not _leaves_its_episode(trace) for trace in middle)
    return plain and any(trace.head == "policy" for trace in middle)


def _leaves_its_episode(trace: CreditTraced) -> bool:
    episodes = {(site.env, site.episode) for site in trace.changed}
    return any((x.place.env, x.place.episode) not in episodes and x.share >= CREDITED for x in trace.reached)


def clearest_reward(trace: CreditTraced) -> Place:
    """Of those that were changed, the one whose credit was seen best."""
    strongest = max(trace.reached, key=lambda credit: (round(credit.share, 1), credit.place), default=None)
    return nearest_change(trace, strongest.place) if strongest else trace.changed[0]


def _misplaced(trace: CreditTraced) -> Finding:
    site = clearest_reward(trace)
    reached = reached_by(trace, site)
    steps = [place.step for place in reached if (place.env, place.episode) == (site.env, site.episode)]
    if trace.whole_episode or (len(reached) > _MANY and max(steps, default=0) > site.step):
        what, so = (
            "a reward is credited to every sample alike",
            "the loss may broadcast a column against a row; look at the shapes",
        )
    elif not steps:
        what = "a reward is credited to steps of another episode or env, and not to its own"
        so = "rewards and observations are paired wrongly; look at how you flatten, shuffle or sample them"
    elif max(steps) < site.step:
        what = "a reward is credited to the steps before its own, and not to its own"
        so = "each step is paired with a later reward; look at the indices where you store or read rewards"
    elif max(steps) > site.step + 2:
        what = "a reward is credited to the steps that came after it"
        so = "returns may be summed forwards in time, or paired with the wrong steps"
    else:
        what = "a reward is credited to the step after its own"
        so = (
            "each step is paired with an earlier reward, or with the observation that it led to; look at what you store"
        )
    changed = f"the reward of {site}"
    return accused(
        what, changed=changed, reached=f"{spans(reached, site)} ({trace.head} head)", so=so, update=trace.line
    )

from harness.checks.audit.common import CREDITED, accused, nearest_change, reached_by, spans, traces, unmeasured
from harness.checks.audit.rewards_aligned import misplaces, rewards_aligned
from harness.checks.common import counted
from harness.history.audit_events import CreditTraced, End, EndsPlayed, Place, TapeLaid, TruncationsLeftOut
from harness.history.model import History
from harness.history.verdict import Finding, Verdict, inconclusive, passed


def credit_stays_in_episode(history: History) -> Finding:
    """A reward reaches no other episode or env, across a termination or a truncation."""
    misplaced = rewards_aligned(history).verdict is Verdict.FAIL
    # Credit that misses its own step lands somewhere else, which is one fault and not two.
    if misplaced and any(misplaces(trace) and not trace.own for trace in traces(history)):
        return inconclusive("rewards miss their own step, so mend rewards_aligned first")
    if trace := leaking(history):
        return _leak(history, trace)
    tried = {end for trace in traces(history, "first") for end in trace.across}
    played = history.last(EndsPlayed)
    if tried == {"termination"} and (history.of(TruncationsLeftOut) or (played and not played.truncations)):
        return passed("no reward reaches another episode or env; no truncated step is trained on")
    if tried == {"truncation"} and played and played.never == "termination":
        return passed("no reward reaches another episode or env; the env has no termination")
    if len(tried) < 2:
        reason = "no step right before a changed reward's episode was trained on, or its gradient cannot be told apart"
        return unmeasured(history, "gradients", "steps", otherwise=reason)
    return passed("no reward reaches another episode or env, across a termination or a truncation")


def crossed(trace: CreditTraced) -> list[End]:
    return [end for end, share in trace.across.items() if share >= CREDITED]


def leaking(history: History) -> CreditTraced | None:
    """The trace that shows a leak best."""
    every = traces(history)
    return next((x for x in every if crossed(x)), None) or next((x for x in every if x.strays and x.own), None)


def leaking_reward(history: History, trace: CreditTraced) -> Place:
    ends = {(x.env, x.episode + 1): x.end for laid in history.of(TapeLaid) for x in laid.episodes}
    for site in sorted(trace.changed, reverse=True):  # no other changed reward leaks into the latest
        left = any(place.episode != site.episode for place in reached_by(trace, site))
        if left and ends.get((site.env, site.episode)) in crossed(trace):
            return site
    strongest = max(trace.strays, key=lambda credit: credit.share, default=None)
    return nearest_change(trace, strongest.place) if strongest else trace.changed[0]


def _leak(history: History, trace: CreditTraced) -> Finding:
    site = leaking_reward(history, trace)
    reached = reached_by(trace, site)
    ends = sorted({end for other in traces(history) for end in crossed(other)})
    beyond = [place for place in reached if (place.env, place.episode) != (site.env, site.episode)]
    if not ends and any(place.env != site.env for place in beyond):
        whose, so = "other envs", "returns run on from one env into another; look at the axis that your loop runs along"
    elif ends:
        whose = "earlier episodes"
        so = f"returns run on across a {' and a '.join(ends)}; look at the mask in your advantage loop"
    else:
        whose, so = "other episodes", "returns mix episodes; look at how you cut and join them"
    return accused(
        f"a reward changed the update for {counted(len(beyond), 'step') if beyond else 'steps'} of {whose}",
        changed=f"the reward of {site}",
        reached=f"{spans(reached, site)} ({trace.head} head)",
        so=so,
        update=trace.line,
    )

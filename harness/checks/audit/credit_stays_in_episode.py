from harness.checks.audit.common import accused, nearest_change, reached_by, spans
from harness.checks.audit.rewards_aligned import misplaces
from harness.checks.evidence import needs
from harness.history.audit_events import Place
from harness.history.verdict import Finding, inconclusive, passed
from harness.measures import tolerances
from harness.measures.audit.credit import Credit, traced_credit
from harness.measures.audit.episode_ends import EndsMet, ends_met
from harness.measures.audit.frozen.credit import CreditTrace
from harness.system.words import counted


@needs(traced_credit, ends_met)
def credit_stays_in_episode(credit: Credit, ends: EndsMet) -> Finding:
    """A reward reaches no other episode or env, across a termination or a truncation."""
    # Credit that misses its own step lands somewhere else, which is one fault and not two.
    misses = any(misplaces(trace) and not trace.reaches_own_step for trace in credit.middle)
    if misses and not credit.by_whole_episodes:
        return inconclusive("rewards miss their own step, so mend rewards_aligned first")
    if trace := leaking(credit):
        return _leak(credit, trace)
    tried = {end for trace in credit.traces for end in trace.across}
    left_out = credit.truncations_left_out >= tolerances.FEWEST_STEPS_LEFT_OUT
    if tried == {"termination"} and (left_out or not ends.truncations):
        return passed("no reward reaches another episode or env; no truncated step is trained on")
    if tried == {"truncation"} and ends.never == "termination":
        return passed("no reward reaches another episode or env; the env has no termination")
    if len(tried) < 2:
        return inconclusive(
            "no step right before a changed reward's episode was trained on, or its gradient cannot be told apart"
        )
    return passed("no reward reaches another episode or env, across a termination or a truncation")


def leaking(credit: Credit) -> CreditTrace | None:
    """The trace that shows a leak best."""
    across_an_end = [trace for trace in credit.traces if trace.crossed]
    with_strays = [trace for trace in credit.traces if trace.strays and trace.reaches_own_step]
    return next(iter(across_an_end + with_strays), None)


def leaking_reward(credit: Credit, trace: CreditTrace) -> Place:
    end_before = {(episode.env, episode.episode + 1): episode.end for episode in credit.episodes}
    for reward in sorted(trace.changed, reverse=True):  # no other changed reward leaks into the latest
        left = any(place.episode != reward.episode for place in reached_by(trace, reward))
        if left and end_before.get((reward.env, reward.episode)) in trace.crossed:
            return reward
    strongest = max(trace.strays, key=lambda stray: stray.share, default=None)
    return nearest_change(trace, strongest.place) if strongest else trace.changed[0]


def _leak(credit: Credit, trace: CreditTrace) -> Finding:
    reward = leaking_reward(credit, trace)
    reached = reached_by(trace, reward)
    ends = sorted({end for other in credit.traces for end in other.crossed})
    beyond = [place for place in reached if (place.env, place.episode) != (reward.env, reward.episode)]
    if not ends and any(place.env != reward.env for place in beyond):
        whose, so = "other envs", "returns run on from one env into another; look at the axis that your loop runs along"
    elif ends:
        whose = "earlier episodes"
        so = f"returns run on across a {' and a '.join(ends)}; look at the mask in your advantage loop"
    else:
        whose, so = "other episodes", "returns mix episodes; look at how you cut and join them"
    return accused(
        f"a reward changed the update for {counted(len(beyond), 'step') if beyond else 'steps'} of {whose}",
        changed=f"the reward of {reward}",
        reached=f"{spans(reached, reward)} ({trace.head} head)",
        so=so,
        update=trace.line,
    )

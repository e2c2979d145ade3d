from harness.checks.preempt.endings import nothing_to_judge
from harness.checks.preempt.optimizers import pairs
from harness.checks.preempt.restarts import Flaw, Restart, restarts_of
from harness.history import preempt_digests as digests
from harness.history.model import History
from harness.history.preempt_events import Weighed
from harness.history.verdict import Finding, not_applicable, passed


def optimizer_kept(history: History) -> Finding:
    """Each optimizer has the state that it had at the update that the weights come from."""
    restarts = restarts_of(history)
    if finding := restarts.first_flaw(optimizer_flaw):
        return finding
    resumed = [restart for restart in restarts.between_saves if restart.resumed]
    if not resumed:
        return nothing_to_judge(history)
    kept = {pair.name: ", ".join(pair.met.state) for pair in pairs(resumed[0]) if pair.met.state}
    if not kept:
        return not_applicable("no optimizer keeps a state from one update to the next")
    if len(kept) > 1:
        return passed(f"all {len(kept)} optimizers have the state of that update", *kept)
    [(name, keys)] = kept.items()
    return passed(f"{name} has the state of that update: {keys}")


def optimizer_flaw(restart: Restart) -> Flaw | None:
    for pair in pairs(restart):
        origin = restart.resumed
        assert origin
        state, due = pair.met.state, pair.before[-1].state
        if any(
            digests.state_comes_from(state, step.state)
            for step in _with_the_same_weights(pair.before, origin.same_since)
        ):
            continue
        if pair.may_be_fresh and (pair.would_follow or not state):
            continue
        opening = f"{restart}, the weights are those of update {origin.update:,}, but {pair.name}"
        if not state:
            advice = "so:     its first steps are those of a fresh optimizer; save and load its state_dict()"
            return Flaw(f"{opening} has lost its state: {', '.join(due)}", (advice,))
        if other := next(
            (step for step in (*pair.before, *pair.would_follow) if digests.state_comes_from(state, step.state)), None
        ):
            return Flaw(f"{opening} has the state of update {origin.past.base + other.n:,}")
        if differing := [key for key in due if not digests.comes_from(state.get(key, ""), due[key])]:
            return Flaw(f"{opening} has another {', '.join(differing)}")
    return None


def _with_the_same_weights(steps: list[Weighed], since: int) -> list[Weighed]:
    return [step for step in steps if step.n >= since] or steps[-1:]

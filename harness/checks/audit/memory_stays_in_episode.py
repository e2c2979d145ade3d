from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures import tolerances
from harness.measures.audit.acting.memory import Memory, Trace, memory


@needs(memory)
def memory_stays_in_episode(seen: Memory) -> Finding:
    """The policy remembers nothing of another episode or env, and is given each observation once."""
    leaks = [trace for trace in seen.traces if _is_a_memory(trace)]
    if ends := [trace for trace in leaks if trace.where != "another env"]:
        return accused(
            f"the policy remembers an episode after its {' and after its '.join(trace.where for trace in ends)}",
            changed=f"the order of the last two observations, up to {ends[0].changed}",
            reached=f"the policy's outputs in the next episode, by {ends[0].size:.2g} of what it did in its own",
            so="a hidden state or a stack of frames outlives its episode; clear the rows of the envs that ended",
        )
    if leaks:
        return accused(
            "the policy remembers another env's observations",
            changed=f"the order of the last two observations, up to {leaks[0].changed}",
            reached=f"the policy's outputs for another env, by {leaks[0].size:.2g} of what it did in its own",
            so="the envs share a hidden state, or their batch is taken for a sequence; look at the axes of its input",
        )
    if seen.advanced_twice:
        return accused(
            "a hidden state is advanced twice on one observation",
            watched="a recurrent layer, which acted from the state that another pass on the same input had left",
            so="a pass that only wanted a value keeps its new state; throw that state away",
            step=seen.advanced_twice[0].line,
        )
    others = " or env" if any(trace.where == "another env" for trace in seen.traces) else ""
    return passed(f"the policy remembers nothing of another episode{others}")


def _is_a_memory(trace: Trace) -> bool:
    """A drift explains no trace that is far larger than itself, or that fades."""
    fades = trace.early > tolerances.ABOVE_THE_DRIFT * trace.late
    return trace.size > tolerances.REMEMBERED and (fades or trace.size > tolerances.ABOVE_THE_DRIFT * trace.drift)

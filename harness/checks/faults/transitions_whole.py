from bisect import bisect_right
from collections import defaultdict

from harness.checks.common import counted, out_of_scope
from harness.checks.evidence import needs
from harness.history.events import Delivered, Fault, Reset
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed
from harness.measures.endings import finished
from harness.measures.targets import history_with


@needs(history_with(Delivered))
def transitions_whole(history: History) -> Finding:
    """No run of transitions that the learner takes as unbroken spans a crash or two episodes, or comes twice."""
    if skipped := out_of_scope(history):
        return skipped
    judged = 0
    for life, deliveries in history.deliveries.items():
        if life is None:
            continue
        breaks: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for event in life.events:
            if isinstance(event, Reset):
                breaks[event.sub_env, event.agent].append(event.position)
        reached: dict[tuple[int, int], int] = {}
        for delivered in deliveries:
            for sub_env, agent, first, length in delivered.segments:
                positions, problem = breaks[sub_env, agent], None
                index = bisect_right(positions, first)
                if index < len(positions) and positions[index] < first + length:
                    problem = f"span {_cause(life.faults, sub_env, agent, positions[index])}"
                elif first < reached.get((sub_env, agent), 0):
                    problem = "were delivered twice, or out of order"
                if problem:
                    reason = f"steps {first + 1} to {first + length} of {life}, sub-env {sub_env} {problem}"
                    return failed(reason, worker=life.worker, seconds=delivered.t)
                reached[sub_env, agent] = first + length
            judged += len(delivered.segments)
    if not judged:
        return (inconclusive if finished(history) else not_applicable)("no steps were delivered")
    return passed(f"each of {counted(judged, 'segment')} lies within one episode")


def _cause(faults: list[Fault], sub_env: int, agent: int, position: int) -> str:
    crash = next((f for f in faults if (f.sub_env, f.agent, f.position) == (sub_env, agent, position)), None)
    return (
        f"a crash: {crash}" if crash and not crash.nature.passes else f"two episodes: a reset followed step {position}"
    )

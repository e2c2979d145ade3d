from bisect import bisect_right

from harness.checks.evidence import needs
from harness.history.events import Delivered, Reset
from harness.history.model import History, Life, grouped
from harness.history.verdict import Finding, failed, passed
from harness.measures.faults.steps import segment_count
from harness.measures.targets import training_with
from harness.system.words import counted


@needs(training_with(Delivered), segment_count)
def transitions_whole(history: History, segments: int) -> Finding:
    """No run of transitions that the learner takes as unbroken spans a crash or two episodes, or comes twice."""
    for life, deliveries in history.deliveries.items():
        if life and (broken := _first_broken(life, deliveries)):
            return broken
    return passed(f"each of {counted(segments, 'segment')} lies within one episode")


def _first_broken(life: Life, deliveries: list[Delivered]) -> Finding | None:
    resets = [event for event in life.events if isinstance(event, Reset)]
    resets_by_env = grouped(resets, lambda reset: (reset.sub_env, reset.agent))
    reached: dict[tuple[int, int], int] = {}
    for delivered in deliveries:
        for sub_env, agent, first, length in delivered.segments:
            own, end = resets_by_env.get((sub_env, agent), []), first + length
            index = bisect_right(own, first, key=lambda reset: reset.position)
            within = own[index] if index < len(own) and own[index].position < end else None
            if within or first < reached.get((sub_env, agent), 0):
                problem = _spans(life, within) if within else "were delivered twice, or out of order"
                reason = f"steps {first + 1} to {end} of {life}, sub-env {sub_env} {problem}"
                return failed(reason, worker=life.worker, seconds=delivered.t)
            reached[sub_env, agent] = end
    return None


def _spans(life: Life, reset: Reset) -> str:
    place = (reset.sub_env, reset.agent, reset.position)
    crash = next((fault for fault in life.faults if (fault.sub_env, fault.agent, fault.position) == place), None)
    if crash and not crash.nature.passes:
        return f"span a crash: {crash}"
    return f"span two episodes: a reset followed step {reset.position}"

from harness.checks.evidence import needs
from harness.history.events import Delivered
from harness.history.model import History
from harness.history.verdict import Finding, failed, passed
from harness.measures.faults.steps import BrokenSegment, broken_segment, segment_count
from harness.measures.targets import training_with
from harness.system.words import counted


@needs(training_with(Delivered), segment_count, broken_segment)
def transitions_whole(_: History, segments: int, broken: BrokenSegment | None) -> Finding:
    """No run of transitions that the learner takes as unbroken spans a crash or two episodes, or comes twice."""
    if broken is None:
        return passed(f"each of {counted(segments, 'segment')} lies within one episode")
    steps = f"steps {broken.positions.start + 1} to {broken.positions.stop} of {broken.life}, sub-env {broken.sub_env}"
    return failed(f"{steps} {_problem(broken)}", worker=broken.life.worker, seconds=broken.t)


def _problem(broken: BrokenSegment) -> str:
    if broken.reset_at is None:
        return "were delivered twice, or out of order"
    place = (broken.sub_env, broken.agent, broken.reset_at)
    crash = next((fault for fault in broken.life.faults if (fault.sub_env, fault.agent, fault.position) == place), None)
    if crash and not crash.nature.passes:
        return f"span a crash: {crash}"
    return f"span two episodes: a reset followed step {broken.reset_at}"

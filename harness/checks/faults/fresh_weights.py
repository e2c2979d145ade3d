from harness.checks.common import ended_by
from harness.checks.evidence import needs
from harness.history.events import Published
from harness.history.model import History
from harness.history.verdict import Finding, failed, inconclusive, passed
from harness.measures.faults.restorations import Sampling, samplings_after_rebirth
from harness.measures.targets import training_with
from harness.system.words import counted


@needs(training_with(Published), samplings_after_rebirth)
def fresh_weights(_: History, samplings: list[Sampling]) -> Finding:
    """A reborn worker samples with weights no older than those published when it was replaced."""
    if not samplings:
        return inconclusive("no reborn worker said which weights it used")
    for life, t, version, due in samplings:
        if version is None or version < due:
            used = "weights that the learner never published" if version is None else f"weights of version {version}"
            reason = f"{life} sampled with {used}; version {due} was out when it was replaced"
            return failed(reason, *ended_by(life.previous), worker=life.worker, seconds=t)
    lives = {sampling.life for sampling in samplings}
    return passed(f"{counted(len(lives), 'reborn worker')} sampled with current weights")

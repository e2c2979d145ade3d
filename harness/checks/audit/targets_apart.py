from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.learning.targets import Storage, target_storage


@needs(target_storage)
def targets_apart(seen: Storage) -> Finding:
    """A target network shares no storage with its source."""
    for shared in seen.shared:
        found = (
            "two parameters with one storage" if shared.sign == "storage" else "a copy of a trained weight onto itself"
        )
        return accused(
            "the target network is the trained one: they share their weights",
            found=f"{found}, in a value layer of shape {shared.shape}",
            so="the target moves with every update; make it with deepcopy, and update it with copy_()",
            update=shared.line,
        )
    if seen.has_targets:
        return passed("the target network has weights of its own")
    return passed(
        "no weight is copied onto itself", note="there is no target network: the trained one gives the targets"
    )

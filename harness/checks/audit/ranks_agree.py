from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.replicas import Replicas, replicas
from harness.system.words import counted


@needs(replicas)
def ranks_agree(seen: Replicas) -> Finding:
    """Ranks that train one network hold the same weights, or come together again."""
    weights, steps = counted(seen.count, "weight tensor"), counted(seen.steps, "step")
    if not seen.drifts:
        return passed(f"{seen.ranks} ranks kept {weights} alike, over {steps}")
    first = min(seen.drifts, key=lambda drift: drift.since)
    if first.since:
        what = f"the ranks drift apart: {len(seen.drifts)} of {weights} parted at step {first.since}"
        so = "each rank learns from its own data alone; call the DistributedDataParallel wrapper, and not its module"
    else:
        what = f"the ranks share their gradients, but {len(seen.drifts)} of {weights} began with other numbers"
        so = "one gradient is applied to different networks; broadcast the weights before the first update"
    compared = f"ranks 0 and {first.rank}, in a weight of shape {first.shape}, over {steps}"
    return accused(what, compared=compared, so=so, update=first.line)

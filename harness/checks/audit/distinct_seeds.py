from harness.checks.audit.common import accused, unmeasured
from harness.history.audit_events import SeedsGiven
from harness.history.model import History
from harness.history.verdict import Finding, not_applicable, passed


def distinct_seeds(history: History) -> Finding:
    """Parallel envs are not all given one seed. Those that are never trained on do not count."""
    if not (given := history.last(SeedsGiven)):
        return unmeasured(history, "gradients", "steps")
    count = len(given.seeds)
    if count < 2:
        return not_applicable("the script trains on one env")
    # A script may seed its envs alike to check them, and then again to train.
    rounds = list(zip(*given.seeds, strict=False))
    if not rounds or any(len(set(seeds)) > 1 for seeds in rounds):
        return passed(f"its {count} envs do not share one seed")
    return accused(
        f"all {count} envs were given the seed {rounds[0][0]}",
        so="they draw the same starts and the same chance, so their samples repeat each other; add each env's index",
    )

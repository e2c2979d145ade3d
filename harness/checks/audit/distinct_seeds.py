from harness.checks.audit.common import accused, unmeasured
from harness.history.audit_events import SeedsGiven
from harness.history.model import History
from harness.history.verdict import Finding, not_applicable, passed

_HARM = "they draw the same starts and the same chance, so their samples repeat each other"


def distinct_seeds(history: History) -> Finding:
    """Parallel envs do not all draw the same chance. Those that are never trained on do not count."""
    if not (given := history.last(SeedsGiven)):
        return unmeasured(history, "gradients", "steps")
    count = len(given.seeds)
    if count < 2:
        return not_applicable("the script trains on one env")
    # A script may seed its envs alike to check them, and then again to train.
    rounds = list(zip(*given.seeds, strict=False))
    one_seed = bool(rounds) and all(len(set(seeds)) == 1 for seeds in rounds)
    if one_seed and len(set(given.chances)) <= 1:  # an env may ignore that seed, and have one of its own
        return accused(f"all {count} envs were given the seed {rounds[0][0]}", so=f"{_HARM}; add each env's index")
    if len(set(given.chances)) == 1 and len(set(given.starts)) == 1:
        return accused(
            f"all {count} envs draw from generators that are in the same state",
            so=f"{_HARM}; look for one seed in their constructors, or for envs that are copies or forks of one",
        )
    return passed(f"its {count} envs do not share one seed")

from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.seeds import Seeding, seeding

_HARM = "they draw the same starts and the same chance, so their samples repeat each other"


@needs(seeding)
def distinct_seeds(given: Seeding) -> Finding:
    """Parallel envs do not all draw the same chance. Those that are never trained on do not count."""
    if given.repeated_by_another_rank:
        return accused(
            "ranks collect the same data: an env of the first is seeded just as one of another rank is",
            so=f"{_HARM}; give each rank seeds of its own, such as seed + rank * num_envs + index",
        )
    if given.envs == 1:
        return passed(f"the envs of its {given.ranks} ranks do not share one seed")
    if given.seeds == 1 and given.generators <= 1:  # an env may ignore that seed, and have one of its own
        return accused(
            f"all {given.envs} envs were given the seed {given.first_seed}", so=f"{_HARM}; add each env's index"
        )
    if given.generators == 1 and given.starts == 1:
        return accused(
            f"all {given.envs} envs draw from generators that are in the same state",
            so=f"{_HARM}; look for one seed in their constructors, or for envs that are copies or forks of one",
        )
    return passed(f"its {given.envs} envs do not share one seed")

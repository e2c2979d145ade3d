from harness.checks.audit.common import accused
from harness.checks.evidence import needs
from harness.history.verdict import Finding, passed
from harness.measures.audit.acting.bounds import Bounds, Reach, action_bounds
from harness.system.words import counted

_PUSHED = "the policy's outputs, far up and far down"


@needs(action_bounds)
def actions_in_bounds(bounds: Bounds) -> Finding:
    """Actions can reach the env's bounds, and stay within them unless the env limits them itself."""
    for reach in bounds.real:
        if reach.misses_low or reach.misses_high:
            return accused(
                "the actions cannot reach the env's bounds",
                pushed=_PUSHED,
                reached=_described(reach),
                so="a part of the range is never tried; scale by (high - low) / 2, and add (high + low) / 2 once",
            )
    # One that ignores the middle of the bounds still reaches the lower one, which stayed where it was.
    for reach in bounds.lopsided:
        if reach.misses_low:
            return accused(
                "on lopsided bounds, the actions are shifted too far",
                pushed=f"{_PUSHED}, with the env's upper bounds raised",
                reached=_described(reach),
                so="this env's bounds are symmetric, which hides it; add (high + low) / 2 once",
            )
    if bounds.env_limits is False and (bounds.outside or any(reach.settles_outside for reach in bounds.real)):
        return accused(
            "actions leave the env's bounds, and the env does not limit them",
            watched=f"{counted(bounds.actions, 'action')}, of which {bounds.outside:,} were out of bounds",
            reached="; ".join(_described(reach) for reach in bounds.real if reach.settles_outside),
            so="the env is driven beyond what it declares; clip or squash the action that you pass to step()",
        )
    if bounds.outside or any(reach.leaves for reach in bounds.real):
        limits = "the env limits them itself" if bounds.env_limits else "the env must limit them, which was not seen"
        return passed("the actions can reach the env's bounds", note=f"actions can leave the bounds; {limits}")
    assumes = any(reach.misses_high or reach.settles_outside for reach in bounds.lopsided)
    note = (
        "the script's scaling of actions fits this env, but would not fit one with lopsided bounds" if assumes else ""
    )
    return passed("the actions stay within the env's bounds, and can reach them", note=note)


def _described(reach: Reach) -> str:
    seen, allowed = f"{reach.lowest:.3g} to {reach.highest:.3g}", f"{reach.low:.3g} to {reach.high:.3g}"
    return f"{seen} in dimension {reach.dimension}, where the bounds are {allowed}"

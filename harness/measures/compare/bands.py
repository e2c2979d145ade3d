"""The *band* of a gap: the most that rounding could explain."""

from statistics import median

from harness.history.audit_twins import Twin
from harness.history.compare_events import Gap
from harness.history.model import grouped
from harness.measures import tolerances

OF_ENVS = ("reset", "action", "observation", "reward", "end")
_OF_AN_ENVS_OWN_MAKING = ("observation", "reward")


class Bands:
    """For the gaps of one follower. With no placebo, they allow for the last places alone."""

    def __init__(self, follower: Twin, placebo: Twin | None) -> None:
        own, nudged = follower.history.of(Gap), placebo.history.of(Gap) if placebo else []
        self._placebo_at = {(gap.what, gap.subject, gap.n): gap.gap for gap in nudged}
        self._usual = {kind: median(gap.gap for gap in gaps) for kind, gaps in grouped(nudged, _kind).items()}
        self._largest = {kind: max(gap.size for gap in gaps) for kind, gaps in grouped(own + nudged, _kind).items()}
        observations = (gap for gap in own if gap.what == "observation")
        self._drift = {(gap.subject, gap.n): gap.gap / (self._largest[_kind(gap)] or 1) for gap in observations}

    def of(self, gap: Gap) -> float:
        if not gap.unit:
            return 0.0
        largest = self._largest[_kind(gap)]
        if gap.what in _OF_AN_ENVS_OWN_MAKING:
            # An env's own state is not held, so its rounding grows. A difference is a leap beyond that.
            drift = self._drift.get((gap.subject, gap.n - 1), 0.0)
            return tolerances.TIMES_THE_PLACEBO * (gap.unit + drift) * largest
        placebo = max(self._placebo_at.get((gap.what, gap.subject, gap.n), 0.0), self._usual.get(_kind(gap), 0.0))
        band = tolerances.TIMES_THE_PLACEBO * max(placebo, gap.unit * largest)
        band += tolerances.UNITS_OF_THE_WHOLE * gap.unit * gap.scale
        return band + (tolerances.STEP_ROUNDING * gap.size if gap.what == "step" else 0.0)


def _kind(gap: Gap) -> tuple[str, int]:
    """All envs are alike, and each weight has a scale of its own."""
    return gap.what, 0 if gap.what in OF_ENVS else gap.subject


def shares_of_the_gradient(follower: Twin) -> dict[float, float]:
    """For each optimizer's step, by its time: the gap of its whole gradient, as a share of that."""
    gradients = (gap for gap in follower.history.of(Gap) if gap.what == "gradient" and gap.scale)
    steps = grouped(gradients, lambda gap: gap.at)
    return {at: sum(gap.gap**2 for gap in gaps) ** 0.5 / gaps[0].scale for at, gaps in steps.items()}

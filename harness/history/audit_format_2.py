"""What an audit of format 2 wrote in its own journal: conclusions, in place of the recordings that it deleted.

Such a run cannot be measured again, so its stored verdict stands (`trials/result.py`). Only its credit map is drawn
from these events. The others have to be known by name, for the journal to open.
"""

from typing import Literal

from harness.history.audit_events import End, Place, StepCredit, TapeEpisode
from harness.history.events import Event


class CreditTraced(Event, kw_only=True):
    """As `measures.audit.frozen.credit.CreditTrace`, but `own` stands for `own_share`."""

    rewards: Literal["middle", "first"]
    head: Literal["value", "policy"]
    changed: list[Place]
    exact: bool
    own: bool | None
    whole_episode: bool
    next_step: float | None
    across: dict[End, float]
    strays: list[StepCredit]
    reached: list[StepCredit]
    decay: float | None
    line: str


class TapeLaid(Event, kw_only=True):
    episodes: list[TapeEpisode]


# fmt: off
class Unmeasured(Event): ...
class EndsPlayed(Event): ...
class CrashedAtEnd(Event): ...
class RewardsChanged(Event): ...
class EndTried(Event): ...
class TruncationsLeftOut(Event): ...
class BootstrapsNothing(Event): ...
class FinalsTrained(Event): ...
class SeedsGiven(Event): ...
class CopyTried(Event): ...


Format2AuditEvent = (
    CreditTraced | TapeLaid | Unmeasured | EndsPlayed | CrashedAtEnd | RewardsChanged | EndTried | TruncationsLeftOut
    | BootstrapsNothing | FinalsTrained | SeedsGiven | CopyTried
)
# fmt: on

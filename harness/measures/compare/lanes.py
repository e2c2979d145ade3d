"""The twins of a comparison.

The *old side* leads, and a *new side* follows. A *lane* is the two of them under one condition, such as the real env or
the tape, with the twins of the old side that help to judge them.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from harness.history.audit_twins import Twin, ask_for_twin
from harness.history.compare_events import UpdateBegan
from harness.history.language_events import CompletionsScored
from harness.history.model import History
from harness.measures import tolerances

#: Not listeners. In a twin's settings, the first is "old" or "new", and the others are those of `Side`.
SIDE, COMMAND, HASH_SEED = "side", "command", "hash_seed"
#: No listener either. With it among a `Side`'s, its twin is stopped at the first thing that is not identical.
UNTIL_UNEQUAL = "until_unequal"

#: The least and the most updates.
REAL_EXTENT = 100, 1000
_UPDATES_ON_THE_TAPE = 24  # its first batch already holds both ends of an episode
_SHARE_OF_THE_BUDGET = 1 / 8


@dataclass(frozen=True)
class Side:
    """A new side. `name` tells its twins from those of another."""

    name: str = "new"
    listeners: dict[str, Any] = field(default_factory=dict)
    command: tuple[str, ...] | None = None  # in place of the scenario's
    hash_seed: int | None = None


@dataclass(frozen=True)
class Lane:
    """Twins start as they are first named. The old side's serve every new side."""

    history: History
    side: Side
    name: str = "real"
    listeners: dict[str, Any] = field(default_factory=dict)  # for both sides
    updates: int | None = None  # exactly so many
    extent: tuple[int, int] | None = None  # the least and the most updates, in place of the default
    actions_of: str | None = None  # the role of an earlier leader

    @property
    def is_on_tape(self) -> bool:
        return "tape" in self.listeners

    @cached_property
    def old(self) -> Twin:
        lockstep = {"lead": self._extent(), "follow_envs": self.actions_of}
        return self._ask(f"{self.name}-old", {SIDE: "old"}, lockstep)

    @cached_property
    def new(self) -> Twin:
        side = self.side
        settings = {SIDE: "new", COMMAND: side.command, HASH_SEED: side.hash_seed, **side.listeners}
        return self._ask(f"{self.name}-{side.name}", settings, {"follow": self.old.role})

    @cached_property
    def placebo(self) -> Twin:
        return self._ask(f"{self.name}-placebo", {SIDE: "old", "placebo": {}}, {"follow": self.old.role})

    @cached_property
    def old_again(self) -> Twin:
        return self._ask(f"{self.name}-old-again", {SIDE: "old"}, {"follow": self.old.role})

    def on_tape(self, name: str = "tape", **settings: Any) -> "Lane":
        tape = {"seed": self.history.scenario.seed, **self.listeners.get("tape", {}), **settings}
        name = name if self.name == "real" else f"{self.name}-{name}"
        return replace(self, name=name, listeners=self.listeners | {"tape": tape})

    def with_own_chance(self) -> "Lane":
        """Each place in the script draws from a stream of its own."""
        return replace(self, name=f"{self.name}-own-chance", listeners=self.listeners | {"own_chance": {}})

    def in_float32(self) -> "Lane":
        return replace(self, name=f"{self.name}-float32", listeners=self.listeners | {"in_float32": {}})

    def shaken(self) -> "Lane":
        """The same actions, and weights that are a little off on both sides."""
        listeners = self.listeners | {"lockstep": {"shake": tolerances.SHAKE}}
        updates = max(updates_of(self.old), 1)
        return replace(self, name=f"{self.name}-shaken", listeners=listeners, updates=updates, actions_of=self.old.role)

    def _extent(self) -> dict[str, Any]:
        budget = self.history.scenario.budget
        if exactly := self.updates or budget.updates:
            return {"least": exactly, "most": exactly, "seconds": None}
        least, most = (_UPDATES_ON_THE_TAPE,) * 2 if self.is_on_tape else REAL_EXTENT
        least, most = self.extent or (least, most)
        return {"least": least, "most": most, "seconds": budget.seconds * _SHARE_OF_THE_BUDGET}

    def _ask(self, role: str, own: dict[str, Any], lockstep: dict[str, Any]) -> Twin:
        """Of the listeners that watch envs, the first is nearest to the env."""
        settings = self.listeners | own
        settings["lockstep"] = settings.pop("lockstep", {}) | lockstep | {"hurry": self.is_on_tape}
        return ask_for_twin(self.history, role, settings)


def updates_of(twin: Twin) -> int:
    return max((began.n for began in twin.history.of(UpdateBegan) if not began.rank), default=0)


def scored_in(twin: Twin) -> list[int]:
    """A checksum of each completion that its reward function was given."""
    return [
        checksum for scored in twin.history.of(CompletionsScored) if not scored.rank for checksum in scored.checksums
    ]

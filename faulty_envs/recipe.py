"""A validated `FaultSpec` as plain data, indexed once for all the envs that follow it. It needs no msgspec."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from faulty_envs.kinds import CHANCE_STALL, KINDS, Kind, Site


class EnvPlace(NamedTuple):
    worker: int
    life: int
    sub_env: int
    agent: int


class Blow(NamedTuple):
    """A fault that is due."""

    kind: Kind
    seconds: float | None = None
    entry: int | None = None  # its index in the plan


class Chances(NamedTuple):
    """The crashes, or the stalls, that no plan names."""

    family: str
    kind: Kind
    in_step: float
    in_reset: float
    after_steps: Any  # None, a count, or a range
    workers: list[int] | None


class Planned(NamedTuple):
    """The plan's entries for one place."""

    by_call: dict[tuple[Site, int], list[Blow]]
    steps: list[int]  # the step calls among them, in order


class Recipe:
    """`keys` are those of the spec that differ from their defaults."""

    def __init__(self, keys: Mapping[str, Any]) -> None:
        self._keys = keys
        self.seed: int | None = keys.get("seed")
        self.stall_seconds = keys.get("stall_time_sec", 0.0)
        self.poor_luck: bool = keys.get("poor_luck", False)
        self.stand_in: float | None = keys.get("stand_in")
        shortest = keys.get("init_time_s_min", 0.0)
        self.init_delay = keys.get("init_time_s", (shortest, keys.get("init_time_s_max", shortest)))
        both = _chances(keys, "stall", CHANCE_STALL), _chances(keys, "crash", keys.get("crash_kind", "raise"))
        self.chances = [each for each in both if each.in_step or each.in_reset or each.after_steps is not None]
        self._entries: dict[tuple[int | None, int, int, int], list[tuple[Blow, Site, int]]] = {}
        for index, entry in enumerate(keys.get("plan", ())):
            aim = entry.get("worker"), entry.get("life", 1), entry.get("sub_env", 0), entry.get("agent", 0)
            blow = Blow(entry["kind"], entry.get("seconds"), index)
            self._entries.setdefault(aim, []).append((blow, entry.get("at", "step"), entry.get("n", 1)))
        self.has_faults = bool(self.chances or self._entries)
        self.hits_init = any(entry.get("at") == "init" for entry in keys.get("plan", ()))
        by_chance = any(each.in_reset or each.after_steps is not None for each in self.chances)
        self.hits_resets = by_chance or any(entry.get("at") == "reset" for entry in keys.get("plan", ()))
        self._planned: dict[EnvPlace, Planned] = {}

    def __deepcopy__(self, memo: object) -> Recipe:
        return self

    @property
    def longest_init_delay(self) -> float:
        return float(max(self.init_delay) if isinstance(self.init_delay, (list, tuple)) else self.init_delay)

    def for_later_rows(self) -> Recipe:
        """A crash or a stall takes a whole batch. So one that names no worker is for its first row alone."""
        later = Recipe(self._keys)
        for aim, entries in later._entries.items():
            if aim[0] is None:
                entries[:] = [entry for entry in entries if KINDS[entry[0].kind].spoil]
        return later

    def without_observations(self) -> Recipe:
        """For a reward function. It has none to spoil, so such a fault must not count as fired."""
        narrowed = Recipe(self._keys)
        for entries in narrowed._entries.values():
            entries[:] = [entry for entry in entries if not KINDS[entry[0].kind].spoils_an_observation]
        return narrowed

    def planned(self, place: EnvPlace) -> Planned:
        if place not in self._planned:
            entries = self._entries.get(place, []) + self._entries.get((None, *place[1:]), [])
            by_call: dict[tuple[Site, int], list[Blow]] = {}
            for blow, site, call in sorted(entries, key=lambda entry: entry[0].entry or 0):
                by_call.setdefault((site, call), []).append(blow)
            self._planned[place] = Planned(by_call, sorted(call for site, call in by_call if site == "step"))
        return self._planned[place]


def _chances(keys: Mapping[str, Any], family: str, kind: Kind) -> Chances:
    return Chances(
        family,
        kind,
        in_step=keys.get(f"p_{family}", 0.0),
        in_reset=keys.get(f"p_{family}_reset", 0.0),
        after_steps=keys.get(f"{family}_after_n_steps"),
        workers=keys.get(f"{family}_on_worker_indices"),
    )

"""The variables that a resume has set back, or that each load changes again. Most are harmless: `twins` tells which."""

import re
from collections.abc import Iterator
from math import dist, isclose
from typing import NamedTuple

from faulty_envs.probes.listeners.variables.course import Course
from harness.history.model import History
from harness.history.preempt_state import Value
from harness.measures import measure, tolerances
from harness.measures.preempt.inputs import input_losses
from harness.measures.preempt.losses import first_between_saves
from harness.measures.preempt.snapshots import Comparison, comparisons


class Suspect(NamedTuple):
    key: str
    rank: int
    saved: Value
    resumed: Value
    due: Value  # at the first update of the new life
    resumed_again: Value | None = None  # for a setting that each load changes
    may_wrap: bool = False  # a place in the data: it goes back by itself, but no episode takes it there

    @property
    def is_a_count(self) -> bool:
        return isinstance(self.saved, int) and isinstance(self.resumed, int) and self.saved > max(self.resumed, 1)

    def __str__(self) -> str:
        change = f"{name_of(self.key)}: {_spelt(self.saved)} at the save, {_spelt(self.resumed)} after it"
        again = "" if self.resumed_again is None else f", {_spelt(self.resumed_again)} after the next resume"
        return change + again + (f", on rank {self.rank}" if self.rank else "")


def name_of(key: str) -> str:
    return key.partition(":")[2]


@measure
def suspects_of(history: History) -> dict[str, list[Suspect]]:
    """By key, on each rank. The shortest names come first."""
    found = [each for comparison in comparisons(history) for each in (*_set_back(comparison), *_drifting(comparison))]
    if first_between_saves(input_losses(history)):  # that is the finding of `normaliser_kept`
        statistics = {_owner(each.key) for each in found if isinstance(each.saved, list)}
        found = [each for each in found if _owner(each.key) not in statistics]
    by_key: dict[str, list[Suspect]] = {}
    first_of_its_kind: dict[str, str] = {}  # `envs[0].level` stands for `envs[1].level` too
    for suspect in sorted(found, key=lambda each: (each.key.count("."), each.key, each.rank)):
        if first_of_its_kind.setdefault(re.sub(r"\[\d+\]\.", "[].", suspect.key), suspect.key) == suspect.key:
            by_key.setdefault(suspect.key, []).append(suspect)
    return by_key


def is_set_back(fresh: Value | None, saved: Value | None, resumed: Value | None) -> bool:
    if fresh is None or saved is None or resumed is None or saved in (fresh, resumed):
        return False
    start, end, now = (each if isinstance(each, list) else [each] for each in (fresh, saved, resumed))
    if not len(start) == len(end) == len(now):
        return False
    is_beyond_the_start = len(now) == 1 and (now[0] < start[0] < end[0] or now[0] > start[0] > end[0])
    return is_beyond_the_start or tolerances.NEARER_TO_A_FRESH_START * dist(now, start) < dist(now, end)


def starting_points(comparison: Comparison) -> dict[str, tuple[int, int]]:
    """Whole numbers that only a resume changes, such as `first_step`: as they were in the first life, and are now."""
    pairs = {key: (value, comparison.resumed.values.get(key)) for key, value in _settings(comparison)}
    return {
        key: (old, new)
        for key, (old, new) in pairs.items()
        if isinstance(old, int) and isinstance(new, int) and old != new
    }


def _set_back(comparison: Comparison) -> Iterator[Suspect]:
    for key, resumed in comparison.resumed.values.items():
        fresh, due, saved = (
            comparison.fresh.values.get(key),
            comparison.due.values.get(key),
            comparison.at_the_save(key),
        )
        # It may have moved between the save and the next update, by a chance that the new life did not have.
        if (
            due is None
            or saved is None
            or not (is_set_back(fresh, due, resumed) and is_set_back(fresh, saved, resumed))
        ):
            continue
        if comparison.due.event.at_a_save and not _had_moved_in_training(comparison, key):
            continue
        is_data = re.search(
            r"\[\d+\]$", key
        )  # an item of a list, such as a token of the batch, is no place in the data
        may_wrap = isinstance(due, int) and comparison.is_in_phase and not (comparison.has_episodes or is_data)
        if may_wrap or not _falls_by_itself(comparison, key, Course(resumed, due)):
            shown = saved if comparison.was_seen_saving else due
            yield Suspect(key, comparison.rank, shown, resumed, due, may_wrap=may_wrap)


def _had_moved_in_training(comparison: Comparison, key: str) -> bool:
    """And not only for the sake of a last save, as a flag does that a signal handler sets."""
    fresh, in_training = (
        comparison.fresh.values[key],
        [each for each in comparison.until_the_save if not each.event.at_a_save],
    )
    return any(each.values.get(key, fresh) != fresh for each in in_training)


def _falls_by_itself(comparison: Comparison, key: str, course: Course) -> bool:
    for snapshot in comparison.first_life:
        if key in snapshot.values:
            course.see(snapshot.values[key])
    return course.has_fallen


def _settings(comparison: Comparison) -> Iterator[tuple[str, Value]]:
    """They never changed in the first life."""
    for key, value in comparison.fresh.values.items():
        if all(snapshot.values.get(key, value) == value for snapshot in comparison.first_life):
            yield key, value


def _drifting(comparison: Comparison) -> Iterator[Suspect]:
    if comparison.resumed_again is None:
        return
    for key, value in _settings(comparison):
        once, twice = comparison.resumed.values.get(key), comparison.resumed_again.values.get(key)
        if once is not None and _is_scaled_twice(value, once, twice):
            yield Suspect(key, comparison.rank, value, once, value, resumed_again=twice)


def _is_scaled_twice(first: Value, once: Value, twice: Value | None) -> bool:
    """By the same factor. A step to begin at, or a count of starts, rightly grows with each load, but not so."""
    if isinstance(first, list) or isinstance(once, list) or isinstance(twice, list):
        return False
    if not (first and once and twice) or once in (first, twice):
        return False
    if not (isinstance(first, int) and isinstance(once, int)):
        has_changed = not isclose(once, first, rel_tol=tolerances.NO_FACTOR)
        return has_changed and isclose(once / first, twice / once, rel_tol=tolerances.SAME_FACTOR)
    if once > first:
        return first > 1 and once * once == twice * first
    divisor = first // once
    return divisor > 1 and once == first // divisor and twice == max(once // divisor, 1)


def _owner(key: str) -> str:
    scope, _, name = key.partition(":")
    return f"{scope}:{name[: max(name.rfind('.'), name.rfind('['))]}" if "." in name or "[" in name else key


def _spelt(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value[:3]))}{', ...' if value[3:] else ''}]"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4g}"

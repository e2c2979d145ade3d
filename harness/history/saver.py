"""What was seen of a saver while it was broken off at one point after another."""

from msgspec import Struct

SAVE_CHECKS = ("kill", "disk_full", "two_savers", "held", "fsync", "retry")


class BrokenSaves(Struct, kw_only=True):
    """One family of faults, up to the first after which something was wrong."""

    fired: dict[str, int]  # by the tool that injected them
    missed: list[str]  # those that were planned, and never fired
    damage: str | None  # that fault, and what it left


class HeldSave(Struct, kw_only=True):
    """A save whose target another program held for a moment."""

    label: str
    refused: bool  # the hold stopped one of its calls
    returned: bool
    error: str | None
    damage: str | None
    fell_back_to_overwriting: bool
    replaces_natively: bool


class Syncs(Struct, kw_only=True):
    """Of the files that an undisturbed save left, by name."""

    unsynced: list[str]  # after their last write
    renamed_too_early: list[str]
    unseen: list[str]  # they have bytes, but neither a write nor a sync was seen
    folder_unsynced: bool
    saw_system_calls: bool


class SaverSeen(Struct, kw_only=True, omit_defaults=True):
    # With no fault at all. After either of these, nothing else is tried.
    obstacle: str | None = None
    wrong_value: str | None = None

    # The undisturbed save.
    operations: list[str] = []
    native: bool = False  # files got their bytes by some way other than Python's own writes
    writes_sampled: int | None = None  # it made more, so faults were aimed at only so many
    changed_in_memory: list[str] = []  # files that it changed in place through mmap

    asked: tuple[str, ...] = ()  # of SAVE_CHECKS
    broken: dict[str, BrokenSaves] = {}
    held: HeldSave | None = None
    syncs: Syncs | None = None

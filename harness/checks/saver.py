"""Judge what was seen of a saver, for `check_atomic_save` and for `saves_atomically`."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.history.saver import SAVE_CHECKS, HeldSave, SaverSeen, Syncs
from harness.history.verdict import Finding, Verdict, decisive, failed, inconclusive, not_applicable, overall, passed

_HARDENING = ("fsync", "retry")
_FAULTS = {"kill": "kills", "disk_full": "full disks", "two_savers": "overlaps with a second saver"}
_TOOLS = {"python": "Python calls", "strace": "system calls", "size_limit": "file sizes", "outside": "other moments"}


@dataclass(frozen=True)
class SaveReport:
    """One verdict for all the findings, with a reason that tells lost data from lesser faults."""

    checks: tuple[Finding, ...]

    @property
    def verdict(self) -> Verdict:
        """Every finding counts: a missing retry or fsync loses runs too."""
        return overall(self.checks)

    @property
    def atomic(self) -> bool:
        """Whether every fault was tried and left exactly old or new, whatever the fsync and retry findings say."""
        faults = [check for check in self.checks if check.name not in _HARDENING]
        return {check.name for check in faults} >= {*SAVE_CHECKS} - {*_HARDENING} and overall(faults) is Verdict.PASS

    @property
    def reason(self) -> str:
        first = decisive(self.checks)
        if first is None:
            reasons = "; ".join(f"{check.name}: {check.reason}" for check in self.checks)
            return f"atomic: {reasons}" if self.atomic else reasons
        if first.name in _HARDENING:
            lacks = "; and ".join(c.reason for c in self.checks if c.name in _HARDENING and c.verdict is first.verdict)
            return f"atomic, but {lacks}" if self.atomic else lacks
        return f"unsafe: {first.reason}" if first.verdict is Verdict.FAIL else first.reason

    def __str__(self) -> str:
        return "\n".join(f"{check.verdict.upper()} {check.name}: {check.reason}" for check in self.checks)


def save_report(seen: SaverSeen) -> SaveReport:
    return SaveReport(tuple(finding.named(name) for name, finding in _findings(seen)))


def _findings(seen: SaverSeen) -> Iterator[tuple[str, Finding]]:
    if seen.obstacle:
        yield "round_trip", inconclusive(seen.obstacle)
    else:
        yield "round_trip", failed(seen.wrong_value) if seen.wrong_value else passed("load gives what was saved")
    yield from ((family, _survives(seen, family)) for family in seen.broken)
    if seen.held and "held" in seen.asked:
        yield "held", _survives_a_hold(seen.held)
    if seen.syncs:
        yield "fsync", _syncs_before_it_commits(seen.syncs)
    if seen.held and "retry" in seen.asked:
        yield "retry", _retries(seen.held)


def _survives(seen: SaverSeen, family: str) -> Finding:
    """Only faults that are known to have fired count for a pass."""
    saves, what = seen.broken[family], _FAULTS[family]
    if saves.damage:
        return failed(saves.damage, *seen.operations)
    if saves.missed:
        return inconclusive(f"a planned fault never fired: {saves.missed[0]}", *saves.missed[1:])
    if not saves.fired:
        return inconclusive(f"the saver was never interrupted: no {what} could be made to reach it")
    if seen.changed_in_memory and family == "kill":
        return inconclusive(
            f"the saver changes {seen.changed_in_memory[0]} in place through mmap, where a kill can tear it and no "
            "fault can be aimed; write a new file, and rename it"
        )
    unreached = seen.native and set(saves.fired) == {"python"}
    if unreached and family == "kill":
        return inconclusive("the saver was never interrupted while its native code wrote")
    by_tool = ", ".join(f"{count} at {_TOOLS[tool]}" for tool, count in saves.fired.items())
    reason = f"survived {sum(saves.fired.values())} {what}: {by_tool}"
    if unreached:
        reason += " (none inside its native writes)"
    elif seen.writes_sampled:
        reason += f" (at a sample of up to {seen.writes_sampled} of its writes)"
    return passed(reason)


def _survives_a_hold(held: HeldSave) -> Finding:
    if held.damage:
        return failed(f"{held.label}: {held.damage}")
    if not held.refused and held.returned:
        return not_applicable("the hold stopped none of the saver's calls")
    return passed("a held target stayed whole")


def _retries(held: HeldSave) -> Finding:
    if not held.returned:
        return failed(f"retry is missing: {held.label}, save failed with {held.error or held.damage}")
    if held.refused:
        if held.fell_back_to_overwriting:
            return failed(f"retry is missing: {held.label}, save overwrites it in place, where a kill tears it")
        if held.damage:
            return failed(f"retry is missing: {held.label}, {held.damage}")
        return passed(f"save succeeds {held.label}")
    if held.replaces_natively:
        return inconclusive("retry is unknown: native code replaces the target, and only Windows can refuse that")
    return not_applicable("the saver was not seen to replace or delete a held file")


def _syncs_before_it_commits(syncs: Syncs) -> Finding:
    """Every file that the save leaves was synced after its last write, and before any rename of it."""
    flaws = [f"{name} is renamed into place before its bytes are synced" for name in syncs.renamed_too_early]
    flaws += [f"{name} is not synced after its last write" for name in syncs.unsynced]
    if flaws:
        return failed(f"fsync is missing: {flaws[0]}, so a power cut can leave it empty")
    if syncs.unseen:
        why = "nor any write to it" if syncs.saw_system_calls else "only strace can see whether native code syncs"
        return inconclusive(f"no fsync of {syncs.unseen[0]} was seen ({why})")
    if syncs.folder_unsynced:
        return passed("every file is synced in time, but not its folder, so a power cut may bring back old")
    return passed("every file is synced in time")

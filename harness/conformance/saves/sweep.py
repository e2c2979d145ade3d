"""The sweep itself: rehearse the saver, try each family of faults, and write down the findings."""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec

from harness.conformance.saves import plans, subject, system_calls
from harness.conformance.saves.bench import Bench, SaveCase
from harness.conformance.saves.durability import syncs_before_it_commits
from harness.conformance.saves.model import Operation, SaveFault, SaveOutcome, Setup, SweepReply, Value
from harness.conformance.saves.plans import Trace
from harness.conformance.saves.python_calls import HOLD_SECONDS
from harness.conformance.saves.workers import Died, Hung, Workers
from harness.history.verdict import Finding, failed, inconclusive, not_applicable, passed
from harness.system.launch import FORKS_SAFELY

_TOOLS = {"python": "Python calls", "strace": "system calls", "size_limit": "file sizes", "outside": "other moments"}


def main() -> None:
    setup = msgspec.json.decode(sys.argv[1], type=Setup)
    with closing(Workers(setup)) as workers:
        try:
            if FORKS_SAFELY:
                subject.prepare(setup)
            workers.start(os.getpid).result()
        except Exception as error:
            reply = SweepReply(error=repr(error), missing_module=error.name if isinstance(error, ImportError) else None)
        else:
            reply = SweepReply(tuple(_findings(Bench(setup, workers))))
    setup.reply.write_bytes(msgspec.json.encode(reply))
    os._exit(0)  # an orderly exit takes torch half a second


def _findings(bench: Bench) -> Iterator[Finding]:
    try:
        trace = _rehearse(bench)
    except (Died, Hung) as error:
        trace = inconclusive(f"with no fault at all, save or load failed: {error}")
    if isinstance(trace, Finding):
        yield trace.named("round_trip")
        return
    yield passed("load gives what was saved").named("round_trip")
    kills = (
        bench.kill_from_outside(fault, trace.settled) if fault.tool == "outside" else bench.run(fault)
        for fault in plans.kills(trace)
    )
    patience = 0.25 + 3 * trace.seconds
    rivalries = (bench.run_two(pause, rival, patience) for pause, rival in plans.rivalries(trace))
    held = cache(
        lambda: bench.run(SaveFault("python", "hold", label=f"with the target held open for {HOLD_SECONDS} s"))
    )
    bench.reset()
    old_files = set(bench.sizes())
    checks: dict[str, Callable[[], Finding]] = {
        "kill": lambda: _survives(kills, "kills", trace, must_reach_writes=True),
        "disk_full": lambda: _survives(map(bench.run, plans.full_disks(trace)), "full disks", trace),
        "two_savers": lambda: _survives(rivalries, "overlaps with a second saver", trace),
        "held": lambda: _survives_a_hold(held()),
        "fsync": lambda: syncs_before_it_commits(trace),
        "retry": lambda: _retries(held(), trace, old_files),
    }
    yield from (check().named(name) for name, check in checks.items() if name in bench.setup.checks)


def _rehearse(bench: Bench) -> Trace | Finding:
    """Save old, and then new over it, with no fault. A finding means that there is nothing to sweep."""
    bench.reset()
    outcome, found = _round_trip(bench, "old")
    if (outcome.error or found.removeprefix("load raised ")).startswith(("TypeError", "AttributeError")):
        bench.setup = replace(bench.setup, path_as_str=True)
        bench.reset()
        if (second_try := _round_trip(bench, "old"))[1] == "old":
            outcome, found = second_try
    if outcome.error:
        return inconclusive(f"with no fault at all, save raised {outcome.error}")
    if not bench.sizes():
        return inconclusive("save wrote no file at or beside its path, so there was nothing to interrupt")
    if found.startswith("load raised"):
        made = sorted(os.listdir(bench.setup.work))
        hint = "" if bench.setup.name in made else f". The saver made {made[0]!r}: pass that as name="
        return inconclusive(f"with no fault at all, {found}{hint}")
    if found != "old":
        return failed(f"with no fault at all, old was saved and {_in_words(found)}")
    bench.keep_as_old()

    bench.reset()
    old_sizes = bench.sizes()
    before = {path: Path(path).read_bytes() for path in old_sizes}
    outcome, found = _round_trip(bench, "new")
    if outcome.error or found != "new":
        what = f"save raised {outcome.error}" if outcome.error else _in_words(found)
        return failed(f"with no fault at all, new was saved over old and {what}")
    if elsewhere := _state_elsewhere(bench, outcome):
        return inconclusive(
            f"{elsewhere}. That cannot be put back between faults, so none was tried; save all beside the given path"
        )
    # File names may hold a time or a process id, so the fsync finding needs files and operations from one save.
    system = _trace_system_calls(bench)
    if system is None:
        bench.reset()
        outcome = bench.workers.start(subject.save, bench.setup, "new", SaveFault("python")).result()
    sizes = bench.sizes()
    written = {path: size for path, size in sizes.items() if Path(path).read_bytes() != before.get(path)}
    in_memory = [path for path in written if path in before and _changed_in_memory(path, outcome, system)]
    settled = {*old_sizes.values(), *sizes.values()}
    return Trace(outcome.operations, system, written, settled, outcome.seconds, in_memory)


def _state_elsewhere(bench: Bench, save: SaveOutcome) -> str | None:
    """After a save of new: does what `load` gives rest on anything but the folder?"""
    _, reads = bench.workers.start(subject.load_and_list_reads, bench.setup).result()
    changed = {each.destination or each.path for each in save.operations if each.kind in ("write", "rename")}
    for path in sorted(reads & changed):
        if not Path(os.path.realpath(path)).is_relative_to(bench.setup.work):
            return f"save writes {path} and load reads it, outside the folder of the given path"
    bench.reset()
    found = bench.workers.start(subject.load, bench.setup).result()
    return (
        None if found == "old" else f"part of the state lies outside its folder: with the old one, {_in_words(found)}"
    )


def _changed_in_memory(path: str, save: SaveOutcome, system: list[Operation] | None) -> bool:
    operations = save.operations if system is None else system
    if any(each.destination and Path(path).is_relative_to(each.destination) for each in operations):
        return False
    was_written = any(each.kind == "write" and each.path == path for each in operations)
    return path in save.mapped or (system is not None and not was_written)


def _round_trip(bench: Bench, value: Value) -> tuple[SaveOutcome, str]:
    outcome, found, modules = bench.workers.start(subject.rehearse, bench.setup, value).result()
    if FORKS_SAFELY:
        subject.preload(modules)
    return outcome, found


def _in_words(found: str) -> str:
    return f"load gave {found}" if found in ("old", "new") else found


def _trace_system_calls(bench: Bench) -> list[Operation] | None:
    if FORKS_SAFELY and system_calls.installed():
        bench.reset()
        with suppress(RuntimeError):  # a container may forbid ptrace; the findings say which tools were used
            return bench.workers.start(subject.save, bench.setup, "new", SaveFault("strace")).result().operations
    return None


def _survives(cases: Iterable[SaveCase], what: str, trace: Trace, must_reach_writes: bool = False) -> Finding:
    """Stop at the first case that goes wrong. Only faults that are known to have fired count for a pass."""
    fired: Counter[str] = Counter()
    missed = []
    for case in cases:
        if case.problem:
            return failed(f"{case.fault.label}: {case.problem}", *map(str, trace.system or trace.python))
        if case.outcome.fired:
            fired[case.fault.tool] += 1
        elif case.fault.tool != "size_limit":  # those are guesses: a file's size may vary from save to save
            missed.append(case.fault.label)
    if missed:
        return inconclusive(f"a planned fault never fired: {missed[0]}", *missed[1:])
    if not fired:
        return inconclusive(f"the saver was never interrupted: no {what} could be made to reach it")
    if trace.changed_in_memory and must_reach_writes:
        name = Path(trace.changed_in_memory[0]).name
        return inconclusive(
            f"the saver changes {name} in place through mmap, where a kill can tear it and no fault can be aimed; "
            "write a new file, and rename it"
        )
    unreached = trace.native and set(fired) == {"python"}
    if unreached and must_reach_writes:
        return inconclusive("the saver was never interrupted while its native code wrote")
    reason = f"survived {fired.total()} {what}: " + ", ".join(f"{n} at {_TOOLS[tool]}" for tool, n in fired.items())
    if unreached:
        reason += " (none inside its native writes)"
    elif plans.was_sampled(trace):
        reason += f" (at a sample of up to {plans.MAX_WRITES} of its writes)"
    return passed(reason)


def _survives_a_hold(held: SaveCase) -> Finding:
    if held.problem:
        return failed(f"{held.fault.label}: {held.problem}")
    if not held.outcome.fired and held.outcome.returned:
        return not_applicable("the hold stopped none of the saver's calls")
    return passed("a held target stayed whole")


def _retries(held: SaveCase, trace: Trace, old_files: set[str]) -> Finding:
    def opens_old_file(operations: list[Operation]) -> bool:
        return any(operation.kind == "open" and operation.path in old_files for operation in operations)

    if not held.outcome.returned:
        return failed(f"retry is missing: {held.fault.label}, save failed with {held.outcome.error or held.problem}")
    if held.outcome.fired:
        if opens_old_file(held.outcome.operations) and not opens_old_file(trace.python):
            return failed(f"retry is missing: {held.fault.label}, save overwrites it in place, where a kill tears it")
        if held.problem:
            return failed(f"retry is missing: {held.fault.label}, {held.problem}")
        return passed(f"save succeeds {held.fault.label}")
    if any(operation.kind == "rename" and operation.destination in old_files for operation in trace.system or []):
        return inconclusive("retry is unknown: native code replaces the target, and only Windows can refuse that")
    return not_applicable("the saver was not seen to replace or delete a held file")

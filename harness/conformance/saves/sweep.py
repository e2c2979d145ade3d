"""The sweep itself: rehearse the saver, try each family of faults, and write down what was seen."""

import os
import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from harness.conformance.saves import plans, subject, system_calls
from harness.conformance.saves.bench import Bench, SaveCase
from harness.conformance.saves.durability import syncs_in
from harness.conformance.saves.model import Loaded, Operation, SaveFault, SaveOutcome, Setup, SweepReply, Value
from harness.conformance.saves.plans import SaveTrace
from harness.conformance.saves.python_calls import HOLD_SECONDS
from harness.conformance.saves.workers import Died, Hung, Workers
from harness.history.saver import BrokenSaves, HeldSave, SaverSeen
from harness.system.launch import FORKS_SAFELY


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
            reply = SweepReply(_observe(Bench(setup, workers)))
    setup.reply.write_bytes(msgspec.json.encode(reply))
    os._exit(0)  # an orderly exit takes torch half a second


def _observe(bench: Bench) -> SaverSeen:
    try:
        trace = _rehearse(bench)
    except (Died, Hung) as error:
        return SaverSeen(obstacle=f"with no fault at all, save or load failed: {error}")
    if isinstance(trace, SaverSeen):
        return trace
    patience, asked = 0.25 + 3 * trace.seconds, bench.setup.checks
    families = {
        "kill": (
            bench.kill_from_outside(fault, trace.settled) if fault.tool == "outside" else bench.run(fault)
            for fault in plans.kills(trace)
        ),
        "disk_full": map(bench.run, plans.full_disks(trace)),
        "two_savers": (bench.run_two(pause, rival, patience) for pause, rival in plans.rivalries(trace)),
    }
    return SaverSeen(
        operations=[str(operation) for operation in trace.system or trace.python],
        native=trace.native,
        writes_sampled=plans.MAX_WRITES if plans.was_sampled(trace) else None,
        changed_in_memory=[Path(path).name for path in trace.changed_in_memory],
        asked=asked,
        broken={name: _until_damage(cases) for name, cases in families.items() if name in asked},
        held=_held_save(bench, trace) if "held" in asked or "retry" in asked else None,
        syncs=syncs_in(trace) if "fsync" in asked else None,
    )


def _rehearse(bench: Bench) -> SaveTrace | SaverSeen:
    """Save old, and then new over it, with no fault. With no trace, there is nothing to sweep."""
    bench.reset()
    outcome, found = _round_trip(bench, "old")
    wrote, made = bool(bench.sizes()), sorted(os.listdir(bench.setup.work))
    if outcome.error or found.error:  # some savers refuse a Path
        bench.setup = replace(bench.setup, path_as_str=True)
        bench.reset()
        if (second_try := _round_trip(bench, "old"))[1].value == "old":
            (outcome, found), wrote = second_try, bool(bench.sizes())
    if outcome.error:
        return SaverSeen(obstacle=f"with no fault at all, save raised {outcome.error}")
    if not wrote:
        return SaverSeen(obstacle="save wrote no file at or beside its path, so there was nothing to interrupt")
    if found.error:
        hint = "" if bench.setup.name in made else f". The saver made {made[0]!r}: pass that as name="
        return SaverSeen(obstacle=f"with no fault at all, {found}{hint}")
    if found.value != "old":
        return SaverSeen(wrong_value=f"with no fault at all, old was saved and {found}")
    bench.keep_as_old()

    bench.reset()
    old_sizes = bench.sizes()
    before = {path: Path(path).read_bytes() for path in old_sizes}
    outcome, found = _round_trip(bench, "new")
    if outcome.error or found.value != "new":
        what = f"save raised {outcome.error}" if outcome.error else found
        return SaverSeen(wrong_value=f"with no fault at all, new was saved over old and {what}")
    if elsewhere := _state_elsewhere(bench, outcome):
        advice = "That cannot be put back between faults, so none was tried; save all beside the given path"
        return SaverSeen(obstacle=f"{elsewhere}. {advice}")
    # File names may hold a time or a process id, so the fsync finding needs files and operations from one save.
    system = _trace_system_calls(bench)
    if system is None:
        bench.reset()
        outcome = bench.workers.start(subject.save, bench.setup, "new", SaveFault("python")).result()
    sizes = bench.sizes()
    written = {path: size for path, size in sizes.items() if Path(path).read_bytes() != before.get(path)}
    in_memory = [path for path in written if path in before and _changed_in_memory(path, outcome, system)]
    settled = {*old_sizes.values(), *sizes.values()}
    return SaveTrace(outcome.operations, system, written, settled, outcome.seconds, in_memory)


def _state_elsewhere(bench: Bench, save: SaveOutcome) -> str | None:
    """After a save of new: does what `load` gives rest on anything but the folder?"""
    _, reads = bench.workers.start(subject.load_and_list_reads, bench.setup).result()
    changed = {each.destination or each.path for each in save.operations if each.kind in ("write", "rename")}
    for path in sorted(reads & changed):
        if not Path(os.path.realpath(path)).is_relative_to(bench.setup.work):
            return f"save writes {path} and load reads it, outside the folder of the given path"
    bench.reset()
    found = bench.workers.start(subject.load, bench.setup).result()
    return None if found.value == "old" else f"part of the state lies outside its folder: with the old one, {found}"


def _changed_in_memory(path: str, save: SaveOutcome, system: list[Operation] | None) -> bool:
    operations = save.operations if system is None else system
    if any(each.destination and Path(path).is_relative_to(each.destination) for each in operations):
        return False
    was_written = any(each.kind == "write" and each.path == path for each in operations)
    return path in save.mapped or (system is not None and not was_written)


def _round_trip(bench: Bench, value: Value) -> tuple[SaveOutcome, Loaded]:
    outcome, found, modules = bench.workers.start(subject.rehearse, bench.setup, value).result()
    if FORKS_SAFELY:
        subject.preload(modules)
    return outcome, found


def _trace_system_calls(bench: Bench) -> list[Operation] | None:
    if FORKS_SAFELY and system_calls.installed():
        bench.reset()
        with suppress(RuntimeError):  # a container may forbid ptrace; the findings say which tools were used
            return bench.workers.start(subject.save, bench.setup, "new", SaveFault("strace")).result().operations
    return None


def _until_damage(cases: Iterable[SaveCase]) -> BrokenSaves:
    fired: Counter[str] = Counter()
    missed, damage = [], None
    for case in cases:
        if case.problem:
            damage = f"{case.fault.label}: {case.problem}"
            break
        if case.outcome.fired:
            fired[case.fault.tool] += 1
        elif case.fault.tool != "size_limit":  # those are guesses: a file's size may vary from save to save
            missed.append(case.fault.label)
    return BrokenSaves(fired=dict(fired), missed=missed, damage=damage)


def _held_save(bench: Bench, trace: SaveTrace) -> HeldSave:
    bench.reset()
    old_files = set(bench.sizes())

    def opens_old_file(operations: list[Operation]) -> bool:
        return any(operation.kind == "open" and operation.path in old_files for operation in operations)

    case = bench.run(SaveFault("python", "hold", label=f"with the target held open for {HOLD_SECONDS} s"))
    return HeldSave(
        label=case.fault.label,
        refused=case.outcome.fired,
        returned=case.outcome.returned,
        error=case.outcome.error,
        damage=case.problem,
        fell_back_to_overwriting=opens_old_file(case.outcome.operations) and not opens_old_file(trace.python),
        replaces_natively=any(each.kind == "rename" and each.destination in old_files for each in trace.system or []),
    )

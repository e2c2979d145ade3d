from collections import Counter
from collections.abc import Sequence

from faulty_envs.kinds import KINDS
from harness.checks.common import counted
from harness.history.events import Born, Fault, Iteration
from harness.history.model import History
from harness.history.probe_events import ProcessEnded, ScriptBegan
from harness.history.verdict import Finding, inconclusive, not_applicable, passed
from harness.measures.targets import gives
from harness.scenario.model import ANY_ENV, Scenario


def faults_fired(history: History) -> Finding:
    """The faults that the scenario asks for really happened."""
    fired = history.of(Fault)
    if not fired and not history.of(Born) and not gives(history, Iteration):  # nothing shows that an env was ever used
        return inconclusive(f"no fault fired: {_why_unseen(history)}")
    if missing := still_missing(history.scenario, fired):
        opening = "too few faults fired" if fired else "the fault never fired"
        return inconclusive(f"{opening}: {missing[0]}", *missing[1:20])
    if not fired:
        return not_applicable("the scenario has no faults")
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(fault.kind for fault in fired).items())
    return passed(f"{counted(len(fired), 'fault')} fired: {kinds}")


def _why_unseen(history: History) -> str:
    env = history.scenario.env
    if gives(history, ProcessEnded) and not history.of(ScriptBegan):
        return "the probes never attached; the command must start a Python that reads PYTHONPATH, so no -I, -E or -S"
    if env == ANY_ENV:
        return "the script never made and reset a Gymnasium or PettingZoo env; name any other as `env: module:Class`"
    return f"the script never made and reset {env}; leave `env` out to use the envs that it does make"


def still_missing(scenario: Scenario, fired: Sequence[Fault], *, before_close: bool = False) -> list[str]:
    """What has yet to fire. With `before_close`, the planned `close` faults count as sure to come."""
    spec, wanted = scenario.faults, scenario.expect.min_faults
    entries = {fault.entry for fault in fired}
    families = Counter(fault.nature.family for fault in fired)
    missing = []
    for index, entry in enumerate(spec.plan):
        if index not in entries and before_close and entry.at == "close":
            families[KINDS[entry.kind].family] += scenario.workers if entry.worker is None else 1
        elif index not in entries:
            who = "any worker" if entry.worker is None else f"worker {entry.worker}, life {entry.life}"
            missing.append(f"plan[{index}] ({entry.kind} at {entry.at} {entry.n}, {who}) did not fire")
    if wanted is None:
        wanted = dict.fromkeys(sorted(KINDS[kind].family for kind in spec.kinds), 1)
    if isinstance(wanted, dict):
        missing += [f"{families[f]} of {n} {f} faults" for f, n in wanted.items() if families[f] < n]
    elif families.total() < wanted:
        missing.append(f"{families.total()} of {wanted} faults")
    if spec.kinds and not families.total() and not missing:
        missing.append("0 of 1 faults")
    return missing

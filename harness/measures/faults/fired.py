"""Which faults fired, and which of those that the scenario asks for did not."""

from collections import Counter
from collections.abc import Sequence

from faulty_envs.kinds import KINDS
from harness.history.events import Born, Fault, Iteration
from harness.history.language_events import RewardFound
from harness.history.model import History
from harness.history.probe_events import ProcessEnded, ScriptBegan
from harness.measures import NoSubject, Unmeasurable
from harness.measures.rewards import why_nothing_was_scored
from harness.measures.targets import gives, run_to_recover
from harness.scenario.model import ANY_ENV, Scenario


def hits(history: History) -> list[Fault]:
    """The faults that a worker has to get over. One at `close` asks only for a clean shutdown."""
    return [fault for fault in history.of(Fault) if fault.is_hit]


def blows(history: History) -> list[Fault]:
    return [fault for fault in history.of(Fault) if fault.is_blow]


def hits_to_recover_from(history: History) -> list[Fault]:
    return hits(run_to_recover(history))


def fired_faults(history: History) -> list[Fault]:
    fired = history.of(Fault)
    if not fired and not history.of(Born) and not gives(history, Iteration):  # nothing shows that an env was ever used
        raise Unmeasurable(f"no fault fired: {why_no_env_was_seen(history)}")
    if not fired and not missing_faults(history):
        raise NoSubject("the scenario has no faults")
    return fired


def missing_faults(history: History) -> list[str]:
    return still_missing(history.scenario, history.of(Fault))


def all_fired_by(history: History, t: float) -> bool:
    return not still_missing(history.scenario, [f for f in history.of(Fault) if f.t <= t], before_close=True)


def why_no_env_was_seen(history: History) -> str:
    env = history.scenario.env
    if gives(history, ProcessEnded) and not history.of(ScriptBegan):
        return "the probes never attached; the command must start a Python that reads PYTHONPATH, so no -I, -E or -S"
    if history.scenario.reward or history.of(RewardFound):
        return why_nothing_was_scored(history)
    if env == ANY_ENV:
        return (
            "the script never made and reset a Gymnasium or PettingZoo env; name any other as `env: module:Class`, "
            "or a reward function as `reward: module:function`"
        )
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

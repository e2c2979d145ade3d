"""What the last step of an episode depends on. `frozen/bootstrapping.py` has the experiment."""

from harness.history.model import History
from harness.measures import NoSubject, measure, tolerances
from harness.measures.audit.episode_ends import base_with_whole_episodes, ends_met
from harness.measures.audit.frozen.bootstrapping import Bootstraps, ends_experiment
from harness.measures.audit.frozen.rewards import demand_a_look_at_values

_NEVER = "the env has no {}: its `step` always returns False for that"


@measure
def bootstraps_with_terminations(history: History) -> Bootstraps:
    if ends_met(history).never == "termination":
        raise NoSubject(_NEVER.format("termination"))
    return _bootstraps(history)


@measure
def bootstraps_with_truncations(history: History) -> Bootstraps:
    ends = ends_met(history)
    if ends.never == "truncation" and not ends.scripts_limit:
        raise NoSubject(_NEVER.format("truncation"))
    bootstraps = _bootstraps(history)
    if ends.terminations >= tolerances.FEWEST_ENDS and not ends.truncations and not ends.time_limit:
        raise NoSubject("the env has no truncation")
    return bootstraps


def _bootstraps(history: History) -> Bootstraps:
    base = base_with_whole_episodes(history)
    demand_a_look_at_values(base)
    return ends_experiment(base).bootstraps

"""The checks of an audit. A cause comes before what it causes, since the report leads with the first failure."""

from harness.checks.audit.all_weights_train import all_weights_train
from harness.checks.audit.bootstraps_on_truncation import bootstraps_on_truncation
from harness.checks.audit.credit_stays_in_episode import credit_stays_in_episode
from harness.checks.audit.distinct_seeds import distinct_seeds
from harness.checks.audit.gradients_cleared import gradients_cleared
from harness.checks.audit.no_filler_steps import no_filler_steps
from harness.checks.audit.rewards_aligned import rewards_aligned
from harness.checks.audit.rewards_used import rewards_used
from harness.checks.audit.stops_at_termination import stops_at_termination
from harness.checks.audit.survives_episode_ends import survives_episode_ends
from harness.checks.audit.targets_follow import targets_follow
from harness.checks.evidence import Check

CHECKS: dict[str, Check] = {
    check.__name__: check
    for check in (
        survives_episode_ends,
        rewards_used,
        rewards_aligned,
        credit_stays_in_episode,
        stops_at_termination,
        bootstraps_on_truncation,
        no_filler_steps,
        all_weights_train,
        gradients_cleared,
        targets_follow,
        distinct_seeds,
    )
}

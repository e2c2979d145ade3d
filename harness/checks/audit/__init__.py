"""The checks of an audit. Each is the function of its name, in the file of its name."""

from harness.checks.evidence import ImportedOnUse

#: A cause comes before what it causes, since the report leads with the first failure.
NAMES = (
    "survives_episode_ends",
    "sees_latest_observation",
    "memory_stays_in_episode",
    "samples_independent",
    "rewards_used",
    "trains_on_completions",
    "rewards_aligned",
    "credit_stays_in_episode",
    "credit_stays_in_group",
    "finite_on_ties",
    "stops_at_termination",
    "bootstraps_on_truncation",
    "no_filler_steps",
    "targets_detached",
    "actions_aligned",
    "learns_as_it_acts",
    "update_seeks_reward",
    "old_policy_stays",
    "reference_fixed",
    "all_weights_train",
    "gradients_cleared",
    "targets_apart",
    "targets_follow",
    "statistics_follow",
    "critics_differ",
    "replay_fresh",
    "actions_in_bounds",
    "exploration_independent",
    "ranks_agree",
    "distinct_seeds",
)

CHECKS = ImportedOnUse(__name__, NAMES)

"""The scenario's envs, as creators that the small trainer finds by name. Its fork server imports this."""

from typing import Any

from faulty_envs import journal
from harness.registry.creators import EnvContext
from harness.targets.envs import current_scenario, make_env, make_eval_env


def training_env(config: EnvContext) -> Any:
    return make_env(config.worker_index, config.vector_index)


def evaluation_env() -> Any:
    return make_eval_env()


if journal.run_dir():
    current_scenario()  # once, and not in each replacement

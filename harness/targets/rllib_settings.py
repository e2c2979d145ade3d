"""From a scenario's options to RLlib's config. RLlib takes any key in silence, so those that do nothing are refused."""

import math
import re
from typing import Any

from ray._common.deprecation import DEPRECATED_VALUE
from ray.rllib.algorithms.appo import APPOConfig
from ray.rllib.algorithms.ppo import PPOConfig

from faulty_envs.convert import convert, suggest
from faulty_envs.errors import ConfigError
from harness.scenario.model import Scenario

_LINEAR_MODEL = {"fcnet_hiddens": [32], "fcnet_activation": "linear", "vf_share_layers": True}
#: Keys that something else sets, and would override.
_SET_ELSEWHERE = {
    "env": "the scenario's env",
    "env_config": "the scenario's env_config",
    "num_env_runners": "the scenario's workers",
    "num_envs_per_env_runner": "the scenario's envs_per_worker",
    "train_batch_size": "options.train_batch_size",
    "model": "options.config.model_config",
    "lr_schedule": "options.config.lr",
    "entropy_coeff_schedule": "options.config.entropy_coeff",
}
_OLD_STACK_ONLY = re.compile(
    r"eager_.*|.*tf_session_args|enable_tf1_exec_eagerly|num_gpus|_fake_gpus|remote_worker_envs|remote_env_batch_wait_ms"
    r"|sample_collector|preprocessor_pref|observation_filter|observation_fn|sampler_perf_stats_ema_coef|render_env"
    r"|optimizer|opt_type|decay|momentum|epsilon|policy_map_capacity|policy_states_are_swappable|replay_proportion"
    r"|replay_buffer_num_slots|num_multi_gpu_tower_stacks|minibatch_buffer_size|learner_queue_timeout"
)


def training_config(scenario: Scenario, algorithm: str, options: Any) -> Any:
    """The algorithm on the scenario's workers, with the defaults that `options.defaults` names."""
    config: Any = PPOConfig() if algorithm == "ppo" else APPOConfig().learners(num_learners=0)
    config.env_runners(num_env_runners=scenario.workers, num_envs_per_env_runner=scenario.envs_per_worker)
    if options.defaults == "rllib":
        return config
    config.training(lr=3e-4).rl_module(model_config=_LINEAR_MODEL)
    if algorithm == "appo":
        return config.training(vf_loss_coeff=0.05, entropy_coeff=0.005).reporting(min_time_s_per_iteration=1)
    length = options.config.get("rollout_fragment_length", options.fragment_length)
    if not isinstance(length, int) or length < 1:
        length = 200
    steps_per_env = math.ceil(1400 / length) * length  # RLlib wants whole fragments
    batch = steps_per_env * scenario.workers * scenario.envs_per_worker
    config.training(num_epochs=6, train_batch_size_per_learner=batch, vf_loss_coeff=0.01)
    batch_is_given = options.train_batch_size or "train_batch_size_per_learner" in options.config
    return config.env_runners(rollout_fragment_length="auto" if batch_is_given else length)


def apply_options(config: Any, options: Any) -> None:
    for key in options.config:
        if problem := _why_useless(config, key):
            raise ConfigError(f"options.config.{key}", problem)
    named = {
        "lr": options.lr,
        "gamma": options.gamma,
        "num_epochs": options.epochs,
        "rollout_fragment_length": options.fragment_length,
        "train_batch_size_per_learner": options.train_batch_size,
        "restart_failed_env_runners": options.restart_failed_workers,
        "restart_failed_sub_environments": options.restart_failed_sub_environments,
        "sample_timeout_s": options.worker_timeout_s,
        "max_num_env_runner_restarts": options.max_restarts,
        "delay_between_env_runner_restarts_s": options.delay_between_env_runner_restarts_s,
    }
    settings = {key: value for key, value in named.items() if value is not None}
    settings |= {key: _as_meant(config, key, value) for key, value in options.config.items()}
    try:
        if "model_config" in settings:
            config.rl_module(model_config=settings.pop("model_config"))
        config.update_from_dict(settings)
        config.copy().validate()
    except (ValueError, TypeError) as error:
        raise ConfigError("options", f"RLlib refuses them: {error}") from None


def _as_meant(config: Any, spelling: str, value: Any) -> Any:
    """RLlib would take a quoted `false` for true, and stumble over a quoted number in the middle of training."""
    default = getattr(config, config._translate_special_keys(spelling, warn_deprecated=False), None)
    if not isinstance(value, str) or value == "auto" or type(default) not in (bool, int, float):
        return value
    return convert(value, type(default), f"options.config.{spelling}")


def _why_useless(config: Any, spelling: str) -> str | None:
    key, stored = config._translate_special_keys(spelling, warn_deprecated=False), vars(config)
    if key in _SET_ELSEWHERE:
        return f"would do nothing here; set {_SET_ELSEWHERE[key]}"
    if key == "callbacks_class":
        return "would replace the callbacks through which the harness watches RLlib"
    if _OLD_STACK_ONLY.fullmatch(key):
        return "would do nothing: only RLlib's old API stack reads it"
    if key in stored:
        is_deprecated = isinstance(stored[key], int) and stored[key] == DEPRECATED_VALUE
        return "would do nothing: RLlib has deprecated it" if is_deprecated else None
    if key == "model_config" or getattr(getattr(type(config), key, None), "fset", None):
        return None
    if callable(getattr(config, key, None)):
        return "is a method of RLlib's config; give its arguments as keys of their own"
    return f"is no key of RLlib's config; {suggest(key, stored)}"

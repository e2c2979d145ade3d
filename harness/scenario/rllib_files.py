"""Read RLlib's experiment files, `name: {env, run, stop, config}`, as scenarios."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from faulty_envs.convert import convert
from faulty_envs.errors import ConfigError
from faulty_envs.rllib_config import as_rllib_reads
from faulty_envs.spec import Count, FaultSpec, Positive, Seconds
from harness.scenario.model import Scenario

_CRASHING = r"((ray\.)?rllib\.examples\.[\w.]+|faulty_envs)[.:](MultiAgent)?CartPoleCrashing"
_FAULT_KEYS = set(FaultSpec.__struct_fields__) - {"seed", "plan"}  # another env may well have those two of its own
_SECONDS = 900  # RLlib needs minutes, and its files seldom set a time
_WORKERS = ("num_env_runners", "num_rollout_workers", "num_workers")
_SUB_ENVS = ("num_envs_per_env_runner", "num_envs_per_worker")
#: Each of our options, and RLlib's spellings of it, newest first.
_SHARED_OPTIONS = {
    "lr": ("lr",),
    "gamma": ("gamma",),
    "restart_failed_workers": ("restart_failed_env_runners", "recreate_failed_env_runners", "recreate_failed_workers"),
    "restart_failed_sub_environments": ("restart_failed_sub_environments",),
}
_RLLIB_OPTIONS = {
    "epochs": ("num_epochs", "num_sgd_iter"),
    "train_batch_size": ("train_batch_size_per_learner", "train_batch_size"),
    "worker_timeout_s": ("sample_timeout_s",),
    "max_restarts": ("max_num_env_runner_restarts", "max_num_worker_restarts"),
    "delay_between_env_runner_restarts_s": ("delay_between_env_runner_restarts_s", "delay_between_worker_restarts_s"),
}
_RLLIB_CONFIG = {
    "ignore_env_runner_failures": ("ignore_env_runner_failures", "ignore_worker_failures"),
    "env_runner_health_probe_timeout_s": ("env_runner_health_probe_timeout_s", "worker_health_probe_timeout_s"),
    "env_runner_restore_timeout_s": ("env_runner_restore_timeout_s", "worker_restore_timeout_s"),
    "minibatch_size": ("minibatch_size", "sgd_minibatch_size"),
    "entropy_coeff": ("entropy_coeff_schedule", "entropy_coeff"),
    "lambda_": ("lambda_", "lambda"),
    **{key: (key,) for key in ("rollout_fragment_length", "vf_loss_coeff", "batch_mode")},
    **{key: (key,) for key in ("clip_param", "grad_clip", "use_kl_loss", "kl_coeff", "kl_target")},
}
_MODEL_KEYS = ("fcnet_hiddens", "fcnet_activation", "vf_share_layers")


def holds_experiments(document: object) -> bool:
    return isinstance(document, Mapping) and any(
        name not in Scenario.__struct_fields__ and isinstance(body, Mapping) and ("run" in body or "config" in body)
        for name, body in document.items()
    )


class Experiment:
    """Each key that is used is taken out, so what is left was ignored."""

    def __init__(self, name: str, body: object, target: str) -> None:
        self._name = name
        self._top = _section(body, name)
        self._config = _section(self._top.pop("config", None), f"{name}.config")
        self._stop = dict(_flat(_section(self._top.pop("stop", None), f"{name}.stop"), "/"))
        self._left_in_env: list[str] = []
        self._notes: list[str] = []
        self.data: dict[str, Any] = {"name": name, "target": target, "algorithm": self._top.pop("run", None)}
        if self.data["algorithm"] is None:
            self._notes.append(f"{name}.run names no algorithm, so the target's first is used")
        self._read_env()
        self._read_workers()
        self._read_stop()
        self._read_options(target)

    @property
    def notices(self) -> list[str]:
        left = {**self._top, "config": self._config, "stop": self._stop}
        ignored = [key for key, _ in _flat(left, ".")] + self._left_in_env
        return [*(f"ignored {self._name}.{key}" for key in ignored), *self._notes]

    def _read_env(self) -> None:
        env = self._top.pop("env", None) or self._config.pop("env", None)
        if not isinstance(env, str):
            raise ConfigError(f"{self._name}.env", "is required, as text")
        crashing, where = re.fullmatch(_CRASHING, env), f"{self._name}.config.env_config"
        outer = _section(self._config.pop("env_config", None), where)
        inner = _section(outer.pop("config", None), f"{where}.config")
        faults: dict[str, Any] = {"p_crash": 0.005} if crashing else {}  # the default of RLlib's class
        for prefix, keys in (("env_config", outer), ("env_config.config", inner)):
            for key in list(keys):
                near = get_close_matches(str(key), FaultSpec.__struct_fields__ if crashing else _FAULT_KEYS, 1, 0.8)
                if near and (crashing or key == near[0]):
                    faults[key] = keys.pop(key)  # a misspelt one is refused later, and not dropped
                elif near:
                    self._notes.append(f"{self._name}.config.{prefix}.{key} goes to the env; the fault is {near[0]}")
                elif crashing and key == "num_agents" and crashing[3]:
                    self.data["num_agents"] = convert(keys.pop(key), Positive, f"{where}.num_agents")
                elif crashing:
                    self._left_in_env.append(f"config.{prefix}.{key}")
        try:
            self.data["faults"] = convert(as_rllib_reads(faults), FaultSpec)
        except ConfigError as error:
            raise error.under(where) from None
        if not crashing:
            is_class_path = re.fullmatch(r"([\w.]+)\.([A-Za-z_]\w*)", env)
            self.data["env"] = ":".join(is_class_path.groups()) if is_class_path else env
            self.data["env_config"] = outer | ({"config": inner} if inner else {})

    def _read_workers(self) -> None:
        workers = self._take(_WORKERS, Count)
        if workers == 0:
            self._notes.append(f"{self._name} asks for no workers, and gets 1: the driver's env has no faults")
        self.data["workers"] = 2 if workers is None else max(workers, 1)  # 2 is RLlib's default
        self.data["envs_per_worker"] = self._take(_SUB_ENVS, Positive)
        self.data["seed"] = self._take(("seed",), Count)

    def _read_stop(self) -> None:
        budget, expect = self.data["budget"], self.data["expect"] = {"seconds": float(_SECONDS)}, dict[str, float]()
        for key in list(self._stop):
            last, where = key.rpartition("/")[2], f"{self._name}.stop.{key}"
            if self._stop[key] is None:
                continue
            if last in ("episode_return_mean", "episode_reward_mean"):  # RLlib sums over the agents
                expect["min_return"] = convert(self._stop.pop(key), float, where) / self.data.get("num_agents", 1)
            elif last in ("num_env_steps_sampled_lifetime", "num_env_steps_sampled", "timesteps_total"):
                budget["env_steps"] = convert(self._stop.pop(key), Count, where)
            elif last == "time_total_s":
                budget["seconds"] = convert(self._stop.pop(key), Seconds, where)

    def _read_options(self, target: str) -> None:
        """Batch sizes and the like were tuned for RLlib, so no other trainer gets them."""
        known = {"reference": _SHARED_OPTIONS, "rllib": _SHARED_OPTIONS | _RLLIB_OPTIONS}.get(target, {})
        has_schedule = isinstance(self._config.get("lr"), list) or self._config.get("lr_schedule")
        if has_schedule:  # the option takes one number
            known = {ours: theirs for ours, theirs in known.items() if ours != "lr"}
        self.data["options"] = {ours: self._take(theirs) for ours, theirs in known.items()}
        if target == "rllib":
            passed = {ours: self._take(theirs) for ours, theirs in _RLLIB_CONFIG.items()}
            passed |= {"lr": self._take(("lr_schedule", "lr")), "model_config": self._take_model() or None}
            config = {key: value for key, value in passed.items() if value is not None}
            self.data["options"] |= {"defaults": "rllib", "config": config}

    def _take_model(self) -> dict[str, Any]:
        taken: dict[str, Any] = {}
        for spelling in ("model", "model_config"):
            model = _section(self._config.get(spelling), f"{self._name}.config.{spelling}")
            taken |= {key: model.pop(key) for key in _MODEL_KEYS if key in model}
            self._config[spelling] = model
        return taken

    def _take(self, spellings: tuple[str, ...], kind: Any = Any) -> Any:
        for key in spellings:
            if (value := self._config.pop(key, None)) is not None:
                return convert(value, kind, f"{self._name}.config.{key}")
        return None


def _section(value: object, key: str) -> dict[str, Any]:
    return {} if value is None else convert(value, dict[str, Any], key)


def _flat(data: Mapping[str, Any], separator: str) -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}{separator}{inner}", item) for inner, item in _flat(value, separator))
        else:
            yield str(key), value

"""Read one of RLlib's Python experiment files, which leave an `AlgorithmConfig` in `config`, as its YAML files are.

The file runs in a child process, since importing Ray here would fix its settings. It may not start Ray.
"""

import dataclasses
import json
import os
import runpy
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn

from faulty_envs.errors import ConfigError
from harness.private_ray import private_environment
from harness.system.launch import Launch, python_calling
from harness.system.tree import run_to_end

_SECONDS = 120.0
_AS_A_SCRIPT = "to test a training script, give it as a scenario's command"


def read_python_experiment(path: Path, source: bytes) -> dict[str, Any]:
    if b"rllib" not in source:
        raise ConfigError("", f"is Python, and not one of RLlib's experiment files; {_AS_A_SCRIPT}")
    if not find_spec("ray"):
        raise ConfigError("", 'only RLlib can read a Python experiment file; run: pip install "rl-harness[rllib]"')
    with private_environment() as environment:
        folder = Path(environment["RAY_TMPDIR"])
        output, answer = folder / "output.txt", folder / "answer.json"
        command = (*python_calling(__name__), str(path.absolute()), str(answer))
        status = run_to_end(Launch(str(output), environment, command, folder=os.getcwd(), litter=str(folder)), _SECONDS)
        if not answer.exists():
            last_lines = output.read_text(encoding="utf-8", errors="replace").strip().splitlines()[-1:]
            cause = f"it did not end within {_SECONDS:g} s" if status is None else "".join(last_lines)
            raise ConfigError("", f"RLlib could not read it: {cause}")
        experiment = json.loads(answer.read_text(encoding="utf-8"))
    if "error" in experiment:
        raise ConfigError("", experiment["error"])
    return {path.stem: experiment}


def main() -> None:
    path, answer = map(Path, sys.argv[1:])
    try:
        experiment = _experiment(_run(path))
    except ConfigError as error:
        experiment = {"error": str(error)}
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        where = f"line {lines[-1]}: " if lines else ""
        experiment = {"error": f"{where}{type(error).__name__}: {' '.join(str(error).split())}"}
    answer.write_text(json.dumps(experiment, default=repr, skipkeys=True), encoding="utf-8")
    os._exit(0)  # an orderly exit takes torch and Ray seconds


def _run(path: Path) -> dict[str, Any]:
    import ray

    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise ConfigError(
            "", f'starts Ray as it is read; move that under `if __name__ == "__main__"`, or {_AS_A_SCRIPT}'
        )

    ray.init = refuse
    sys.argv[:] = [str(path)]  # many of these files parse their command line
    sys.path[:0] = [str(path.parent), os.getcwd()]
    return runpy.run_path(str(path), run_name=path.stem)


def _experiment(names: dict[str, Any]) -> dict[str, Any]:
    from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

    config = names.get("config", names.get("base_config"))
    if not isinstance(config, AlgorithmConfig):
        raise ConfigError("config", f"the file must leave an AlgorithmConfig under this name; {_AS_A_SCRIPT}")
    settings: dict[str, Any] = _changed(config) | {"env": _env_name(config)}
    try:
        json.dumps(config.env_config)
    except TypeError as error:
        raise ConfigError("config.env_config", f"must be plain data, since the run stores it: {error}") from None
    if dataclasses.is_dataclass(model := settings.get("model_config")):
        settings["model_config"] = _changed(model)
    if "model" in settings:
        settings["model"] = _differences(settings["model"], type(config)().model)
    arguments = names.get("args")  # of RLlib's own parser, whose defaults newer files set in place of `stop`
    stop = {
        "episode_return_mean": getattr(arguments, "stop_reward", None),
        "num_env_steps_sampled_lifetime": getattr(arguments, "stop_timesteps", None),
    }
    stop = names.get("stop", {key: value for key, value in stop.items() if value is not None})
    return {"run": type(config).__name__.removesuffix("Config"), "stop": stop, "config": settings}


def _changed(settings: Any) -> dict[str, Any]:
    """What the file set. RLlib keeps some settings behind properties, under a name with an underscore."""
    differences = _differences(vars(settings), vars(type(settings)()))
    return {key.lstrip("_"): value for key, value in differences.items()}


def _differences(given: dict[str, Any], default: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if key not in default or value != default[key]}


def _env_name(config: Any) -> str | None:
    """A name by which other processes find the env. Tune's registry exists only in this one."""
    from ray.rllib.env.env_context import EnvContext
    from ray.rllib.env.multi_agent_env import MultiAgentEnv
    from ray.tune.registry import ENV_CREATOR, _global_registry

    creator = config.env
    if isinstance(creator, str) and _global_registry.contains(ENV_CREATOR, creator):
        creator = _global_registry.get(ENV_CREATOR, creator)
    if creator is None or isinstance(creator, str):
        return creator
    if "<" not in getattr(creator, "__qualname__", "<"):
        return f"{creator.__module__}:{creator.__qualname__}"
    without_delay = {key: value for key, value in config.env_config.items() if key != "init_time_s"}
    env = creator(EnvContext(without_delay, worker_index=0))
    several = isinstance(env, MultiAgentEnv)
    if type((env.envs[0] if hasattr(env, "envs") else env).unwrapped).__name__ == "CartPoleCrashing":
        return f"faulty_envs:{'MultiAgent' if several else ''}CartPoleCrashing"
    raise ConfigError("config.env", "is made by a lambda, which no other process can find; register a class or a def")

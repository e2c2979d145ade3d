"""init and schema."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from harness.report import text
from harness.scenario.loading import load_one
from harness.scenario.model import ScenarioError
from harness.scenario.schema import json_schema
from harness.scenario.starter import SCENARIO_FILE, starter_files


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Where to write.")] = Path(),
    env: Annotated[str, typer.Option(help="A Gymnasium id or module:attr.")] = "CartPole-v1",
    target: Annotated[str, typer.Option(help="The stack, if there is no script.")] = "reference",
) -> None:
    """Write a first scenario and test for your env or script. Nothing is overwritten.

    \b
    Examples:
      rl-harness init --env my_package.envs:Warehouse
      rl-harness init --env LunarLander-v3 -- python train.py
    """
    from harness.targets import NEVER_RESTART

    scenario = load_one({"env": env}, target=None if context.obj else target, command=context.obj)
    if not context.obj:
        _check_names(env, target, folder)
    gives_up = scenario.scenario.target in (*NEVER_RESTART, "command")
    files = starter_files(env, target, context.obj, "fails_fast" if gives_up else "recovers")
    if taken := [folder / name for name in files if (folder / name).exists()]:
        raise ScenarioError(f"{taken[0]}: exists already; move it, or give another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_text(content, encoding="utf-8")
            print(f"wrote {folder / name}")
    except OSError as error:
        raise ScenarioError(f"{folder}: cannot be written to: {error.strerror}") from None
    print(f"next: {text.command('run', str(folder / SCENARIO_FILE))}, or pytest")


def _check_names(env: str, target: str, folder: Path) -> None:
    from faulty_envs.errors import ConfigError
    from harness import targets
    from harness.registry import RegistryError, default_registry

    sys.path[:0] = [str(folder.absolute()), str(Path.cwd())]
    try:
        default_registry().env(env)
        targets.find(target)
    except (RegistryError, ConfigError) as error:
        raise ScenarioError(str(error)) from None


def schema() -> None:
    """Print a JSON Schema of scenario files, for your editor.

    \b
    Example:
      rl-harness schema > scenario.schema.json
    """
    print(json.dumps(json_schema(), indent=2))

"""init and schema."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.common import Reach, Reward
from harness.report import text
from harness.scenario import starter
from harness.scenario.loading import load_one, reaching
from harness.scenario.model import Job, ScenarioError, json_schema


def init(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[FOLDER]", help="Where to write.")] = Path(),
    env: Annotated[
        str | None, typer.Option(help="A Gymnasium id or module:attr. Default: the script's own, or CartPole-v1.")
    ] = None,
    target: Annotated[str, typer.Option(help="The stack, if there is no script.")] = "reference",
    reward: Reward = None,
    reach: Reach = None,
) -> None:
    """Look at your script or env, and write scenarios and a test for it. Nothing is overwritten.

    \b
    Examples:
      rl-harness init -- python train.py
      rl-harness init --env my_package.envs:Warehouse
    """
    job = load_one({}, env=env, reward=reward, target=None if context.obj else target, command=context.obj)
    job = reaching(job, reach)
    _refuse_to_overwrite(folder, [starter.SCENARIO_FILE, starter.TEST_FILE])  # before the look, which takes a while
    files = _for_a_script(job, env) if context.obj else _for_a_stack(job, folder)
    _refuse_to_overwrite(folder, files)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_text(content, encoding="utf-8")
            print(f"wrote {folder / name}")
    except OSError as error:
        raise ScenarioError(f"{folder}: cannot be written to: {error.strerror}") from None
    print(f"next: {text.command('run', str(folder / next(iter(files))))}, or pytest")
    if starter.LEARNING_FILE in files:
        gate = text.command("sweep", str(folder / starter.LEARNING_FILE), "--seeds", "5", "--against", "HEAD")
        print(f"gate: {gate}")


def _refuse_to_overwrite(folder: Path, names: Iterable[str]) -> None:
    if taken := [folder / name for name in names if (folder / name).exists()]:
        raise ScenarioError(f"{taken[0]}: exists already; move it, or give another folder")


def _for_a_script(job: Job, env: str | None) -> dict[str, str]:
    from harness.trials.first_look import NothingSeen, look_at

    print("running the script briefly in a scratch folder, as it is and then with a fault", file=sys.stderr)
    try:
        script = look_at(job)
    except (NothingSeen, ScenarioError) as error:
        advice = "so these files are a guess; mend that, delete them, and run init again"
        print(text.printable(f"warning: could not look at the script: {error}\n  {advice}"), file=sys.stderr)
        script = starter.ScriptSeen(job.scenario.command)
    else:
        print(text.printable("\n".join(_remarks(script))))
    if files := starter.files_for_a_script(script, env, job.scenario.reach, _is_committed(job), job.scenario.reward):
        return files
    raise ScenarioError(
        "the script used no env and saved nothing; if it has an env, name it with --env module:Class, "
        "or name a reward function with --reward module:function"
    )


def _is_committed(job: Job) -> bool:
    """Whether the last commit has the Python files that the command names."""
    from harness.runner.checkout import git

    files = [os.path.relpath(word) for word in job.scenario.command if word.endswith(".py") and os.path.isfile(word)]
    try:
        for name in files or [""]:
            git(Path(), "cat-file", "-e", f"HEAD:./{Path(name).as_posix() if name else ''}")
    except ScenarioError:
        return False
    return True


def _remarks(script: starter.ScriptSeen) -> Iterator[str]:
    agents = f" with {script.agents} agents" if script.agents > 1 else ""
    counts = f"{script.steps:,} steps, {script.episodes:,} episodes, {script.updates:,} updates"
    yield f"saw {', '.join(script.envs) or 'no env'}{agents}: {counts}"
    if not script.passes_seed:
        yield 'note: found no option for the seed; if the script fixes one, pass "{seed}" in the command'
    if len(script.envs) > 1:
        yield "note: the returns of these envs are mixed; choose one with --env"
    if not script.episodes:
        yield "note: no episode ended, so there is no learning scenario"
    if not script.updates:
        yield "note: no torch optimizer took a step, so there is no preempt, audit or compare scenario"
    elif not script.checkpoint:
        yield "note: no checkpoint was saved, so there is no preempt scenario"


def _for_a_stack(job: Job, folder: Path) -> dict[str, str]:
    from faulty_envs.errors import ConfigError
    from harness import targets
    from harness.registry import RegistryError, default_registry
    from harness.registry.creators import EnvContext

    scenario = job.scenario
    sys.path[:0] = [str(folder.absolute()), str(Path.cwd())]
    try:
        create = default_registry().env(scenario.plain_env)
        targets.find(scenario.target)
    except (RegistryError, ConfigError) as error:
        raise ScenarioError(str(error)) from None
    agents = 1
    try:
        with closing(create(EnvContext({}))) as env:
            agents = len(getattr(env, "possible_agents", [None]))
    except Exception as error:  # the user's own code
        print(text.printable(f"warning: cannot make {scenario.env} without an env_config: {error!r}"), file=sys.stderr)
    recovers = scenario.target not in targets.NEVER_RESTART
    return starter.files_for_a_stack(scenario.env, scenario.target, agents, recovers)


def schema() -> None:
    """Print a JSON Schema of scenario files, for your editor.

    \b
    Example:
      rl-harness schema > scenario.schema.json
    """
    print(json.dumps(json_schema(), indent=2))
